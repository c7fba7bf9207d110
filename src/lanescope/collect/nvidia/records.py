"""One process's spool file, as native/src/io/records.h lays it out."""

import mmap
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lanescope.collect.nvidia.machine import make_device
from lanescope.collect.nvidia.wire import FRAME, WireReader
from lanescope.model.errors import LanescopeError
from lanescope.model.profile import Device, Process

MAGIC = b"LSPOOL02"
SWITCHING = 4  # the kind of disturbance in which the sampler was opened or closed
_CHUNK = np.dtype("V64")

Records = NDArray[Any]


class Kind(IntEnum):
    PROCESS = 0
    TEXT = 1
    DEVICE = 2
    PLAN = 3
    SIGNATURE = 4
    RANGE = 5
    LAUNCH = 6
    KERNEL = 7
    TRANSFER = 8
    CALL = 9
    BLANK = 10
    CAPTURE = 11
    SLOT = 12
    DISTURBANCE = 13
    PROBLEM = 14
    END = 15
    JOB = 16
    PC_SAMPLE = 17
    INSTRUCTION_COUNT = 18
    WINDOW = 19
    WITNESS = 20
    REFUSAL = 21
    FOOTPRINT = 22
    STRETCH = 23
    GRAPH_NODE = 24
    OWN_TIME = 25


class ProblemKind(IntEnum):
    NO_TRACE = 0
    NO_COUNTERS = 1
    DROPPED_RECORDS = 2
    DROPPED_RANGES = 3
    WINDOWS_BUSY = 4
    LOST_WINDOW = 5
    COUNTERS_BUSY = 6
    NO_SAMPLES = 7
    NO_WINDOWS = 8
    FELL_BEHIND = 9
    GPU_FAULT = 10
    NO_INSTRUCTION_COUNTS = 11


class Refusal(IntEnum):
    """Why a kernel was not counted exactly, as in native/src/policy/launch.h."""

    MAY_WAIT = 0
    CODE_UNKNOWN = 1
    WRITES_BEYOND_ARGUMENTS = 2
    REACHES_HOST_MEMORY = 3
    MEMORY_IS_SHARED = 4
    TOO_MUCH_MEMORY = 5
    GPU_NOT_IDLE = 6
    GPU_PARTITIONED = 7
    OUT_OF_TIME = 8


def _layout(wide: str, narrow: str, *more: tuple[str, Any]) -> np.dtype[Any]:
    return np.dtype(
        [*((name, "u8") for name in wide.split()), *((name, "u4") for name in narrow.split()), *more]
    )


SHAPE = _layout(
    "",
    "name device grid_x grid_y grid_z block_x block_y block_z dynamic_shared static_shared registers local",
)
_BY_INSTRUCTION = _layout("cubin value", "correlation function offset name")
LAYOUTS = {
    Kind.SIGNATURE: _layout("cubin", "id collective", ("shape", SHAPE)),
    Kind.RANGE: _layout("time", "id event name thread parent unused"),
    Kind.LAUNCH: _layout("time", "correlation signature range stream selected counted"),
    Kind.KERNEL: _layout("start end graph_node", "correlation stream", ("shape", SHAPE)),
    Kind.TRANSFER: _layout("start end bytes", "kind device stream correlation pageable in_graph"),
    Kind.CALL: _layout("start end", "name thread correlation unused"),
    Kind.SLOT: _layout("", "device round weight position pass correlation"),
    Kind.DISTURBANCE: _layout("start end", "device kind"),
    Kind.PC_SAMPLE: _BY_INSTRUCTION,
    Kind.INSTRUCTION_COUNT: _BY_INSTRUCTION,
    Kind.WITNESS: _layout("", "correlation"),
    Kind.REFUSAL: _layout("", "signature why"),
    Kind.FOOTPRINT: _layout("bytes", "correlation unused"),
    Kind.STRETCH: _layout("", "after last"),
    Kind.GRAPH_NODE: _layout("node original", "correlation signature"),
    Kind.OWN_TIME: _layout("ns", ""),
}


@dataclass(frozen=True, eq=False)
class Capture:
    device: int
    pass_index: int
    correlations: tuple[int, ...]  # of the launch behind each range
    blank: memoryview
    changed: NDArray[np.uint32]  # indices of the chunks that differ from the blank image
    chunks: NDArray[np.void]

    def image(self) -> bytes:
        image = bytearray(self.blank) + bytes(-len(self.blank) % _CHUNK.itemsize)
        np.frombuffer(image, _CHUNK)[self.changed] = self.chunks
        return bytes(memoryview(image)[: len(self.blank)])


@dataclass(frozen=True, eq=False)
class Window:
    """Samples of a GPU's counters, in the order of time."""

    device: int
    names: list[str]
    start: NDArray[np.uint64]
    end: NDArray[np.uint64]
    values: NDArray[np.float32]  # a row for each sample, and a column for each name


@dataclass(frozen=True)
class Problem:
    kind: ProblemKind
    status: int  # CUPTI's error code, or how many were dropped
    text: str


