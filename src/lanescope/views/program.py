"""What is said of the whole program: its step, where that step's time goes, and what to fix first."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from lanescope.analysis.program import Program
from lanescope.analysis.program.activities import Activity
from lanescope.analysis.program.budget import Budget
from lanescope.analysis.program.finding import ProgramFinding
from lanescope.analysis.program.gaps import Gaps
from lanescope.analysis.summary import Summary
from lanescope.model.tables import Flags, Floats
from lanescope.model.units import short
from lanescope.views.words import plural

# By the codes of Gaps.cause: a key for scripts, and words for people.
GAP_CAUSES = {
    Activity.UNKNOWN: ("unknown", "host not recorded"),
    Activity.DISPATCH: ("launch-bound", "issuing kernels"),
    Activity.QUEUED: ("between-kernels", "between queued kernels"),
    Activity.WORK: ("host-work", "other host code"),
    Activity.INPUT: ("input-wait", "waiting for a batch"),
    Activity.SYNC: ("host-sync", "after waits for the GPU"),
    Activity.COPY: ("slow-transfer", "around blocking copies"),
    Activity.ALLOCATE: ("allocator-churn", "allocating and freeing"),
    Activity.COMPILE: ("recompilation", "compiling"),
    Activity.PROFILER: ("profiler", "the profiler's own"),
}
_PARTS = "compute", "communication", "transfer", "idle"
# Below this share of a step, idle time is not worth asking the user to record again.
_NOTABLE_IDLE = 0.05
# A smaller correction is lost in the rounding.
_NOTABLE_TRACING = 0.005


@dataclass(frozen=True)
class Part:
    key: str
    label: str
    ns: float
    percent: float  # of the step


@dataclass(frozen=True)
class ProgramFix:
    cause: str
    title: str
    speedup: float
    saved_ns: float
    gain: str  # the last two, in words
    file: str | None
    line: int | None
    place: str  # "train.py:41"; with the function's name where the line is only its beginning
    source: str | None  # the text of that line
    operator: str | None
    kernels: tuple[int, ...]  # positions in the summary's kernels
    evidence: str
    advice: str
    code: str
    changes_results: str
    model: str
    in_kernel: bool


class ProgramView:
    def __init__(self, summary: Summary, program: Program) -> None:
        self._summary, self._program = summary, program
        self.steps = program.step_count
        self.step_ns = program.step.total_ns

    @property
    def headline(self) -> str:
        program, time = self._program, short(self.step_ns, "ns")
        whose = ""
        if len(program.gpus) > 1:
            lane = program.lane
            whose = f" on GPU {lane.device.index}" if lane.rank is None else f" on rank {lane.rank}"
        if not self.steps:
            return f"No step repeats, so the whole span of {time}{whose} is judged"
        counted = "from 1 step" if self.steps == 1 else f"mean of {plural(self.steps, 'step')}"
        if program.tracing_ns > _NOTABLE_TRACING * self.step_ns:
            traced = short(program.traced_step.total_ns, "ns")
            return f"A step takes about {time}{whose} without the profiler ({counted}: {traced} as traced)"
        return f"A step takes {time}{whose} ({counted})"

    @property
    def parts(self) -> list[Part]:
        return [self._part(key, key, getattr(self._program.step, f"{key}_ns")) for key in _PARTS]

    @property
    def idle(self) -> list[Part]:
        """The idle part by what the host was doing, longest first."""
        return [self._part(*GAP_CAUSES[cause], time) for cause, time in self._program.idle_ns.items()]

    @cached_property
    def fixes(self) -> list[ProgramFix]:
        return [self._fix(finding) for finding in self._program.findings]

    @property
    def verdict(self) -> str:
        """For when there are no fixes."""
        return f"No edit that lanescope knows would make {'a step' if self.steps else 'this span'} 5% faster."

    @property
    def notes(self) -> list[str]:
        program, profile = self._program, self._summary.profile
        notes = []
        idles = program.step.idle_ns > _NOTABLE_IDLE * self.step_ns
        if not program.lane.is_whole:
            notes.append(
                "Only some kernels were recorded, so the others' time shows as idle. Run without -k."
            )
        elif idles and not program.window.has_host:
            notes.append(
                "The host's calls were not recorded, so the causes of idle time are unknown. Record with "
                "`lanescope run`, or with torch.profiler's CPU activity, with_stack and record_shapes."
            )
        elif len(profile.operators) and not len(profile.frames) and self.fixes:
            notes.append(
                "The trace has no Python stacks, so no line is named. Record with `lanescope run`, or with "
                "torch.profiler's with_stack=True."
            )
        elif (
            self.fixes
            and program.case.in_pytorch
            and not program.case.has_operators
            and not program.lane.is_imported
        ):
            records_them = profile.devices[0].vendor == "nvidia"
            cure = "Run more steps." if records_them else "A trace of torch.profiler with_stack has them."
            notes.append(f"No step was recorded with its operators, so no line is named. {cure}")
        if program.steps.may_be_layers:
            notes.append(
                "Each of these steps ran another module, so it is probably one of a model's like layers. "
                'A range named "step" around your step settles it.'
            )
        if program.held_ns > _NOTABLE_IDLE * self.step_ns:
            notes.append(
                f"For {short(program.held_ns, 'ns')} the GPU had work queued and did not start it. It may "
                "have been running another process, or work that the trace lacks."
            )
        if program.steps.disturbed:
            notes.append(
                "The profiler slowed every step, so their time is too long. `--set trace` gives the true one."
            )
        elif idles and program.lane.recorded_throughout:
            notes.append(
                "Recording operators slows the host, so the program alone idles less than it does here. "
                "The gains allow for that."
            )
        return notes

    @property
    def typical(self) -> tuple[int, float, float]:
        """The process, start and end of a step to open the timeline on."""
        return self._program.lane.process, *self._program.typical_step

    @property
    def device(self) -> int:
        """The GPU that the steps are timed on."""
        return self._program.lane.device.index

    @property
    def step_spans(self) -> tuple[Floats, Floats, Flags]:
        """Each step's start and end, and whether it counts towards the step time. Empty without a loop."""
        steps = self._program.steps
        kept = slice(None if steps.repeats else 0)
        return steps.start_ns[kept], steps.end_ns[kept], steps.steady[kept]

    @property
    def gaps(self) -> Gaps:
        return self._program.gaps

    def json(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "step_ns": round(self.step_ns),
            "tracing_ns": round(self._program.tracing_ns),
            "step": _budget_json(self._program.step),
            "idle": {part.key: round(part.ns) for part in self.idle},
            "gpus": [
                {"device": gpu.device, "rank": gpu.rank, "span_ns": round(gpu.budget.total_ns)}
                | _budget_json(gpu.budget)
                for gpu in self._program.gpus
            ],
            "findings": [_fix_json(fix) for fix in self.fixes],
            "notes": self.notes,
        }

    def _part(self, key: str, label: str, time_ns: float) -> Part:
        return Part(key, label, time_ns, 100 * time_ns / self.step_ns if self.step_ns else 0)

    def _fix(self, finding: ProgramFinding) -> ProgramFix:
        place, entries = finding.place, self._summary.by_index
        after = short(self.step_ns - finding.saved_ns, "ns")
        factor = f"{finding.speedup:.{2 if finding.speedup < 1.995 else 1}f}×"
        fix = ProgramFix(
            cause=finding.cause,
            title=finding.title,
            speedup=finding.speedup,
            saved_ns=finding.saved_ns,
            gain=f"about {factor} faster, to {after}{' a step' * bool(self.steps)}",
            file=None,
            line=None,
            place="",
            source=None,
            operator=finding.operator,
            kernels=tuple(entries[index].position for index in finding.kernels if index in entries),
            evidence=finding.evidence,
            advice=finding.advice,
            code=finding.code,
            changes_results=finding.changes_results,
            model=finding.model,
            in_kernel=finding.in_kernel,
        )
        if place is None:
            return fix
        text = self._program.lane.lanes.stacks.text(place) or None
        return replace(fix, file=place.file, line=place.line, place=str(place), source=text)


def program_view(summary: Summary) -> ProgramView | None:
    """None for a profile without a timeline, such as a summary or a table of counters."""
    return ProgramView(summary, summary.program) if summary.program else None


def _budget_json(budget: Budget) -> dict[str, int]:
    """Rounded so that the parts add up to the rounded whole."""
    parts = {key: round(time) for key, time in asdict(budget).items()}
    parts[max(parts, key=parts.__getitem__)] += round(budget.total_ns) - sum(parts.values())
    return parts


def _fix_json(fix: ProgramFix) -> dict[str, Any]:
    fields = {key: value for key, value in asdict(fix).items() if key not in ("gain", "place")}
    return fields | {"saved_ns": round(fix.saved_ns), "kernels": list(fix.kernels)}
