"""A lane's steps: where they lie, and which of them ran as the program would alone."""

import re
from dataclasses import dataclass

import numpy as np

from lanescope.analysis.program.activities import COMPILE_RANGES
from lanescope.analysis.program.intervals import Cover
from lanescope.analysis.program.kernel_kinds import Kind
from lanescope.analysis.program.lane import Lane
from lanescope.analysis.program.repetition import Loop, Sequence, find_loop
from lanescope.analysis.program.stacks import named
from lanescope.analysis.program.work import Part
from lanescope.analysis.timing import by_name
from lanescope.model.host import through
from lanescope.model.tables import Flags, Floats, Ints

# Names that programs give to a range around each step, the surest first.
_STEP_RANGES = (
    re.compile(r"ProfilerStep#\d+"),
    re.compile(r"(?i)(?:train(?:ing)?[ _-]?)?(?:step|iter|iteration)[ _#:-]*\d*"),
)
_MODEL_CALLS = re.compile(r"^forward$|^nn\.Module: ")
_WARMING_UP = 1.25  # leading steps this much slower than the median are set-up
# Steps this much slower than the median are left out if there are no more than these. More are a habit.
_PAUSED, _MOST_PAUSED = 3, 2
_HARMLESS_SHARE = 0.01  # of a step, that the profiler may take without spoiling its time


@dataclass(frozen=True)
class Steps:
    """A step runs from the end of the GPU's work for the one before to the end of its own."""

    firsts: Ints  # the row of each step's first item in the lane
    stops: Ints  # the row after its last
    start_ns: Floats
    end_ns: Floats
    steady: Flags  # those that the step time is taken from
    undisturbed: Flags  # those, and the ones that are left out as a warm-up or as rare pauses
    repeats: bool  # False if the one "step" is the lane's whole span
    disturbed: bool = False  # even the steady ones were slowed by the profiler, since there are no others
    may_be_layers: bool = False  # no module came twice in the few steps that were recorded

    @property
    def times_ns(self) -> Floats:
        return (self.end_ns - self.start_ns)[self.steady]


def find_steps(lane: Lane) -> Steps:
    work = lane.work
    marked = _marked(lane)
    firsts, stops, marked_starts = marked or _repeated(lane)
    # Steps that take no time, as under a long kernel on another stream, are not what the program waits for.
    if not len(firsts) or np.median(lane.done_ns[stops - 1] - np.append(-np.inf, lane.done_ns)[firsts]) == 0:
        span = work.start_ns.min(keepdims=True), work.end_ns.max(keepdims=True)
        return Steps(
            np.array([0]), np.array([len(work)]), *span, np.array([True]), np.array([True]), repeats=False
        )
    starts, ends = lane.done_ns[firsts - 1], lane.done_ns[stops - 1]
    whole = firsts > 0
    if not whole[0]:
        starts[0] = np.fmin(work.start_ns[: stops[0]].min(), marked_starts[0])
    # What came before the first step is set-up, and the wait for it is none of the step's time.
    whole[0] &= bool(marked)
    whole |= not whole.any()
    clean = whole & ~_disturbed(lane, firsts, stops, starts, ends)
    steady = _steady(ends - starts, clean if clean.any() else whole)
    modules = np.zeros(0) if marked else _leading_modules(lane, firsts, stops)
    layers = len(np.unique(modules)) == len(modules) >= 3
    return Steps(firsts, stops, starts, ends, steady, clean, True, not clean.any(), layers)


def _marked(lane: Lane) -> tuple[Ints, Ints, Floats] | None:
    """A step has all that the host issued from the start of its range to the start of the next."""
    markers = lane.markers
    names, codes = by_name(markers.name)
    for pattern in _STEP_RANGES:
        matches = np.array([bool(pattern.fullmatch(name)) for name in names], np.bool_)[codes]
        rows = np.flatnonzero(matches & (markers.duration_ns > 0))
        if not len(rows) or not lane.has_call_times:
            continue
        rows = rows[np.argsort(markers.start_ns[rows])]
        starts, ends = markers.start_ns[rows], markers.start_ns[rows] + markers.duration_ns[rows]
        firsts, lasts = np.searchsorted(lane.called_ns, starts), np.searchsorted(lane.called_ns, ends)
        stops = np.append(firsts[1:], lasts[-1])
        usual = np.median((lasts - firsts)[lasts > firsts]) if (lasts > firsts).any() else np.inf
        # Evaluation between two steps is no part of either, and a trace may stop in the middle of one.
        stops = np.where(stops - lasts > usual, lasts, stops)
        kept = stops - firsts > usual / 2
        if kept.sum() >= (1 if pattern is _STEP_RANGES[0] else 3):
            return firsts[kept], stops[kept], starts[kept]
    return None


