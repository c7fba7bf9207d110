"""Code is compiled or loaded in the steady state.

Symptom: steps spend time in a compiler, or load modules, long after the first.
Gain: that time goes, and so do the trials of the compiler's tuner.
"""

import re
from itertools import pairwise

import numpy as np

from lanescope.analysis.program.activities import COMPILE_FILES, COMPILE_RANGES, Activity
from lanescope.analysis.program.case import Case
from lanescope.analysis.program.finding import Proposal
from lanescope.model.tables import Flags

TITLE = "Code is compiled again and again"

# By the operator that follows the longest pause.
_PLANNERS = (
    (
        "cudnn_attention",
        "planning cuDNN's attention for new lengths",
        "cuDNN builds a kernel for each new sequence length. Use PyTorch's other fused attention, or pad to "
        "a few lengths, as a static cache does.",
        "torch.backends.cuda.enable_cudnn_sdp(False)",
    ),
    (
        "convolution|_fft_",
        "planning for new shapes",
        "The library plans, and may tune, for each new shape. Pad the inputs to a few shapes, and turn "
        "cudnn.benchmark off if they must vary.",
        "torch.backends.cudnn.benchmark = False",
    ),
)
# By what the compiler leaves in stacks, and in the names of ranges and kernels.
_COMPILERS = (
    (
        "dynamo_timed|_dynamo/convert_frame|torchinductor_|^triton_(?:poi|red|per)_",
        "torch.compile",
        "Run with TORCH_LOGS=recompiles to see what changes. If it is a shape, compile for any size, or pad "
        "to a few. If it is a Python number, pass it as a tensor. Call torch.compile once, outside the loop.",
        "compiled = torch.compile(model, dynamic=True)",
    ),
    (
        "triton/(?:compiler|runtime)",
        "compiling in Triton",
        "Triton compiles for each value of a tl.constexpr argument, and tunes for each value of an autotune "
        "key. Pass what changes as an ordinary argument, or round it to a few values.",
        "def kernel(pointer, n, BLOCK: tl.constexpr):  # n is not a constexpr",
    ),
    (
        "jax/|Xla|PJRT|_fusion",
        "compiling in JAX",
        "Run with JAX_EXPLAIN_CACHE_MISSES=1 to see what changes. Pad inputs to a few shapes, keep changing "
        "values out of static_argnums, and call jax.jit once, outside the loop.",
        "",
    ),
)
_FEWEST_WITHOUT_A_LOOP, _COMPILATION_NS = 5, 10_000_000
_FEWEST_TRIALS = 10
_OTHERWISE = "Compile each kernel, load each module and instantiate each graph once, and keep it."


def check(case: Case) -> Proposal | None:
    compiling = case.doing(Activity.COMPILE)
    if not (case.repeats or _compiles_again(case)) or not case.time_doing(Activity.COMPILE):
        return None
    edit = case.edit()
    edit.host[compiling] = 0
    # A compiler tunes its kernels by running them.
    before = np.bincount(case.pieces.before[compiling], minlength=len(case.work) + 1) > 0
    trials = _trials(case, before[:-1])
    edit.duration[(before[:-1] & before[1:]) | trials] = 0
    edit.host[np.append(trials, False)[case.pieces.before]] = 0
    compiler, advice, code = _cure(case, compiling)
    spent = f"{case.time(case.time_doing(Activity.COMPILE))} {case.a_step}"
    return Proposal(
        edit,
        case.origins.of_pieces(compiling, outside=COMPILE_FILES),
        f"Long after the first launch, {compiler} still takes {spent}.",
        advice,
        "Nothing is compiled or loaded after the first steps, and the kernels stay as fast.",
        code,
        cures=Activity.COMPILE,
    )


def _trials(case: Case, compiled_before: Flags) -> Flags:
    """Triton's and Inductor's tuners run a new kernel many times, and clear the cache in between."""
    names = case.work.name
    distinct, firsts = np.unique(names, return_index=True)
    clears = np.isin(names, distinct[["FillFunctor" in case.kernel_name(item) for item in firsts]])
    trials = np.zeros(len(names), np.bool_)
    for first, stop in pairwise([*np.flatnonzero(compiled_before), len(names)]):
        tried = names[first:stop] == names[first + clears[first:stop].argmin()]
        count = int(np.append(tried | clears[first:stop], False).argmin())
        if np.count_nonzero(np.diff(tried[:count])) >= 2 * _FEWEST_TRIALS:
            trials[first : first + count - 1] = True  # the last is the program's own launch
    return trials


def _compiles_again(case: Case) -> bool:
    """Without a loop, each kernel has to be compiled once. So look for a name that is compiled many times."""
    following = np.unique(case.pieces.before[case.doing(Activity.COMPILE)]) % len(case.work)
    long = np.bincount(case.pieces.before, case.replay.host_ns, len(case.work))[following] > _COMPILATION_NS
    return bool(np.bincount(case.work.name[following[long]]).max(initial=0) >= _FEWEST_WITHOUT_A_LOOP)


def _cure(case: Case, compiling: Flags) -> tuple[str, str, str]:
    profile, pieces = case.lane.profile, case.pieces.take(compiling)
    clues = [
        *profile.frames.file,
        *case.lane.ranges_named(COMPILE_RANGES).name,
        *(each.name for each in profile.kernels),
    ]
    inside = ""
    if len(pieces):
        longest = pieces.before[(pieces.end_ns - pieces.start_ns).argmax()]
        inside = case.operator_name(longest % len(case.work))
    for pattern, compiler, advice, code in _PLANNERS:
        if re.search(pattern, inside):
            return compiler, advice, code
    for pattern, compiler, advice, code in _COMPILERS:
        if any(map(re.compile(pattern).search, set(clues))):
            return compiler, advice, code
    return "compiling or loading code", _OTHERWISE, ""
