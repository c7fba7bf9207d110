"""One process's work on one GPU, with that process's events on the host."""

import re
from functools import cached_property

import numpy as np

from lanescope.analysis.program.budget import Occupation
from lanescope.analysis.program.intervals import Cover
from lanescope.analysis.program.kernel_kinds import Kind, kind_of
from lanescope.analysis.program.stacks import Stacks, matching, named
from lanescope.analysis.program.stand_ins import stand_ins
from lanescope.analysis.program.work import Part, Work, lanes_of, rows_by, work_of
from lanescope.analysis.timing import by_name
from lanescope.model.host import Disturbance, PythonSpans, through
from lanescope.model.host_links import calls_of
from lanescope.model.profile import Device, Profile
from lanescope.model.tables import UNKNOWN, Calls, Flags, Floats, Ints, Markers


class Lanes:
    """A profile's lanes, and what they share."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.work = work_of(profile)
        self.stacks = Stacks(profile)
        self.kernel_kinds = np.array([kind_of(kernel.name) for kernel in profile.kernels], np.int64)
        self.kernel_devices = np.array([kernel.device for kernel in profile.kernels], np.int64)
        self.ranks = {process.id: process.rank for process in profile.processes}
        self._rows: dict[str, dict[int, Ints]] = {}
        self.all = [Lane(self, work) for work in lanes_of(self.work)]

    def rows_of(self, table: str, process: int) -> Ints:
        """The process's rows of one of the profile's tables, with those that belong to no process."""
        owners = getattr(self.profile, table).process
        if process == UNKNOWN:
            return np.arange(len(owners))
        if table not in self._rows:
            self._rows[table] = {int(owners[rows[0]]): rows for rows in rows_by(owners)}
        none = np.zeros(0, np.int64)
        return np.concatenate([self._rows[table].get(owner, none) for owner in (process, UNKNOWN)])

    @cached_property
    def pacing(self) -> "Lane":
        """The lane that sets the program's pace: the one that the others wait for, or else the busiest."""
        busiest = max(self.all, key=lambda lane: lane.time_in(Part.COMPUTE))
        peers = [lane for lane in self.all if lane.time_in(Part.COMPUTE) >= busiest.time_in(Part.COMPUTE) / 2]
        if all(lane.time_in(Part.COMMUNICATION) for lane in peers):
            return min(peers, key=lambda lane: lane.time_in(Part.COMMUNICATION))
        return busiest


