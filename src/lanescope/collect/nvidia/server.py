"""Answers the collector's questions while the program runs. See native/src/io/channel.h."""

import logging
import os
import socketserver
import struct
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from lanescope.assembly.nvidia.hazards import IN_DOUBT
from lanescope.collect.backend import Progress
from lanescope.collect.nvidia.inspection import inspect
from lanescope.collect.nvidia.plan import Description, PlanReader, encode_plan
from lanescope.collect.nvidia.wire import ALL_PASSES, FRAME, WireReader, block
from lanescope.collect.request import Replay, Request
from lanescope.metrics import Selection, select
from lanescope.metrics.nvidia.chip import open_chip
from lanescope.metrics.nvidia.images import count_ranges
from lanescope.metrics.nvidia.libraries import release_name
from lanescope.metrics.nvidia.passes import PassPlan, plan_passes
from lanescope.metrics.nvidia.perfworks import open_perfworks
from lanescope.metrics.nvidia.sampling import sampled_metrics
from lanescope.metrics.target import target_of
from lanescope.model.demangle import demangle
from lanescope.model.errors import LanescopeError
from lanescope.model.patterns import KernelPattern

_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path may have 107 bytes
# Decoding a window takes 50 MB for this many samples of each list, on a GPU of this many SMs. Both that and
# the hardware's own records grow with the SMs.
_SAMPLES_IN_WINDOW, _UNITS_MEASURED_ON, _HARDWARE_BUFFER_BYTES = (2200, 700), 132, 30 << 20


@cache
def _passes_for(
    chip: str, cupti: Path, counters: tuple[str, ...], together: tuple[tuple[str, ...], ...]
) -> PassPlan:
    return plan_passes(open_chip(chip, cupti), counters, together)


def _refuse_unknown(chip: str, cupti: Path, version: int) -> None:
    if chip not in open_perfworks(cupti).chips():
        raise LanescopeError(
            f"The program's CUPTI, {release_name(version)}, does not know this GPU. Upgrade the package that "
            f"holds {cupti}."
        )
    if target_of("nvidia", chip).arch is None:
        raise LanescopeError(f"lanescope has no table of the counters of the chip {chip}.")


