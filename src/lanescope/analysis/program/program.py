"""The whole program: its step, where that step's time goes, and what to fix first."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lanescope.analysis.program.activities import Activity
from lanescope.analysis.program.budget import Budget, Occupation
from lanescope.analysis.program.case import Case
from lanescope.analysis.program.finding import ProgramFinding
from lanescope.analysis.program.gaps import LONGEST_LATENCY_NS, Gaps, gaps_of
from lanescope.analysis.program.host_timeline import HostTimeline, host_timeline
from lanescope.analysis.program.intervals import Cover
from lanescope.analysis.program.kernel_causes import kernel_causes
from lanescope.analysis.program.lane import Lane, Lanes
from lanescope.analysis.program.modelling import StepModel, model_of
from lanescope.analysis.program.ranking import ranked_findings
from lanescope.analysis.program.replay import Replay
from lanescope.analysis.program.steps import find_steps
from lanescope.analysis.program.tracing_cost import tracing_graphs, without_tracing
from lanescope.analysis.program.window import choose_window
from lanescope.analysis.program.work import Work
from lanescope.model.tables import Floats

if TYPE_CHECKING:
    from lanescope.analysis.summary import Summary

# Pauses that need not come in every step, and so may miss the steps that were recorded.
_OCCASIONAL = Activity.INPUT, Activity.WORK, Activity.COMPILE, Activity.ALLOCATE
# The gaps that hold tracing's cost, the likeliest first.
_LENGTHENED_BY_TRACING = (
    Activity.DISPATCH,
    Activity.COPY,
    Activity.SYNC,
    *_OCCASIONAL,
    Activity.UNKNOWN,
    Activity.QUEUED,
)


@dataclass(frozen=True)
class GpuBudget:
    """From a GPU's first event to its last."""

    device: int
    rank: int | None
    budget: Budget


