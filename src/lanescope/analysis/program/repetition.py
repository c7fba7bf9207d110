"""Finds the loop in a sequence of launches that nobody has marked.

Something that happens once in each step, an anchor, cuts the sequence into pieces of like length. Only
lengths are compared, so the shapes and even some of the kernels may change from step to step. Loops nest:
layers lie in steps, and steps in epochs. The step is the outermost loop, unless the one inside it is a step
in its own right.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lanescope.model.tables import Flags, Floats, Ints

_LIKE_LENGTH = 0.2  # pieces within this fraction of the usual length are alike
# A loop needs three like pieces, or two if they are too long to be alike by chance.
_LONG_PIECE = 50
_LEAST_COVERAGE = 0.3
# These bound the search in a long run of many kernels.
_ANCHORS_OF_ONE_COUNT, _MOST_COUNTS = 4, 400

# No model has more layers than the first, and few layers have more launches than the second.
_MOST_LAYERS, _MOST_IN_A_LAYER = 128, 150
# An outer loop of no more turns than this may be one of requests or epochs, or may be chance.
_FEW_TURNS = 10
# Fewer pieces than this in each turn of the outer loop are parts of a step that happen to be alike.
_FEWEST_PIECES_IN_A_TURN = 2.8
# An embedding and a head break the rhythm of layers that are shorter than this.
_FEWEST_IN_A_STEP, _FEWEST_IN_A_STEP_OF_FEW_TURNS = 60, 12
_NEARLY_ALL = 0.9
# A loop that fills less of its own span than this is a burst within each step, such as an autotuner's trials.
_LEAST_FILLED = 0.25


@dataclass(frozen=True)
class Sequence:
    """A lane's items. All but `names` and `may_begin` are sums over the rows before each row."""

    names: Ints
    may_begin: Flags  # a step can begin at this row
    kernels: Ints  # copies do not count towards a length, so a step that saves a checkpoint is still one
    gpu_ns: Floats
    elapsed_ns: Floats  # without the time that the profiler took
    updates: Floats  # kernels of an optimiser


@dataclass(frozen=True)
class Loop:
    firsts: Ints  # the row at which each piece begins
    stops: Ints  # the row after its last
    period: int  # the usual number of kernels
    coverage: float = 1  # the mean of the pieces' shares of all kernels and of all GPU time
    elapsed_ns: float = 0  # in the pieces, were each like the median one
    updates: bool = False  # a piece holds an optimiser's update, and other work

    def __len__(self) -> int:
        return len(self.firsts)


def find_loop(sequence: Sequence) -> Loop | None:
    loops = [
        loop for rows in _anchors(sequence.names, sequence.may_begin) if (loop := _cut_at(rows, sequence))
    ]
    least = max(_LEAST_COVERAGE, max((loop.coverage for loop in loops), default=0) / 2)
    loops = sorted((loop for loop in loops if loop.coverage >= least), key=lambda loop: -loop.period)
    if not loops:
        return None
    chosen = loops[0]
    for loop in loops[1:]:
        if loop.period > chosen.period * (1 - _LIKE_LENGTH):
            chosen = max(chosen, loop, key=lambda each: round(each.coverage, 2))
        elif _is_a_step(loop, chosen, sequence.names):
            chosen = loop
    return _between_pauses(chosen, sequence) or _up_to_its_end(chosen, sequence.names)