class Answers:
    def __init__(self, request: Request) -> None:
        self.progress: Progress = lambda _: None
        # These three change from run to run under application replay.
        self.first_run = self.last_run = True
        self.longest_kernel_ns = 0.0
        self._request = request
        self._pattern = KernelPattern.parse(request.filters.kernel or "")
        self._verbose = logging.getLogger(__name__).isEnabledFor(logging.DEBUG)
        self._plans: dict[tuple[str, Path], tuple[Selection, PassPlan]] = {}
        self._readers: list[PlanReader] = []
        self._counted = 0
        self._lock = threading.Lock()

    def plan_for(self, chip: str, cupti: Path) -> tuple[Selection, PassPlan]:
        if (chip, cupti) not in self._plans:
            request = self._request
            chosen = select(request.metrics, chip, request.metric_set, request.definitions, cupti)
            plan = _passes_for(chip, cupti, tuple(chosen.counters), tuple(map(tuple, chosen.together)))
            self._plans[chip, cupti] = chosen, plan
        return self._plans[chip, cupti]

    @property
    def passes(self) -> int:
        """The most that the program's own CUPTI and chips have needed so far."""
        return max((reader.passes for reader in self._readers), default=0)

    def answer(self, question: int, content: bytes) -> bytes:
        with self._lock:
            handlers: list[Callable[[WireReader], bytes]] = [
                self._plan,
                self._wanted,
                self._samples,
                self._progress,
                self._orders,
                self._sampled_lists,
                self._hazards,
            ]
            return handlers[question](WireReader(content))

    def _plan(self, question: WireReader) -> bytes:
        chip, (version,) = question.text(), question.numbers("I")
        cupti = Path(os.fsdecode(bytes(question.block()))).resolve()
        try:
            _refuse_unknown(chip, cupti, version)
            _, plan = self.plan_for(chip, cupti)
        except LanescopeError as refusal:
            return block(str(refusal).encode(errors="replace"))
        description = Description.of(plan, chip, cupti, version)
        self._readers.append(PlanReader(description, open_chip(chip, cupti)))
        self.progress("tracing, and watching for a repeating step")
        return encode_plan(len(self._readers) - 1, description, plan)

    def _orders(self, _: WireReader) -> bytes:
        """As native/src/policy/orders.h lays them out."""
        request = self._request
        # Lines are sampled only for code whose first launch was watched, which on standby none is.
        lines = request.wants_samples and self.last_run and not request.standby
        passive = request.wants_samples and request.replay is not Replay.APPLICATION
        # CUPTI gives these for one kernel of a process, so the user must have said which.
        instructions = lines and request.metric_set == "full" and request.filters.kernel is not None
        host_always = request.operators and self.first_run
        host_steps = passive and request.replay is Replay.AUTO and not host_always
        flags = (
            passive,
            request.is_live,
            request.wants_all_exact,
            lines,
            instructions,
            host_steps,
            host_always,
            request.cold_caches,
        )
        shape = (*(self._pattern.grid or (0, 0, 0)), *(self._pattern.block or (0, 0, 0)))
        sizes = (min(size, 2**32 - 1) for size in shape)
        limits = request.budget_s or 0, self.longest_kernel_ns
        return struct.pack("=15I4x2d", *flags, self._verbose, *sizes, *limits)

    def _sampled_lists(self, question: WireReader) -> bytes:
        chip, (units,) = question.text(), question.numbers("I")
        answer = b""
        for names, samples in zip(sampled_metrics(chip), _SAMPLES_IN_WINDOW, strict=True):
            capacity = int(samples * min(_UNITS_MEASURED_ON / units, 1.5))
            answer += struct.pack("=IQI", capacity, _HARDWARE_BUFFER_BYTES, len(names))
            answer += b"".join(block(name.encode()) for name in names)
        return answer

    def _hazards(self, question: WireReader) -> bytes:
        symbol, folder = question.text(), Path(os.fsdecode(bytes(question.block())))
        found = inspect(
            symbol, [folder / f"{crc}.cubin" for crc in question.numbers(f"{len(question) // 8}Q")]
        )
        hazards = found or IN_DOUBT
        return struct.pack("=3?", hazards.may_wait, hazards.writes_beyond_arguments, found is None)

    def _wanted(self, question: WireReader) -> bytes:
        return struct.pack("=I", bool(self._pattern.name.search(demangle(question.text()))))

    def _samples(self, question: WireReader) -> bytes:
        number, pass_index = question.numbers("II")
        reader, image = self._readers[number], bytes(question.block())
        return bytes(reader.samples(pass_index, image, range(count_ranges(reader.chip, image))).tobytes())

    def _progress(self, question: WireReader) -> bytes:
        number, pass_index, launches = question.numbers("III")
        self._counted += launches
        passes = self._readers[number].passes
        last = "by kernel replay" if pass_index == ALL_PASSES else f"in pass {pass_index + 1} of {passes}"
        self.progress(f"{self._counted:,} launches counted, the last {last}")
        return b""


@contextmanager
def serving(answers: Answers) -> Iterator[Path]:
    """Yields the path of a socket that only this user can reach."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            # On a closed connection the collector gives up counting and says so in its spool.
            with suppress(OSError, struct.error, LanescopeError):
                while True:
                    question, size = FRAME.unpack(self.rfile.read(FRAME.size))
                    answer = answers.answer(question, self.rfile.read(size))
                    self.wfile.write(FRAME.pack(question, len(answer)) + answer)

    class Server(socketserver.ThreadingUnixStreamServer):
        daemon_threads = True
        request_queue_size = 1024

    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_SOCKET_FOLDER else "/tmp"
    with tempfile.TemporaryDirectory(prefix="lanescope-", dir=parent) as folder:
        path = Path(folder, "socket")
        with Server(str(path), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield path
            finally:
                server.shutdown()
