"""The records of one run of the program, as the model's tables."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lanescope.collect.nvidia.records import SHAPE, SWITCHING, Kind, ProcessRecords, Records, Refusal, look_up
from lanescope.collect.nvidia.stale_times import stale_calls, without_times
from lanescope.collect.request import Filters
from lanescope.model.demangle import demangle
from lanescope.model.host import Disturbance, Disturbances
from lanescope.model.identity import identity, name_and_shape
from lanescope.model.patterns import KernelPattern
from lanescope.model.profile import Device, Kernel, Profile
from lanescope.model.tables import UNKNOWN, Calls, Flags, Floats, Ints, Launches, Markers, Texts, Transfers

_OPEN, _CLOSE, _MARK = range(3)
_MOST_OTHER_KINDS = 128
_UNKNOWN_ATTRIBUTE = 2**32 - 1
# By CUpti_ActivityMemcpyKind. CUDA arrays are device memory.
_TRANSFER_KINDS = {
    **dict.fromkeys((1, 3), "host-to-device"),
    **dict.fromkeys((2, 4), "device-to-host"),
    **dict.fromkeys((5, 6, 7, 8), "device-to-device"),
    9: "host-to-host",
    10: "peer-to-peer",
    255: "fill",
}
# By Disturbance in native/src/io/records.h. The first two change how kernels run.
_DISTURBANCES = dict(
    enumerate((Disturbance.COUNTING, Disturbance.SAMPLING, Disturbance.CONTEXT, Disturbance.PAUSE))
)
# A graph may be cloned, or be a child of another, before it is instantiated.
_MOST_CLONINGS = 8
_API_VERSION = re.compile(r"(_v\d+|_pt[sd][sz])+$")


class Trace:
    def __init__(self, processes: Sequence[ProcessRecords], filters: Filters) -> None:
        # In an order that holds from one run of the program to the next.
        self.processes = sorted((p for p in processes if p.start_ns), key=lambda p: (p.rank, p.start_ns))
        self.profile = Profile()
        self.collectives: set[int] = set()  # kernel indices
        self.unselected: list[Transfers] = []  # filtered launches, as far as they explain sampled activity
        self.refusals: dict[int, Refusal] = {}  # by kernel index
        self._filters, self._pattern = filters, KernelPattern.parse(filters.kernel or "")
        self.origin_ns = min((process.start_ns for process in self.processes), default=0)
        self._indices: dict[Hashable, int] = {}  # by identity
        self._builds: dict[Hashable, list[int]] = defaultdict(list)  # by name, shape and device

        self.device_indices = [self._add_devices(process) for process in self.processes]

        markers: list[Markers] = []
        launches: list[tuple[Launches, Flags, Ints]] = []
        transfers, calls = [], []
        for process, devices in zip(self.processes, self.device_indices, strict=True):
            first_marker = sum(map(len, markers))
            own_markers, range_ids = self._markers(process, first_marker)
            markers.append(own_markers)
            spoilt = stale_calls(process)
            launches.append(self._launches(process, devices, range_ids, first_marker, spoilt))
            transfers.append(self._transfers(process, devices, spoilt))
            calls.append(self._calls(process))
        self.profile.markers = Markers.concatenate(markers)
        self.profile.transfers = _by_start(Transfers.concatenate(transfers))
        self.profile.calls = _by_start(Calls.concatenate(calls))
        self.profile.disturbances = _by_start(
            Disturbances.concatenate([*map(self._disturbances, self.processes)])
        )

        # The last is that of the launch call which was captured, for a kernel of a graph.
        self.profile.launches, self.counted, self.captured_correlation, self.process_index = _interleaved(
            launches
        )

    def counterpart(self, kernel: Kernel) -> int | None:
        """The build here that is most like it. A plain trace names no code, and rounds registers up."""
        kernels = self.profile.kernels

        def difference(index: int) -> tuple[bool, bool, int]:
            own = kernels[index]
            registers = abs((own.registers or 0) - (kernel.registers or 0))
            return own.build != kernel.build, own.static_shared_bytes != kernel.static_shared_bytes, registers

        return min(
            self._builds.get((name_and_shape(kernel), kernel.device), ()), key=difference, default=None
        )

    def adopt_kernels(self, counted: "Trace") -> None:
        """A run that counted has the driver's exact figures for each kernel."""
        for kernel in reversed(counted.profile.kernels):
            if (index := self.counterpart(kernel)) is not None:
                self.profile.kernels[index] = kernel

    def _add_devices(self, process: ProcessRecords) -> dict[int, int]:
        """Processes may number the same GPU differently. Maps this one's numbers to the profile's."""
        indices = {}
        for own, device in process.devices.items():
            known = {each.attributes["uuid"]: each.index for each in self.profile.devices}
            indices[own] = known.get(device.attributes["uuid"], len(known))
            if indices[own] == len(known):
                self.profile.devices.append(replace(device, index=len(known)))
        return indices

    def times(self, records: Records) -> dict[str, Floats]:
        """CUPTI leaves the times of unfinished work at zero."""
        start, end = records["start"].astype(np.int64), records["end"].astype(np.int64)
        return {
            "start_ns": np.where(start > 0, start - self.origin_ns, np.nan),
            "duration_ns": np.where((start > 0) & (end >= start), end - start, np.nan),
        }

    def _markers(self, process: ProcessRecords, first_row: int) -> tuple[Markers, Ints]:
        events = process.table(Kind.RANGE)
        opens, closes = events[events["event"] != _CLOSE], events[events["event"] == _CLOSE]
        start = opens["time"].astype(np.int64) - self.origin_ns
        end = look_up(closes["id"], closes["time"].astype(np.int64) - self.origin_ns, opens["id"], np.nan)
        instant = opens["event"] == _MARK
        end[instant] = start[instant]
        parent = look_up(opens["id"], np.arange(len(opens)), opens["parent"], UNKNOWN)
        # A range that outlives the one it began in overlaps it, and is not part of it.
        closing = np.where(np.isnan(end), np.inf, end)
        nested = (parent != UNKNOWN) & (closing <= closing[parent])
        markers = Markers(
            name=_texts(opens["name"], process.texts),
            start_ns=start,
            duration_ns=end - start,
            process=np.full(len(opens), process.pid),
            thread=opens["thread"],
            parent=np.where(nested, parent + first_row, UNKNOWN),
            instant=instant,
        )
        return markers, opens["id"]

    def _launches(
        self,
        process: ProcessRecords,
        devices: dict[int, int],
        range_ids: Ints,
        first_marker: int,
        spoilt: Records,
    ) -> tuple[Launches, Flags, Ints]:
        """With which were counted, and the correlation under which each was captured."""
        calls, signatures = process.table(Kind.LAUNCH), process.table(Kind.SIGNATURE)
        calls_signature = look_up(signatures["id"], np.arange(len(signatures)), calls["signature"], UNKNOWN)
        traced = process.table(Kind.KERNEL)
        # Counted launches are not traced, so their calls stand in for the trace's records.
        untraced = (calls_signature != UNKNOWN) & ~np.isin(calls["correlation"], traced["correlation"])
        stand_ins = np.zeros(untraced.sum(), traced.dtype)
        stand_ins["start"] = calls["time"][untraced]
        stand_ins["correlation"], stand_ins["stream"] = (
            calls["correlation"][untraced],
            calls["stream"][untraced],
        )
        stand_ins["shape"] = signatures["shape"][calls_signature[untraced]]
        records = _in_launch_order(np.concatenate([traced, stand_ins]) if len(stand_ins) else traced)
        records, stale = without_times(records, spoilt, process)

        def of_call(values: Records, otherwise: int) -> Records:
            return look_up(calls["correlation"], values.astype(np.int64), records["correlation"], otherwise)

        filters = self._filters
        # A kernel with no launch call, as when the GPU launched it, has no place in a count or a range.
        chosen = of_call(calls["selected"], not (filters.skip or filters.count or filters.marker)).astype(
            bool
        )
        nodes = captured_nodes(process.table(Kind.GRAPH_NODE), records["graph_node"])
        signature = np.where(nodes["signature"] > 0, nodes["signature"], of_call(calls["signature"], 0))
        kernel = np.full(len(records), UNKNOWN)
        described, plain = chosen & (signature > 0), chosen & (signature == 0)
        kernel[described] = self._described_kernels(signature[described], process, devices)
        kernel[plain] = self._traced_kernels(_where(plain, records["shape"]), process, devices)
        keep = kernel != UNKNOWN
        if process.has_windows:
            self.unselected.append(self._as_other_work(records[~keep], devices))

        counted = of_call(calls["counted"], False).astype(bool)
        rows = np.arange(len(range_ids)) + first_marker
        times, called = self.times(records), of_call(calls["time"], 0)
        launches = Launches(
            kernel=kernel,
            **times,
            process=np.full(len(records), process.pid),
            stream=np.where(records["stream"] > 0, records["stream"].astype(np.int64), UNKNOWN),
            marker=look_up(range_ids, rows, of_call(calls["range"], 0), UNKNOWN),
            correlation=records["correlation"],
            disturbed=counted | stale | _during_passes(records, _passes(process)),
            graph=records["graph_node"] > 0,
            queued_ns=np.where(called > 0, times["start_ns"] - (called - self.origin_ns), np.nan),
        )
        captured = np.where(nodes["correlation"] > 0, nodes["correlation"].astype(np.int64), UNKNOWN)
        return launches if keep.all() else launches.take(keep), counted[keep], captured[keep]

    def _as_other_work(self, records: Records, devices: dict[int, int]) -> Transfers:
        kinds = np.array([f"kernel {n}" for n in range(_MOST_OTHER_KINDS)], object)
        own = records["shape"]["device"]
        return Transfers(
            kind=kinds[_distinct(records["shape"])[1] % len(kinds)],
            **self.times(records),
            device=look_up(np.array([*devices]), np.array([*devices.values()]), own, UNKNOWN),
        )

    def _described_kernels(self, ids: Ints, process: ProcessRecords, devices: dict[int, int]) -> Ints:
        """The kernel of each signature, or UNKNOWN for one that the filters exclude."""
        signatures = process.table(Kind.SIGNATURE)
        signatures = signatures[np.isin(signatures["id"], ids)]
        refusals = dict(process.table(Kind.REFUSAL).tolist())
        indices = []
        for cubin, number, collective, shape in signatures.tolist():
            kernel = self._kernel(shape, process, devices)
            index = (
                self._index(replace(kernel, build=f"{cubin:016x}" if cubin else None)) if kernel else UNKNOWN
            )
            indices.append(index)
            if kernel and collective:
                self.collectives.add(index)
            if kernel and number in refusals:
                self.refusals[index] = Refusal(refusals[number])
        return look_up(signatures["id"], np.array(indices, np.int64), ids, UNKNOWN)

    def _traced_kernels(self, shapes: Records, process: ProcessRecords, devices: dict[int, int]) -> Ints:
        """The same for launches whose calls were not watched. Kernels that have a signature come first."""
        firsts, inverse = _distinct(shapes)
        kernels = [self._kernel(shape, process, devices) for shape in shapes[firsts].tolist()]
        known = [
            kernel and self.counterpart(kernel) if len(process.table(Kind.SIGNATURE)) else None
            for kernel in kernels
        ]
        indices = [
            UNKNOWN if kernel is None else self._index(kernel) if index is None else index
            for kernel, index in zip(kernels, known, strict=True)
        ]
        return np.array(indices, np.int64)[inverse]

    def _kernel(
        self, shape: tuple[Any, ...], process: ProcessRecords, devices: dict[int, int]
    ) -> Kernel | None:
        symbol, device, grid, block = process.texts.get(shape[0], ""), shape[1], shape[2:5], shape[5:8]
        name, gpus = demangle(symbol), self._filters.gpus
        if (gpus and device not in gpus) or not self._pattern.matches_launch(name, grid, block):
            return None
        if device not in devices:
            devices[device] = len(self.profile.devices)
            self.profile.devices.append(
                Device(devices[device], "nvidia", attributes={"uuid": f"unknown-{device}"})
            )
        dynamic, static, registers, local = (None if n == _UNKNOWN_ATTRIBUTE else n for n in shape[8:])
        return Kernel(name, devices[device], grid, block, registers, static, dynamic, local, symbol)

    def _index(self, kernel: Kernel) -> int:
        index = self._indices.setdefault(identity(kernel), len(self.profile.kernels))
        if index == len(self.profile.kernels):
            self.profile.kernels.append(kernel)
            self._builds[name_and_shape(kernel), kernel.device].append(index)
        return index

    def _transfers(self, process: ProcessRecords, devices: dict[int, int], spoilt: Records) -> Transfers:
        records, _ = without_times(process.table(Kind.TRANSFER), spoilt, process)
        # Copies made within the launch of a kernel are the collector's, to save and restore its memory.
        calls = process.table(Kind.LAUNCH)
        records = records[~np.isin(records["correlation"], calls["correlation"][calls["signature"] > 0])]
        if self._filters.gpus:
            records = records[np.isin(records["device"], self._filters.gpus)]
        return Transfers(
            kind=_texts(records["kind"], _TRANSFER_KINDS, "copy"),
            **self.times(records),
            process=np.full(len(records), process.pid),
            device=look_up(np.array([*devices]), np.array([*devices.values()]), records["device"], UNKNOWN),
            stream=records["stream"],
            bytes=records["bytes"],
            correlation=records["correlation"],
            pageable=records["pageable"] > 0,
            graph=records["in_graph"] > 0,
        )

    def _disturbances(self, process: ProcessRecords) -> Disturbances:
        records = process.table(Kind.DISTURBANCE)
        records = records[records["kind"] != SWITCHING]
        kinds = {number: kind.value for number, kind in _DISTURBANCES.items()}
        return Disturbances(
            kind=_texts(records["kind"], kinds),
            **self.times(records),
            process=np.full(len(records), process.pid),
        )

    def _calls(self, process: ProcessRecords) -> Calls:
        records = process.table(Kind.CALL)
        names = {
            n: _API_VERSION.sub("", process.texts.get(n, "")) for n in np.unique(records["name"]).tolist()
        }
        times = self.times(records)
        # Such a call's time is mostly the collector's, so the summary takes the mean of the others for it.
        launches, passes = process.table(Kind.LAUNCH), _passes(process)
        counted = np.isin(records["correlation"], launches["correlation"][launches["counted"] > 0])
        times["duration_ns"][counted | overlaps(records["start"], records["end"], passes)] = np.nan
        return Calls(
            name=_texts(records["name"], names),
            **times,
            process=np.full(len(records), process.pid),
            thread=records["thread"],
            correlation=records["correlation"],
        )


