"""The program's step, before and after."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

import numpy as np

from lanescope.analysis.diff.change import SIDES, Basis, Change
from lanescope.analysis.diff.findings import Fate, fate_of
from lanescope.analysis.diff.side import Side
from lanescope.analysis.diff.spread import Floors, Series, spread_of, step_floors, within_runs
from lanescope.analysis.program import Program
from lanescope.analysis.program.finding import ProgramFinding
from lanescope.model.reasons import Reason, Why
from lanescope.model.tables import UNKNOWN, Floats

# One side's step is taken to be only part of the other's if nearly all kernels say so by this factor.
_OTHER_STEP_FACTOR, _NEARLY_ALL = 1.4, 0.9


@dataclass(frozen=True)
class CauseChange:
    """A cause of a slow step that lies in the program, and not in one of its kernels."""

    cause: str
    fate: Fate
    before: ProgramFinding | None
    after: ProgramFinding | None


class StepDiff:
    def __init__(self, sides: tuple[Side, Side], floors: Floors | None, incomplete: Reason | None) -> None:
        """`floors` are the user's, if any were given."""
        self._runs = [[run.program for run in side.runs] for side in sides]
        old, new = self._runs[0][0], self._runs[1][0]
        self.programs = (old, new) if old and new and old.step_count and new.step_count else None
        self._floors = floors or step_floors(old.traced_step.idle_ns if old and self.programs else 0)
        self.time = self._time()
        self.time.reason = self.time.reason or incomplete

    @cached_property
    def every_step(self) -> Change | None:
        """With the slow steps too that a step time leaves out, as a long warm-up or as rare pauses."""
        if not (self.programs and self.time.comparable):
            return None
        steps = [program.steps for program in self.programs]
        warm_up = int(steps[0].steady.argmax())
        old, new = ((each.end_ns - each.start_ns)[warm_up:][each.undisturbed[warm_up:]] for each in steps)
        return self._change([old.mean()], [new.mean()], old, new) if len(new) else None

    @cached_property
    def causes(self) -> list[CauseChange]:
        if not (self.programs and self.time.comparable):
            return []
        old, new = (
            {each.cause: each for each in reversed(program.findings) if not each.in_kernel}
            for program in self.programs
        )
        same_evidence = _evidence(self.programs[0]) == _evidence(self.programs[1])
        changes = []
        for cause in reversed(old | new):
            fate = fate_of(cause in old, cause in new, same_evidence)
            if fate in (Fate.NEW, Fate.GONE) and not self.time.moved:
                fate = Fate.BORDERLINE
            changes.append(CauseChange(cause, fate, old.get(cause), new.get(cause)))
        return changes

    def _time(self) -> Change:
        means = [[run.traced_step.total_ns for run in runs if run and run.step_count] for runs in self._runs]
        if not self.programs:
            old, new = (fmean(each) if each else None for each in means)
            first = self._runs[0][0]
            side = SIDES[bool(first and first.step_count)]
            return Change(old, new, "ns", reason=Reason(Why.NO_STEADY_STEP, f"no step repeats in {side}"))
        change = self._change(means[0], means[1], *(program.steps.times_ns for program in self.programs))
        return replace(change, reason=_incomparable(*self.programs))

    def _change(self, before: Sequence[float], after: Sequence[float], *times: Floats) -> Change:
        within = within_runs(Series.of(times[0]), Series.of(times[1])).item()
        chance = spread_of(before, after, within, self._floors)
        if chance.basis is Basis.LAUNCHES:
            chance = chance._replace(basis=Basis.STEPS)
        return Change(fmean(before), fmean(after), "ns", chance)


def _evidence(program: Program) -> tuple[bool, bool]:
    """A cause is not gone just because what would show it was not recorded."""
    return program.window.has_host, bool(len(program.lane.profile.operators))


def _incomparable(before: Program, after: Program) -> Reason | None:
    for label, program in zip(SIDES, (before, after), strict=True):
        if program.steps.disturbed:
            return Reason(Why.NO_STEADY_STEP, f"the profiler slowed every step of {label}")
    (old, spent), (new, _) = _launches_in_a_step(before), _launches_in_a_step(after)
    shared = old.keys() & new.keys()
    whole_old, whole_new = (Counter(_names(program, slice(None))) for program in (before, after))
    # If a kernel runs half as often in a step but as often in all, the loop was found at another level.
    ratios = {name: new[name] / old[name] for name in shared}
    unexplained = {name: ratios[name] * whole_old[name] / whole_new[name] for name in shared}
    for sign in 1, -1:
        off = [
            name
            for name in shared
            if min(ratios[name] ** sign, unexplained[name] ** sign) > _OTHER_STEP_FACTOR
        ]
        if off and sum(spent[name] for name in off) > _NEARLY_ALL * sum(spent.values()):
            often = f"{fmean(ratios[name] for name in off):.2g} times as often in a step of AFTER"
            return Reason(Why.UNEVEN, f"their steps hold different work: the same kernels run {often}")
    return None


def _launches_in_a_step(program: Program) -> tuple[Counter[str], dict[str, float]]:
    """By name, in the middle steady step: how many, and their time."""
    steps, work = program.steps, program.lane.work
    steady = np.flatnonzero(steps.steady)
    middle = steady[len(steady) // 2]
    items = slice(steps.firsts[middle], steps.stops[middle])
    names = _names(program, items)
    times = (work.end_ns[items] - work.start_ns[items])[program.lane.kernels[items] != UNKNOWN]
    spent = dict.fromkeys(names, 0.0)
    for name, time in zip(names, times.tolist(), strict=True):
        spent[name] += time
    return Counter(names), spent


def _names(program: Program, items: slice) -> list[str]:
    kernels = program.lane.profile.kernels
    return [kernels[index].name for index in program.lane.kernels[items].tolist() if index != UNKNOWN]