class Lane:
    def __init__(self, lanes: Lanes, work: Work) -> None:
        self.lanes, self.profile, self.work = lanes, lanes.profile, work
        self.process = int(work.process[0])
        self.rank = lanes.ranks.get(self.process)
        self._times = np.bincount(work.part, work.end_ns - work.start_ns, len(Part))

    def time_in(self, part: Part) -> float:
        return float(self._times[part])

    @cached_property
    def device(self) -> Device:
        index = int(self.work.device[0])
        return next((each for each in self.profile.devices if each.index == index), Device(index, ""))

    @cached_property
    def occupation(self) -> Occupation:
        return Occupation(self.work)

    @cached_property
    def kernels(self) -> Ints:
        """Each item's index among the profile's kernels."""
        return through(self.work.launch, self.profile.launches.kernel)

    @cached_property
    def kinds(self) -> Ints:
        kinds = through(self.kernels, self.lanes.kernel_kinds, Kind.OTHER)
        return np.where(self.work.part == Part.TRANSFER, Kind.TRANSFER, kinds)

    @cached_property
    def done_ns(self) -> Floats:
        """When each item and all before it had ended."""
        return np.maximum.accumulate(self.work.end_ns)

    @cached_property
    def has_call_times(self) -> bool:
        return bool(np.isfinite(self.work.called_ns).any())

    @cached_property
    def is_whole(self) -> bool:
        """False if a filter left kernels out, so that a gap need not be idle time."""
        filters = self.profile.info.get("filters")
        return not (isinstance(filters, dict) and filters.get("kernel"))

    @cached_property
    def called_ns(self) -> Floats:
        """When each item's call began, in order. One that was not recorded takes the time before it."""
        called = np.fmax.accumulate(self.work.called_ns)
        return np.where(np.isnan(called), min(np.fmin.reduce(called), self.work.start_ns.min()) - 1, called)

    @cached_property
    def calls(self) -> Calls:
        return self.profile.calls.take(self.lanes.rows_of("calls", self.process))

    def calls_named(self, pattern: re.Pattern[str]) -> Flags:
        return matching(*self._call_names, pattern)

    @cached_property
    def _call_names(self) -> tuple[list[str], Ints]:
        return by_name(self.calls.name)

    @cached_property
    def made_by(self) -> Ints:
        """The row among `calls` of each item's call."""
        return calls_of(self.work, self.calls)

    def recorded_like(self, items: Ints) -> Ints:
        """For each item, itself or the like item whose operator or stack was recorded; else itself."""
        known = (self.work.operator != UNKNOWN) | (through(self.made_by, self.calls.stack) != UNKNOWN)
        if not self.recording.total or known[items].all():
            return items
        rows = np.union1d(items, np.flatnonzero(known))
        names = self.work.name[rows]
        kernels = np.where(
            self.kernels[rows] == UNKNOWN, len(self.profile.kernels) + names, self.kernels[rows]
        )
        like = through(stand_ins(kernels, names, known[rows]), rows)[np.searchsorted(rows, items)]
        return np.where(like == UNKNOWN, items, like)

    @cached_property
    def markers(self) -> Markers:
        return self.profile.markers.take(self.lanes.rows_of("markers", self.process))

    @cached_property
    def python_spans(self) -> PythonSpans:
        spans = self.profile.python_spans.take(self.lanes.rows_of("python_spans", self.process))
        return spans.take(self.on_launching_thread(spans.thread))

    def on_launching_thread(self, threads: Ints) -> Flags:
        """Other threads, such as those that prefetch or watch for errors, hold no kernel up themselves."""
        launching: Flags = np.isin(threads, self._threads) | (len(self._threads) == 1)
        return launching

    @cached_property
    def _threads(self) -> Ints:
        launching = through(self.made_by[self.work.launch != UNKNOWN], self.calls.thread)
        # Few launch calls may have been recorded, so the main thread, whose id is the pid, always counts.
        return np.union1d(launching, [UNKNOWN, self.process] if (launching != UNKNOWN).any() else [UNKNOWN])

    def ranges_named(self, pattern: re.Pattern[str]) -> Markers:
        """On launching threads. A source may give a range of the program's as a marker or as an operator."""
        rows = self.lanes.rows_of("operators", self.process)
        operators = self.profile.operators.take(rows[self.lanes.stacks.operators_named(pattern)[rows]])
        shared = "name", "start_ns", "duration_ns", "thread"
        as_markers = Markers(**{column: getattr(operators, column) for column in shared})
        ranges = Markers.concatenate([self.markers.take(named(self.markers.name, pattern)), as_markers])
        return ranges.take(self.on_launching_thread(ranges.thread))

    @cached_property
    def recording(self) -> Cover:
        """When the host's operators and calls were being recorded, which slows the host alone."""
        return Cover(*self._disturbances(Disturbance.CONTEXT))

    @property
    def is_imported(self) -> bool:
        return "command" not in self.profile.info

    @property
    def recorded_throughout(self) -> bool:
        """As in a torch.profiler trace, which has no step that ran at full speed."""
        return self.is_imported and len(self.profile.operators) > 0 and not self.recording.total

    @cached_property
    def interference(self) -> Cover:
        """When the profiler held the GPU's work up."""
        stated = self._disturbances(Disturbance.COUNTING, Disturbance.SAMPLING, Disturbance.PAUSE)
        return Cover(*map(np.concatenate, zip(stated, self._around_counted_launches(), strict=True)))

    @cached_property
    def disturbed(self) -> Cover:
        covers = self.interference, self.recording
        return Cover(np.concatenate([c.starts for c in covers]), np.concatenate([c.ends for c in covers]))

    def _disturbances(self, *kinds: Disturbance) -> tuple[Floats, Floats]:
        table = self.profile.disturbances.take(self.lanes.rows_of("disturbances", self.process))
        chosen = np.isin(table.kind, [kind.value for kind in kinds])
        return table.start_ns[chosen], (table.start_ns + table.duration_ns)[chosen]

    def _around_counted_launches(self) -> tuple[Floats, Floats]:
        """From the launch before each to the launch after. Many sources flag launches, and give no spans."""
        launches = self.profile.launches
        if not launches.disturbed.any():
            return np.zeros(0), np.zeros(0)
        launches = launches.take(np.sort(self.lanes.rows_of("launches", self.process)))
        launches = launches.take(self.lanes.kernel_devices[launches.kernel] == self.device.index)
        ends = launches.start_ns + launches.duration_ns
        before = np.append(np.nan, np.fmax.accumulate(ends))[:-1]
        after = np.append(np.fmin.accumulate(launches.start_ns[::-1])[::-1], np.nan)[1:]
        counted = launches.disturbed
        return np.fmin(before, launches.start_ns)[counted], np.fmax(after, ends)[counted]

    def transfers_of(self, *kinds: str) -> Flags:
        chosen: Flags = self.work.transfer != UNKNOWN
        chosen[chosen] = np.isin(self.profile.transfers.kind[self.work.transfer[chosen]], kinds)
        return chosen

    @cached_property
    def uploads(self) -> Flags:
        return self.transfers_of("host-to-device")

    @cached_property
    def downloads(self) -> Flags:
        return self.transfers_of("device-to-host")

    @cached_property
    def bytes(self) -> Ints:
        return through(self.work.transfer, self.profile.transfers.bytes)

    @cached_property
    def pageable(self) -> Flags:
        return through(self.work.transfer, self.profile.transfers.pageable, False)
