"""`unfused-ops` among the user's own kernels, whose counters have to tell what their names do not."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lanescope.analysis.kernel.results import KernelResults
from lanescope.analysis.kernel.time_model import Resource
from lanescope.analysis.program.case import Case
from lanescope.analysis.program.finding import Proposal
from lanescope.analysis.program.kernel_kinds import Kind
from lanescope.model.identity import base_name
from lanescope.model.tables import UNKNOWN, Ints
from lanescope.model.units import short

_SHORTEST_CHAIN = 3
_MOST_ARITHMETIC = 0.3
# Members whose traffic differs by more than this work on other data.
_ALIKE = 4
# A kernel that would gain this much from a cause of its own is to be mended first.
_FAULTY = 1.5
_FROM_MOVING_DATA = "latency-bound", "narrow-loads", "small-blocks"


class _Member(NamedTuple):
    name: str
    read: float  # bytes, from L2
    written: float


def proposal(case: Case) -> Proposal | None:
    found = _members(case)
    if len(found) < _SHORTEST_CHAIN or not (chains := list(_chains(case, found))):
        return None
    edit = case.edit()
    for chain in chains:
        case.fuse(edit, chain, case.duration_ns[chain].max())
    case.drop_dispatch_of_removed(edit)
    items = np.concatenate(chains)
    members = [found[k] for k in case.kernels[max(chains, key=lambda chain: case.duration_ns[chain].sum())]]
    moved = sum(each.read + each.written for each in members)
    return Proposal(
        edit,
        case.origins.of_items(items),
        f"{', '.join(each.name for each in members)} run in a row, and move {short(moved, 'byte')} with "
        "little arithmetic. Each reads about as much as the others; the profile does not show which arrays "
        "they share.",
        "If they work on the same data, make them one kernel that keeps it in registers or shared memory.",
        "Each chain becomes one kernel, which takes as long as its longest member.",
        items=items,
    )


def _members(case: Case) -> dict[int, _Member]:
    """By kernel. A function may have thousands of shapes, so the one with most time speaks for its code."""
    items = (case.kinds == Kind.OTHER) & (case.kernels != UNKNOWN)
    kernels, which = np.unique(case.kernels[items], return_inverse=True)
    verdicts: dict[str, bool] = {}
    found = {}
    for kernel in kernels[np.argsort(-np.bincount(which, case.duration_ns[items]))].tolist():
        if kernel not in case.results or verdicts.get((entry := case.results[kernel]).name) is False:
            continue
        own = entry.case
        read, written = own.get("l2.bytes_read"), own.get("l2.bytes_written")
        if not (read and own.is_users) or written is None or own.is_brief:
            continue
        if entry.name not in verdicts:
            verdicts[entry.name] = _only_moves_data(entry)
        if verdicts[entry.name]:
            found[kernel] = _Member(base_name(entry.name), read, written)
    return found


def _only_moves_data(entry: KernelResults) -> bool:
    if max(entry.case.mathematics, entry.case.model.load(Resource.TENSOR)) > _MOST_ARITHMETIC:
        return False
    faults = (each for each in entry.diagnosis.root_causes if each.cause not in _FROM_MOVING_DATA)
    return all(each.speedup < _FAULTY for each in faults)


def _chains(case: Case, members: dict[int, _Member]) -> Iterator[Ints]:
    """Different functions that follow one another in a stream, while the host waits for none of them."""
    kernels, streams, waited = (
        case.kernels.tolist(),
        case.work.stream.tolist(),
        set(case.waits.issued.tolist()),
    )
    labels, names, label = [], set[str](), 0
    for item, (kernel, unexplained) in enumerate(zip(kernels, case.unexplained, strict=True)):
        name = members[kernel].name if kernel in members else None
        if name is None or name in names or item in waited or streams[item] != streams[item - 1]:
            names, label = set(), label + 1
        names.update(filter(None, [name]))
        labels.append(label if name and unexplained else None)
    for key, group in groupby(range(len(kernels)), labels.__getitem__):
        if key is None or len(chain := list(group)) < _SHORTEST_CHAIN:
            continue
        _, reads, writes = zip(*(members[kernels[item]] for item in chain), strict=True)
        # Kernels that all but only read pass nothing on, like rival versions of one sum.
        if max(reads) <= _ALIKE * min(reads) and _ALIKE * max(writes) >= min(reads):
            yield np.array(chain)
