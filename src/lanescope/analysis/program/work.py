"""A profile's kernels, copies and fills as one sequence for each process and GPU."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from lanescope.analysis.collectives import is_collective
from lanescope.analysis.timing import by_name
from lanescope.model.host import Disturbance, through
from lanescope.model.host_links import calls_of
from lanescope.model.profile import Profile
from lanescope.model.tables import UNKNOWN, Flags, Floats, Ints, Table

# Correlations give the order of issue unless they contradict more of a stream's own order than this.
_MOST_OUT_OF_ORDER = 0.05


class Part(IntEnum):
    """Of the budget. Where several run at once, the first counts."""

    COMPUTE = 0
    COMMUNICATION = 1
    TRANSFER = 2


class Work(Table):
    """Timed work on GPUs. A row is called an item."""

    start_ns: Floats
    end_ns: Floats
    called_ns: Floats  # when the host began the call that made it
    part: Ints
    name: Ints  # one number for each kernel name and each kind of transfer
    launch: Ints  # row of the profile's launches
    transfer: Ints  # row of the profile's transfers
    process: Ints
    device: Ints
    stream: Ints
    correlation: Ints
    operator: Ints
    graph: Flags
    disturbed: Flags

    def continues_graph(self) -> Flags:
        """The items that come from the same launch of a graph as the item before."""
        same_call = (self.correlation != UNKNOWN) & (np.diff(self.correlation, prepend=UNKNOWN) == 0)
        continues: Flags = self.graph & same_call
        return continues


def work_of(profile: Profile) -> Work:
    launches, transfers = profile.launches, profile.transfers
    names, name_of_kernel = by_name(np.array([kernel.name for kernel in profile.kernels], np.object_))
    collective = np.array([is_collective(name) for name in names], np.bool_)[name_of_kernel]
    devices = np.array([kernel.device for kernel in profile.kernels], np.int64)[launches.kernel]
    parts = [
        Work(
            **_shared_columns(profile, "launches"),
            part=np.where(collective[launches.kernel], Part.COMMUNICATION, Part.COMPUTE),
            name=name_of_kernel[launches.kernel],
            launch=np.arange(len(launches)),
            device=devices,
            disturbed=launches.disturbed,
        ),
        Work(
            **_shared_columns(profile, "transfers"),
            part=np.full(len(transfers), Part.TRANSFER),
            name=len(names) + by_name(transfers.kind)[1],
            transfer=np.arange(len(transfers)),
            device=transfers.device,
        ),
        _untraced_graphs(profile, name=len(names) + len(transfers)),
    ]
    work = Work.concatenate(parts)
    for column in work.process, work.device:
        # Some sources say whose a kernel is, but not whose a copy is.
        known = column[column != UNKNOWN]
        if len(known) and (known == known[0]).all():
            column[:] = known[0]
    if len(profile.devices) == 1:
        work.device[work.device == UNKNOWN] = profile.devices[0].index
    timed = np.isfinite(work.end_ns)
    return work if timed.all() else work.take(timed)


def _untraced_graphs(profile: Profile, name: int) -> Work:
    """Nsight Systems by default times a graph as a whole, and lists none of its kernels."""
    spans = profile.disturbances.take(profile.disturbances.kind == Disturbance.UNTRACED.value)
    spans = spans.take(np.lexsort((spans.start_ns, spans.process)))
    graphs = Work(
        start_ns=spans.start_ns,
        end_ns=spans.start_ns + spans.duration_ns,
        part=np.full(len(spans), Part.COMPUTE),
        name=np.full(len(spans), name),
        process=spans.process,
        graph=np.ones(len(spans), np.bool_),
    )
    if len(spans):
        calls = profile.calls.take(np.array(["GraphLaunch" in each for each in profile.calls.name], np.bool_))
        if len(calls) == len(spans):
            calls = calls.take(np.lexsort((calls.start_ns, calls.process)))
            graphs.called_ns, graphs.correlation = calls.start_ns, calls.correlation
    return graphs


def _shared_columns(profile: Profile, name: str) -> dict[str, np.ndarray]:
    table = getattr(profile, name)
    copied = "start_ns", "process", "stream", "correlation", "operator", "graph"
    called = table.start_ns - table.queued_ns
    if np.isnan(called).all():
        # Profiles of format version 2 hold the calls, but no links to them.
        called = through(calls_of(table, profile.calls), profile.calls.start_ns, np.nan)
    return {column: getattr(table, column) for column in copied} | {
        "end_ns": table.start_ns + table.duration_ns,
        "called_ns": called,
    }


def lanes_of(work: Work) -> list[Work]:
    """A lane is what one process gave one GPU, in the order in which it was issued."""
    return [work.take(_in_issue_order(work, rows)) for rows in rows_by(work.process, work.device)]


def rows_by(*keys: Ints) -> Iterator[Ints]:
    """The rows of each distinct key, in the order of the keys."""
    if not len(keys[0]):
        return
    order = np.lexsort(keys[::-1])
    changes = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    yield from np.split(order, np.flatnonzero(changes) + 1)


def _in_issue_order(work: Work, rows: Ints) -> Ints:
    rows = rows[np.argsort(work.start_ns[rows], kind="stable")]
    correlations, streams = work.correlation[rows], work.stream[rows]
    by_stream = np.argsort(streams, kind="stable")
    contrary = (np.diff(correlations[by_stream]) < 0) & (np.diff(streams[by_stream]) == 0)
    if (correlations == UNKNOWN).any() or contrary.sum() > _MOST_OUT_OF_ORDER * len(rows):
        return rows
    return rows[np.argsort(correlations, kind="stable")]
