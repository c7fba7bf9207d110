"""Chooses the steps to examine closely: those of which most is known."""

from dataclasses import dataclass

import numpy as np

from lanescope.analysis.program.gaps import recorded_items
from lanescope.analysis.program.lane import Lane
from lanescope.analysis.program.steps import Steps
from lanescope.model.tables import Flags

# More steps than hold this many items add time to the analysis, and nothing to its result.
_MOST_ITEMS, _MOST_STEPS = 10_000, 200


@dataclass(frozen=True)
class Window:
    first: int  # row of the lane
    stop: int
    steps: int
    has_host: bool  # the host's calls were recorded
    slowed: bool = False  # recording them slowed the host more than in the steps that were timed


def choose_window(lane: Lane, steps: Steps) -> Window:
    recorded = recorded_items(lane) & lane.is_whole
    timed = np.isfinite(lane.work.called_ns) & lane.is_whole
    slowed = lane.recording.total > 0
    if not steps.repeats:
        return Window(0, len(lane.work), 1, _has_calls(lane, timed, 0, len(lane.work)))
    missing = np.concatenate([[0], np.cumsum(~recorded | lane.work.disturbed)])
    # The host's time before a step's first item is part of the step, so the item before must be there too.
    whole = missing[steps.stops] == missing[(steps.firsts - 1).clip(0)]
    if slowed:
        whole &= steps.firsts > 0
        # The latest recording is the least likely to hold set-up.
        begins = np.flatnonzero(np.diff(recorded, prepend=False) & recorded)
        recording = np.searchsorted(begins, steps.firsts, "right")
        latest = whole & (recording == recording[whole].max(initial=0))
        window = _longest_run(steps, latest) or _across_steps(steps, recorded)
    else:
        window = _longest_run(steps, whole & steps.steady) or _longest_run(steps, steps.steady)
    if window and _has_calls(lane, recorded, *window[:2]):
        return Window(*window, has_host=True, slowed=slowed and not steps.disturbed)
    # Without operators, the times of launches and the calls that block are still enough to replay the host.
    window = _longest_run(steps, steps.steady) or (0, len(lane.work), 1)
    return Window(*window, has_host=_has_calls(lane, timed, *window[:2]))


def _has_calls(lane: Lane, recorded: Flags, first: int, stop: int) -> bool:
    return len(lane.calls) > 0 and bool(recorded[first:stop].mean() > 0.5)


def _longest_run(steps: Steps, chosen: Flags) -> tuple[int, int, int] | None:
    """The first and the stopping item of the most chosen steps in a row, and their number."""
    rows = np.flatnonzero(chosen)
    if not len(rows):
        return None
    runs = np.concatenate([[0], np.cumsum(steps.firsts[rows[1:]] != steps.stops[rows[:-1]])])
    rows = rows[runs == np.bincount(runs).argmax()][-_MOST_STEPS:]
    fitting = int(np.count_nonzero(steps.stops[rows[-1]] - steps.firsts[rows] <= _MOST_ITEMS))
    rows = rows[-max(fitting, 1) :]
    return int(steps.firsts[rows[0]]), int(steps.stops[rows[-1]]), len(rows)


def _across_steps(steps: Steps, recorded: Flags) -> tuple[int, int, int] | None:
    """The end of one step and the beginning of the next hold all that a step does."""
    period = int(np.median(steps.stops - steps.firsts))
    edges = np.flatnonzero(np.diff(recorded, prepend=False, append=False))
    for first, stop in edges.reshape(-1, 2)[::-1].tolist():
        first, stop = max(first, steps.firsts[0]), min(stop, steps.stops[-1])
        if stop - first >= period:
            return stop - period, stop, 1
    return None