def blocks_of(path: Path) -> Iterator[tuple[int, memoryview]]:
    """Each with its kind. Only what is whole, since a process may be killed in the middle of a write."""
    if path.stat().st_size < len(MAGIC):
        return
    with path.open("rb") as file:
        reader = WireReader(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)))
    if reader.take(len(MAGIC)) != MAGIC:
        raise LanescopeError(
            f"{path} is not a spool of this version. Open it with the lanescope that made it."
        )
    while len(reader) >= FRAME.size:
        kind, size = FRAME.unpack(reader.take(FRAME.size))
        if size > len(reader):
            if kind in LAYOUTS:
                yield kind, reader.take(len(reader) - len(reader) % LAYOUTS[Kind(kind)].itemsize)
            return
        yield kind, reader.take(size)


class ProcessRecords:
    def __init__(self, path: Path) -> None:
        self.pid = self.start_ns = self.world_size = 0
        self.rank = ""
        self.finished = False
        self.texts: dict[int, str] = {}
        self.devices: dict[int, Device] = {}
        self.plans: dict[int, str] = {}  # by device
        self.captures: list[Capture] = []
        self.problems: list[Problem] = []
        self._blanks: dict[int, memoryview] = {}
        self._blocks: dict[Kind, list[Records]] = defaultdict(list)
        self._window_parts: dict[tuple[int, int, tuple[int, ...]], list[Records]] = defaultdict(list)
        self._raw: dict[int, list[memoryview]] = defaultdict(list)
        try:
            for kind, content in blocks_of(path):
                if kind > max(Kind):
                    self._raw[kind].append(content)
                else:
                    self._read_block(Kind(kind), content)
        except (struct.error, ValueError, KeyError):
            self.finished = False

    @property
    def process(self) -> Process:
        return Process(self.pid, int(self.rank) if self.rank.isdecimal() else None)

    @property
    def used_gpu(self) -> bool:
        return any(
            len(each) for kind in (Kind.KERNEL, Kind.LAUNCH, Kind.TRANSFER) for each in self._blocks[kind]
        )

    @property
    def has_windows(self) -> bool:
        return bool(self._window_parts)

    @property
    def windows(self) -> list[Window]:
        found = []
        for (device, _, names), parts in self._window_parts.items():
            samples = np.concatenate(parts)
            texts = [self.texts.get(name, "") for name in names]
            found.append(Window(device, texts, samples["start"], samples["end"], samples["values"]))
        return found

    def raw(self, kind: int) -> bytes:
        """The records of a kind that is laid out elsewhere, as those of the host are."""
        return b"".join(self._raw[kind])

    def table(self, kind: Kind) -> Records:
        blocks = self._blocks[kind]
        if len(blocks) != 1:
            blocks[:] = [np.concatenate([np.zeros(0, LAYOUTS[kind]), *blocks])]
        return blocks[0]

    def _read_block(self, kind: Kind, content: memoryview) -> None:
        if kind in LAYOUTS:
            self._blocks[kind].append(np.frombuffer(content, LAYOUTS[kind]))
            return
        reader = WireReader(content)
        while reader:
            self._read_record(kind, reader)

    def _read_record(self, kind: Kind, reader: WireReader) -> None:
        if kind is Kind.PROCESS:
            self.pid, self.start_ns = reader.numbers("IQ")
            self.rank = reader.text()
        elif kind is Kind.JOB:
            (self.world_size,) = reader.numbers("I")
        elif kind is Kind.TEXT:
            (number,) = reader.numbers("I")
            self.texts[number] = reader.text()
        elif kind is Kind.DEVICE:
            index, memory = reader.numbers("IQ")
            name, identity = reader.text(), bytes(reader.block())
            attributes = dict(struct.iter_unpack("=ii", reader.block()))
            self.devices[index] = make_device(index, name, identity, memory, attributes)
        elif kind is Kind.PLAN:
            (device,) = reader.numbers("I")
            self.plans[device] = reader.text()
        elif kind is Kind.BLANK:
            (number,) = reader.numbers("I")
            self._blanks[number] = reader.block()
        elif kind is Kind.CAPTURE:
            device, pass_index, blank, count = reader.numbers("IIII")
            correlations = reader.numbers(f"{count}I")
            changed, chunks = np.frombuffer(reader.block(), np.uint32), np.frombuffer(reader.block(), _CHUNK)
            self.captures.append(
                Capture(device, pass_index, correlations, self._blanks[blank], changed, chunks)
            )
        elif kind is Kind.WINDOW:
            device, window, width, count = reader.numbers("IIII")
            names, sample = (
                reader.numbers(f"{width}I"),
                _layout("start end", "", ("values", ("f4", (width,)))),
            )
            samples = np.frombuffer(reader.take(count * sample.itemsize), sample)
            self._window_parts[device, window, names].append(samples)
        elif kind is Kind.PROBLEM:
            what, status = reader.numbers("II")
            self.problems.append(Problem(ProblemKind(what), status, reader.text()))
        else:
            reader.numbers("Q")
            self.finished = True


def look_up(keys: Records, values: Records, wanted: Records, otherwise: float) -> Records:
    """The value of each wanted key."""
    if not len(keys):
        return np.full(len(wanted), otherwise)
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, values[found], otherwise)