def _anchors(names: Ints, may_begin: Flags) -> Iterator[Ints]:
    """The rows of each name that could be an anchor, of each such pair of names, and of graphs."""
    yield np.flatnonzero(may_begin[:-1] & ~may_begin[1:])
    beginnings = np.maximum.accumulate(may_begin * np.arange(len(names)))
    pairs = np.roll(names, 1) * (names.max() + 1) + names
    for symbols in names, pairs:
        order = np.argsort(symbols, kind="stable")
        firsts = np.flatnonzero(np.diff(symbols[order], prepend=-1))
        counts = np.diff(firsts, append=len(order))
        distinct, symbols_with = np.unique(counts[counts > 2], return_counts=True)
        for count in distinct[np.argsort(-symbols_with, kind="stable")][:_MOST_COUNTS].tolist():
            own = firsts[counts == count]
            for first in own[:: -(-len(own) // _ANCHORS_OF_ONE_COUNT)].tolist():
                rows = beginnings[order[first : first + count]]
                yield rows[np.diff(rows, prepend=-1) > 0]


def _cut_at(rows: Ints, sequence: Sequence) -> Loop | None:
    lengths = np.diff(sequence.kernels[rows])
    if len(lengths) < 2:
        return None
    period = int(np.partition(lengths, len(lengths) // 2)[len(lengths) // 2])
    alike = np.abs(lengths - period) <= _LIKE_LENGTH * period
    if not period or alike.sum() < (2 if period >= _LONG_PIECE else 3):
        return None
    firsts, stops = rows[:-1][alike], rows[1:][alike]
    gpu, elapsed, updates = (
        sums[stops] - sums[firsts] for sums in (sequence.gpu_ns, sequence.elapsed_ns, sequence.updates)
    )
    shares = gpu.sum() / max(sequence.gpu_ns[-1], 1), lengths[alike].sum() / max(sequence.kernels[-1], 1)
    # The launches before the first anchor and after the last make up one more piece.
    coverage = min(float(np.mean(shares)) * (1 + 1 / len(firsts)), 1)
    trains = np.mean((updates > 0) & (updates < lengths[alike] - 1)) > 0.5
    return Loop(firsts, stops, period, coverage, float(np.median(elapsed)) * len(firsts), bool(trains))


def _is_a_step(inner: Loop, outer: Loop, names: Ints) -> bool:
    if (
        outer.period < _FEWEST_PIECES_IN_A_TURN * inner.period
        and outer.coverage > _NEARLY_ALL * inner.coverage
        and not (inner.period > _MOST_IN_A_LAYER and _has_twins(inner, names))
    ):
        return False
    if outer.updates:
        return inner.updates and inner.coverage > outer.coverage / 2
    if inner.elapsed_ns < _LEAST_FILLED * outer.elapsed_ns:
        return False
    few = len(outer) <= _FEW_TURNS
    if few and inner.period > _MOST_IN_A_LAYER:
        return True
    if inner.coverage < _NEARLY_ALL * outer.coverage:
        return False
    # What the outer loop adds may be too little to break the inner one's rhythm, as logging is.
    unbroken = np.count_nonzero(inner.firsts[1:] != inner.stops[:-1]) < len(outer) / 2
    long = inner.period >= (_FEWEST_IN_A_STEP_OF_FEW_TURNS if few else _FEWEST_IN_A_STEP)
    steadier = outer.coverage < _NEARLY_ALL**2 * inner.coverage
    return bool(unbroken and (long or steadier)) or outer.period > _MOST_LAYERS * inner.period


def _has_twins(loop: Loop, names: Ints) -> bool:
    """Whether two pieces in a row launch nearly the same kernels, which two parts of a step do not."""
    middle = len(loop) // 2
    one, other = (
        np.bincount(names[loop.firsts[piece] : loop.stops[piece]], minlength=names.max() + 1)
        for piece in (middle - 1, middle)
    )
    return bool(np.minimum(one, other).sum() > _NEARLY_ALL * np.maximum(one, other).sum())


def _between_pauses(loop: Loop, sequence: Sequence) -> Loop | None:
    """Where most of a loop's span lies in many pauses outside its pieces, those pauses mark the steps."""
    elapsed = sequence.elapsed_ns
    # A pause just before the first piece after a break lies within that piece.
    pauses = (elapsed[loop.stops[1:]] - elapsed[loop.stops[:-1]]) * (loop.firsts[1:] != loop.stops[:-1])
    if loop.updates or loop.elapsed_ns >= _LEAST_FILLED * (loop.elapsed_ns + pauses.sum()):
        return None
    # The longest may be a first compilation, so the third longest sets the scale.
    ends = loop.stops[:-1][pauses > max(np.sort(pauses)[-3:][0] / 4, 0)]
    if len(ends) <= 3:
        return None
    return Loop(ends[:-1], ends[1:], int(np.median(np.diff(sequence.kernels[ends]))))


def _up_to_its_end(loop: Loop, names: Ints) -> Loop:
    """Move the cuts on from the anchor to where the repetition ends, and add the piece that this frees.

    A run ends with a whole step, whereas its first step has set-up mixed in.
    """
    first, stop = int(loop.firsts[-1]), int(loop.stops[-1])
    reach = min(len(names) - stop, stop - first)
    shift = int(np.argmin(np.append(names[first : first + reach] == names[stop : stop + reach], False)))
    firsts, stops = loop.firsts + shift, loop.stops + shift
    begin, length = int(firsts[0]), int(stops[0] - firsts[0])
    if begin >= length and np.array_equal(names[begin - length : begin], names[begin : begin + length]):
        firsts, stops = np.append(begin - length, firsts), np.append(begin, stops)
    return replace(loop, firsts=firsts, stops=stops)
