"""A chain of cheap operators passes its data through memory.

Symptom: three or more elementwise kernels, reductions or conversions in a row. Each reads and writes whole
tensors, at the roof of the memory's bandwidth, for an operation or two on each element.
Gain: one kernel reads the chain's inputs and writes its outputs, which is about what its longest member does.
"""

from collections.abc import Iterator

import numpy as np

from lanescope.analysis.program import own_chains
from lanescope.analysis.program.activities import Activity
from lanescope.analysis.program.case import Case
from lanescope.analysis.program.finding import Proposal
from lanescope.analysis.program.kernel_kinds import CHEAP, Kind
from lanescope.model.tables import Ints

TITLE = "Chains of cheap operators pass their data through memory"

_SHORTEST_CHAIN = 3
# A member that takes less than this share of the longest one's time works on other, smaller tensors.
_SUBSTANTIAL = 0.15
# A long run is seldom one formula, so it is taken to become a kernel for every so many members.
_MOST_IN_ONE_KERNEL = 12
_NAMES_SHOWN = 8


def check(case: Case) -> Proposal | None:
    chains = list(_chains(case))
    if not chains:
        return own_chains.proposal(case)
    edit = case.edit()
    for chain in chains:
        # A loss's forward and backward passes follow one another, but stay two kernels.
        for part in np.split(chain, np.flatnonzero(np.diff(case.backward[chain])) + 1):
            times = case.duration_ns[part]
            case.fuse(edit, part, max(times.max(), times.sum() / _MOST_IN_ONE_KERNEL))
    case.drop_dispatch_of_removed(edit)
    items = np.concatenate(chains)
    longest = max(chains, key=lambda chain: (not case.backward[chain].all(), case.duration_ns[chain].sum()))
    times = case.duration_ns[longest]
    names = [
        case.operator_name(item).removeprefix("aten::")
        for item in longest[times >= _SUBSTANTIAL * times.max()]
    ]
    example = f" The longest is {', '.join(names[:_NAMES_SHOWN])}{', …' * (len(names) > _NAMES_SHOWN)}."
    return Proposal(
        edit,
        case.origins.of_items(items),
        f"{case.spent(items, 'cheap kernel')}, in {case.count(len(chains), 'chain')}." + example * all(names),
        "Compile the function that holds them. Compiling the whole model with its loss also fuses the "
        "shorter chains. Or call a fused operator, such as F.gelu, F.layer_norm or F.rms_norm.",
        "Each chain becomes one kernel, which takes as long as its longest member.",
        "function = torch.compile(function)" * case.in_pytorch,
        "Results change by rounding.",
        items,
    )


def _chains(case: Case) -> Iterator[Ints]:
    # Fills and copies within the GPU, as of a reduction's counters, lie in a chain without breaking it.
    rows = np.flatnonzero((case.kinds != Kind.TRANSFER) | case.uploads | case.downloads)
    launch_bound = case.explained_by == "launch-bound"
    cheap = (np.isin(case.kinds, CHEAP) & (case.unexplained | launch_bound))[rows]
    dispatch = case.doing(Activity.DISPATCH)
    issuing_ns = np.bincount(case.pieces.before[dispatch], case.replay.host_ns[dispatch], len(case.work))
    # A step of nothing but cheap kernels is still one call of a function, which cannot fuse with the next.
    steps = case.window.steps if len(rows) >= _SHORTEST_CHAIN * case.window.steps and cheap.all() else 1
    runs = (np.cumsum(~cheap) + np.arange(len(rows)) * steps // max(len(rows), 1))[cheap]
    _, firsts, counts = np.unique(runs, return_index=True, return_counts=True)
    rows, long = rows[cheap], counts >= _SHORTEST_CHAIN
    for first, count in zip(firsts[long].tolist(), counts[long].tolist(), strict=True):
        chain = rows[first : first + count]
        times = case.duration_ns[chain]
        # A graph is the whole cure for a chain that takes the host longer than the GPU.
        if launch_bound[chain].any() and times.sum() < issuing_ns[chain].sum():
            continue
        if np.count_nonzero(times >= _SUBSTANTIAL * times.max()) >= _SHORTEST_CHAIN:
            yield chain