class Program:
    """Of a profile that has a timeline. The step is that of the process and GPU that set the pace."""

    def __init__(self, summary: "Summary", lanes: Lanes) -> None:
        self._summary, self._lanes = summary, lanes
        self.lane = lanes.pacing
        self.steps = find_steps(self.lane)
        self.window = choose_window(self.lane, self.steps)

    @property
    def step_count(self) -> int:
        """Of the steps that the figures come from; 0 if nothing repeats."""
        return int(self.steps.steady.sum()) if self.steps.repeats else 0

    @cached_property
    def traced_step(self) -> Budget:
        """The mean steady step, or the whole span, without the idle time that the profiler caused."""
        steps = self.steps
        budget = self.lane.occupation.mean_budget(steps.start_ns[steps.steady], steps.end_ns[steps.steady])
        return replace(budget, idle_ns=max(budget.idle_ns - float(self._idle[Activity.PROFILER]), 0))

    @cached_property
    def tracing_ns(self) -> float:
        """An estimate of what tracing itself adds to that step."""
        is_known = "collector_ns" in self.lane.profile.info or self._tracing_graphs.total
        if not is_known or self.steps.disturbed or not self.steps.repeats:
            return 0
        traced, untraced = (
            each.time_ns(each.no_edit()) / self.window.steps for each in (self._model.replay, self._untraced)
        )
        # Launches of graphs that were longer or shorter than the window's explain what the replay is off by.
        gaps, step = self._gaps, self.traced_step
        in_calls = self._tracing_graphs.within(gaps.start_ns, gaps.start_ns + gaps.duration_ns)
        longer = float((self._in_a_step - self._in_a_replayed_step) @ (in_calls / gaps.duration_ns))
        misfit = min(max(step.total_ns - traced, min(longer, 0)), max(longer, 0))
        return min(max(traced - untraced + misfit, 0), step.idle_ns)

    @cached_property
    def step(self) -> Budget:
        """As the program would take it alone."""
        return replace(self.traced_step, idle_ns=self.traced_step.idle_ns - self.tracing_ns)

    @property
    def idle_ns(self) -> dict[Activity, float]:
        """The step's idle time by its cause, longest first."""
        idle = self._idle.copy()
        idle[Activity.PROFILER] = 0
        owed = self.tracing_ns
        for cause in _LENGTHENED_BY_TRACING:
            taken = min(owed, idle[cause])
            idle[cause], owed = idle[cause] - taken, owed - taken
        # A marked step may begin before the GPU's first event, where there is no gap between two.
        idle[Activity.UNKNOWN] += max(self.step.idle_ns - idle.sum(), 0)
        return {
            Activity(cause): float(idle[cause]) for cause in np.argsort(-idle).tolist() if idle[cause] >= 1
        }

    @property
    def held_ns(self) -> float:
        """The step's idle time in long gaps that were none of the host's doing."""
        gaps = self._gaps
        held = (gaps.cause == Activity.QUEUED) & (gaps.duration_ns > LONGEST_LATENCY_NS)
        return float(self._in_a_step[held].sum())

    @property
    def typical_step(self) -> tuple[float, float]:
        """Its start and end. It is one with operators, if there is any."""
        steps, window = self.steps, self.window
        rows = np.flatnonzero((steps.stops > window.first) & (steps.firsts < window.stop))
        row = rows[np.abs(steps.end_ns[rows] - steps.start_ns[rows] - self.traced_step.total_ns).argmin()]
        return float(steps.start_ns[row]), float(steps.end_ns[row])

    @cached_property
    def gpus(self) -> list[GpuBudget]:
        sharing: dict[tuple[int, int | None], list[Lane]] = {}
        for lane in self._lanes.all:
            sharing.setdefault((int(lane.work.device[0]), lane.rank), []).append(lane)
        budgets = [GpuBudget(*key, _together(lanes).whole_budget()) for key, lanes in sharing.items()]
        return sorted(budgets, key=lambda each: (each.rank or 0, each.device))

    @cached_property
    def gaps(self) -> Gaps:
        """Of every process and GPU."""
        return Gaps.concatenate(
            [self._gaps if lane is self.lane else gaps_of(lane, _host_of(lane)) for lane in self._lanes.all]
        )

    @cached_property
    def case(self) -> Case:
        model = replace(self._model, replay=self._untraced) if self.tracing_ns else self._model
        elsewhere = self._elsewhere_ns if self.window.has_host else {}
        return Case(self.lane, self.window, model, self.step.total_ns, elsewhere, self._summary.by_index)

    @cached_property
    def _model(self) -> StepModel:
        elsewhere = sum(self._elsewhere_ns.values())
        return model_of(self.lane, self.steps, self.window, self._host, self._gaps, elsewhere)

    @cached_property
    def _untraced(self) -> Replay:
        return without_tracing(self._model, self.lane, self.window, self._tracing_graphs)

    @cached_property
    def _tracing_graphs(self) -> Cover:
        return tracing_graphs(self.lane)

    @cached_property
    def _elsewhere_ns(self) -> dict[Activity, float]:
        """What pauses outside the window add to the mean step."""
        replayed = np.bincount(self._gaps.cause, self._in_a_replayed_step, len(Activity))
        return {cause: max(float(self._idle[cause] - replayed[cause]), 0) for cause in _OCCASIONAL}

    @cached_property
    def findings(self) -> list[ProgramFinding]:
        """What to fix first. Each gain is for that one fix alone."""
        return ranked_findings(self.case, kernel_causes(self._summary), self._summary.ignored)

    @cached_property
    def _host(self) -> HostTimeline | None:
        return _host_of(self.lane, float(self.steps.start_ns[0]), float(self.steps.end_ns[-1]))

    @cached_property
    def _gaps(self) -> Gaps:
        return gaps_of(self.lane, self._host)

    @cached_property
    def _in_a_step(self) -> Floats:
        """What each gap adds to the mean steady step."""
        steps, gaps = self.steps, self._gaps
        steady = Cover(steps.start_ns[steps.steady], steps.end_ns[steps.steady])
        inside = steady.within(gaps.start_ns, gaps.start_ns + gaps.duration_ns)
        return inside / np.float64(steps.steady.sum())

    @cached_property
    def _in_a_replayed_step(self) -> Floats:
        gaps, window = self._gaps, self.window
        inside = (gaps.item >= window.first) & (gaps.item < window.stop)
        return np.where(inside, gaps.duration_ns / window.steps, 0)

    @cached_property
    def _idle(self) -> Floats:
        return np.bincount(self._gaps.cause, self._in_a_step, len(Activity)).astype(float)


def _together(lanes: list[Lane]) -> Occupation:
    return Occupation(Work.concatenate([lane.work for lane in lanes])) if lanes[1:] else lanes[0].occupation


def _host_of(lane: Lane, first_ns: float = np.inf, last_ns: float = -np.inf) -> HostTimeline | None:
    if not (lane.is_whole and lane.has_call_times and len(lane.calls)):
        return None
    return host_timeline(lane, first_ns, last_ns)
