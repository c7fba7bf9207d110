"""The general causes, as a Triton author can act on them.

Triton's compiler chooses the threads, registers and barriers that the usual advice speaks of.
"""

import math
from dataclasses import replace

from lanescope.analysis.finding import Finding
from lanescope.analysis.kernel.case import Case
from lanescope.analysis.kernel.time_model import Resource
from lanescope.analysis.kernel.triton.advice import how_to_launch
from lanescope.analysis.kernel.triton.plan import power_of_two
from lanescope.model.triton import TritonBuild

SLOWER_BUILD = "slower-build"
OF_ARGUMENTS = _STAGES, _WARPS, _TILES = "triton-stages", "triton-warps", "triton-tiles"
_TENSOR = "tensor-units-idle"
_SWEEP = "Try other tiles, num_warps and num_stages in one run, and the report sets them side by side."
_ALIGNED = (
    "Make each tile's last dimension contiguous in memory, with sizes and strides that are multiples of 16, "
    "or say so with tl.multiple_of. Triton then loads 16 bytes at a time"
)
_LAYOUTS = (
    "Sums, transposes and changes of layout pass through shared memory. Keep sums as tensors in a "
    "loop, and reduce them once after it."
)
# Other arguments can cure each of these.
_TUNABLE = {
    "small-grid": "Make more programs: use smaller tiles, or split the loop over another axis of the grid "
    "and join the parts with tl.atomic_add or a second kernel. A larger batch does so too.",
    "tail-wave": "Make more and smaller programs, start the longest first, or launch one for each SM and "
    "let it loop over the tiles.",
    "local-memory": "Keep fewer or smaller tensors alive: work through a long row in a loop.",
    "low-occupancy": f"Keep fewer or smaller tensors alive, so that more programs fit. {_SWEEP}",
    "small-blocks": "Give each program more to do: several rows, or a larger block.",
    "narrow-loads": f"{_ALIGNED}, if a thread has that many.",
    "exposed-loads": f"{_ALIGNED}, which num_stages needs in order to load ahead.",
    "bank-conflicts": f"{_LAYOUTS} {_SWEEP}",
    "barrier-wait": f"{_LAYOUTS} {_SWEEP}",
    "low-register-reuse": f"Give tl.dot larger tiles. {_SWEEP}",
    "poor-cache-reuse": "Let a program use what it loads more often, with a tile of several rows, and number "
    "the programs so that those that share data run together.",
    "latency-bound": f"Keep more loads under way, as with tl.range(..., num_stages=3) in a loop. {_SWEEP}",
    "pipe-saturated": "",
}
# The others may be a symptom of any argument.
_CURED_BY = {
    **dict.fromkeys(["small-grid", "local-memory", "narrow-loads", "pipe-saturated"], (_WARPS, _TILES)),
    **dict.fromkeys(["tail-wave", "small-blocks", "low-register-reuse", "poor-cache-reuse"], (_TILES,)),
}
_OTHERS = {
    "uncoalesced-access": f"{_ALIGNED}, and neighbouring threads share their sectors.",
    _TENSOR: "Give each program a tile of rows, and multiply with tl.dot. It needs sides of 16 "
    'or more, and FP16 or BF16 inputs, or FP32 with input_precision="tf32".',
}
# Below this load, the bytes that a product reads twice are not what it waits for.
_BUSY_MEMORY = 0.6


def in_tritons_words(findings: dict[str, Finding], case: Case, build: TritonBuild) -> dict[str, Finding]:
    if SLOWER_BUILD in findings:
        # What is wrong with it matters no longer, once a better one is known.
        return {SLOWER_BUILD: findings[SLOWER_BUILD]}

    def cured_by(cause: str) -> str | None:
        found = (
            each for each in _CURED_BY.get(cause, OF_ARGUMENTS) if each in findings and cause in _TUNABLE
        )
        # A product that is written as sums is what passes through shared memory.
        by_sums = _TENSOR if _TENSOR in findings and cause in ("bank-conflicts", "barrier-wait") else None
        return max(found, key=lambda each: findings[each].speedup, default=by_sums)

    worded = {
        cause: replace(
            each,
            advice=_TUNABLE.get(cause) or _OTHERS.get(cause) or each.advice,
            symptom_of=cured_by(cause) or each.symptom_of,
        )
        for cause, each in findings.items()
    }
    if build.code and build.code.pipelined and (latency := worded.get("latency-bound")):
        worded["latency-bound"] = replace(latency, advice=f"Its loads are under way already. {_SWEEP}")
    if build.code and build.code.products and (reuse := worded.pop("poor-cache-reuse", None)):
        if case.model.needs(Resource.DRAM) >= _BUSY_MEMORY:
            worded["poor-cache-reuse"] = replace(reuse, advice=_grouping(case, build) or reuse.advice)
        elif case.model.needs(Resource.L2) >= _BUSY_MEMORY and _STAGES not in worded:
            worded["poor-cache-reuse"] = reuse
    return worded


def _grouping(case: Case, build: TritonBuild) -> str | None:
    """The programs that run together read least if their tiles form a square."""
    ungrouped = [name for name in ("GROUP_SIZE_M", "GROUP_M") if build.constexprs.get(name) == 1]
    side = power_of_two(math.sqrt(case.units or 1), 1, 1 << 10)
    return how_to_launch(build, {ungrouped[0]: side}) if ungrouped and side > 1 else None