def _repeated(lane: Lane) -> tuple[Ints, Ints, Floats]:
    work = lane.work
    # All launches of one graph lie in one step.
    continues = work.continues_graph()
    updates = np.isin(lane.kinds, (Kind.FUSED_OPTIMIZER, Kind.FOREACH))
    done = np.append(work.start_ns[0], lane.done_ns)
    elapsed = done - lane.disturbed.within(done[:1], done)
    counted = (work.part != Part.TRANSFER) | (work.part == Part.TRANSFER).all()
    # A compiler that tunes its kernels may launch far more of them than the program does.
    compiling = lane.ranges_named(COMPILE_RANGES)
    own = ~Cover(compiling.start_ns, compiling.start_ns + compiling.duration_ns).holds(work.called_ns)
    kernels, gpu_ns, updated = (
        np.append(0, np.cumsum(column * own)) for column in (counted, work.end_ns - work.start_ns, updates)
    )
    loop = find_loop(Sequence(work.name, ~continues, kernels, gpu_ns, elapsed, updated))
    if loop is None or _is_over_layers(lane, loop):
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
    firsts, stops = loop.firsts, loop.stops
    if 1 < (count := _pieces_in_a_step(lane, firsts, stops)) <= len(firsts) // 2:
        firsts, stops = firsts[: len(firsts) - count + 1 : count], stops[count - 1 :: count]
    return firsts, stops, np.full(len(firsts), np.nan)


def _is_over_layers(lane: Lane, loop: Loop) -> bool:
    """A trace of a single pass repeats too, but within one call of the model."""
    spans, frames = lane.python_spans, lane.profile.frames
    if not len(spans) or not lane.has_call_times:
        return False
    begin, end = lane.called_ns[[loop.firsts[len(loop) // 4], loop.stops[-1 - len(loop) // 4] - 1]]
    around = spans.stack[(spans.start_ns <= begin) & (spans.start_ns + spans.duration_ns >= end)]
    return bool(named(through(around, frames.function, ""), _MODEL_CALLS).any())


def _pieces_in_a_step(lane: Lane, firsts: Ints, stops: Ints) -> int:
    """A model of nothing but like layers repeats its kernels in each layer, but its modules in each step."""
    if (firsts[1:] != stops[:-1]).any():
        return 1
    recorded = _leading_modules(lane, firsts, stops)
    # The recording may have begun in the middle of a piece.
    for modules in recorded, recorded[1:]:
        again = np.flatnonzero(modules == modules[:1])
        if len(again) > 1 and (modules[again[1] :] == modules[: -again[1]]).all():
            return int(again[1])
    return 1


def _leading_modules(lane: Lane, firsts: Ints, stops: Ints) -> Ints:
    """A number for the first module of each piece, over the most recorded pieces in a row."""
    modules = lane.profile.operators.module
    called = through(lane.work.operator, lane.lanes.stacks.called)
    items: Ints = np.flatnonzero(through(called, modules != "", False))
    items = items[(items >= firsts[0]) & (items < stops[-1])]
    if not len(items):
        return np.zeros(0, np.int64)
    pieces, leading = np.unique(np.searchsorted(stops, items, "right"), return_index=True)
    runs = pieces - np.arange(len(pieces))
    return by_name(modules[called[items[leading[runs == np.bincount(runs).argmax()]]]])[1]


def _disturbed(lane: Lane, firsts: Ints, stops: Ints, starts: Floats, ends: Floats) -> Flags:
    counted_before = np.concatenate([[0], np.cumsum(lane.work.disturbed)])
    disturbed: Flags = counted_before[stops] > counted_before[(firsts - 1).clip(0)]
    harmless_ns = _HARMLESS_SHARE * (ends - starts)
    disturbed |= lane.disturbed.within(starts, ends) > harmless_ns
    if lane.has_call_times:
        issuing = lane.called_ns[(firsts - 1).clip(0)], lane.called_ns[stops - 1]
        disturbed |= lane.disturbed.within(*issuing) > harmless_ns
    return disturbed


def _steady(times: Floats, among: Flags) -> Flags:
    rows = np.flatnonzero(among)
    median = np.median(times[rows[len(rows) // 2 :]])
    warming = np.logical_and.accumulate(times[rows] > _WARMING_UP * median)
    rows = rows[min(int(warming.sum()), len(rows) // 2) :]
    paused = times[rows] > _PAUSED * median
    if paused.sum() <= min(_MOST_PAUSED, len(rows) // 3):
        rows = rows[~paused]
    steady = np.zeros(len(times), np.bool_)
    steady[rows] = True
    return steady