def _passes(process: ProcessRecords) -> Records:
    records = process.table(Kind.DISTURBANCE)
    return records[records["kind"] <= 1]


def captured_nodes(links: Records, nodes: Records) -> Records:
    """For each node, the record of the launch that was captured as it or its original, or else zeros."""
    if not len(links):
        return np.broadcast_to(np.zeros(1, links.dtype), len(nodes))
    links = np.append(links, np.zeros(1, links.dtype))
    distinct, inverse = np.unique(nodes, return_inverse=True)
    for _ in range(_MOST_CLONINGS):
        found = links[look_up(links["node"], np.arange(len(links)), distinct, len(links) - 1)]
        distinct = np.where(found["original"] > 0, found["original"], distinct)
    return found[inverse]


def _interleaved(parts: Sequence[tuple[Launches, Flags, Ints]]) -> tuple[Launches, Flags, Ints, Ints]:
    """Each process's launches and their two columns as one, and the process of each row."""
    processes = np.repeat(np.arange(len(parts)), [len(each[0]) for each in parts])
    filled = [each for each in parts if len(each[0])]
    if len(filled) == 1:
        return *filled[0], processes
    # Within a process launch order is known; between processes only time can say.
    order = np.argsort(_joined([np.fmax.accumulate(each[0].start_ns) for each in parts]), kind="stable")
    counted = _joined([each[1] for each in parts]).astype(bool)[order]
    captured = _joined([each[2] for each in parts]).astype(np.int64)[order]
    return Launches.concatenate([each[0] for each in parts]).take(order), counted, captured, processes[order]


def _in_launch_order(records: Records) -> Records:
    """A long trace usually is already, and a copy of it would take gigabytes."""
    calls = records["correlation"]
    return records if (calls[1:] > calls[:-1]).all() else records[np.lexsort((records["start"], calls))]


def _where(chosen: Flags, records: Records) -> Records:
    return records if chosen.all() else records[chosen]


def _distinct(shapes: Records) -> tuple[Ints, Ints]:
    """The row where each shape first occurs, in order, and each row's place among those."""
    words = shapes.view([("words", np.uint64, SHAPE.itemsize // 8)])["words"]
    # Sorting a hash is far quicker than sorting the shapes, which is left for when two collide.
    keys = np.zeros(len(words), np.uint64)
    for column in words.T:
        keys = (keys ^ (keys >> np.uint64(29)) ^ column) * np.uint64(0x9E3779B97F4A7C15)
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if not all((column[firsts][inverse] == column).all() for column in words.T):
        _, firsts, inverse = np.unique(words, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[inverse.ravel()]


def _texts(numbers: Records, texts: dict[int, str], otherwise: str = "") -> Texts:
    distinct, inverse = np.unique(numbers, return_inverse=True)
    return np.array([texts.get(number, otherwise) for number in distinct.tolist()], object)[inverse]


def _during_passes(records: Records, passes: Records) -> Flags:
    """Launches between counted ones find the GPU idle, and so do not run as they otherwise would."""
    during = np.zeros(len(records), bool)
    for device in np.unique(passes["device"]):
        overlapping = overlaps(records["start"], records["end"], passes[passes["device"] == device])
        during |= (records["shape"]["device"] == device) & overlapping
    return during


def overlaps(starts: Records, ends: Records, spans: Records) -> Flags:
    return np.searchsorted(np.sort(spans["start"]), ends) > np.searchsorted(np.sort(spans["end"]), starts)


def _by_start(table: Any) -> Any:
    return table.take(np.argsort(table.start_ns, kind="stable"))


def _joined(parts: Sequence[Records]) -> Records:
    return np.concatenate([np.zeros(0), *parts])
