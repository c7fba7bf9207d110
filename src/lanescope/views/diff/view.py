"""A whole diff: its verdicts, its table of kernels, and their news."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from lanescope.analysis.diff import Basis, Change, Diff, KernelDiff, Outcome, Status
from lanescope.model.units import short
from lanescope.views.diff import cells
from lanescope.views.diff.kernel import TIME_COLUMNS, CauseLine, KernelNews, cause_line, time_cells
from lanescope.views.diff.labels import Labels
from lanescope.views.diff.notes import diff_notes
from lanescope.views.table import Cell, Column, Kind, Row, Table
from lanescope.views.words import place, row_limit

STATUS_WORDS = {Status.PASSED: "Passed", Status.FAILED: "Failed", Status.UNJUDGED: "Cannot judge"}
_MOST_FUNCTIONS, _MOST_SHAPES, _MOST_NEWS, _MOST_METRICS, _MOST_REASONS = 20, 3, 5, 6, 10
# Looking for news means judging a kernel twice, so only this many are searched. What moved comes first.
_MOST_SEARCHED = 200
_BUDGET = "compute", "communication", "transfer", "idle"


@dataclass(frozen=True)
class Headline:
    label: str  # "Step" or "Kernel time"
    before: str
    after: str
    aside: str  # what the verdict is on, if not on those two numbers
    word: str  # "slower", "faster", "same" or "unknown"
    verdict: str  # "1.36× faster"
    detail: str  # the change and the spread, or why there is none
    text: str  # all of it, as a sentence


@dataclass(frozen=True)
class GateLines:
    status: Status
    word: str
    expression: str
    reasons: Sequence[str]
    remainder: str


class DiffView:
    def __init__(
        self, diff: Diff, outcomes: Sequence[Outcome] = (), detail: bool = False, top: int | None = None
    ) -> None:
        """`detail` lists every metric, where the default is those that moved most."""
        self.diff, self.outcomes, self.detail, self._top = diff, outcomes, detail, top
        self.labels = Labels(diff)

    @cached_property
    def headlines(self) -> list[Headline]:
        """The step comes first, since it is what the user waits for."""
        diff, step = self.diff, self.diff.steps.time
        total = self._headline("Kernel time", diff.total, diff.like_for_like)
        has_steps = diff.is_whole and step.before is not None and step.after is not None
        return [self._headline("Step", step), total] if has_steps else [total]

    @property
    def verdict(self) -> str:
        """In one word: the step's if that moved, and else the kernels'."""
        found = [each.word for each in self.headlines]
        return min(found, key=lambda word: (word == "unknown", word == "same"))

    @property
    def budget(self) -> str:
        """Where the step's time went, if it moved."""
        steps = self.diff.steps
        if not (self.diff.is_whole and steps.programs and steps.time.moved):
            return ""
        times = {
            part: [getattr(each.traced_step, f"{part}_ns") for each in steps.programs] for part in _BUDGET
        }
        least = 0.01 * max(steps.time.before or 0, steps.time.after or 0)
        parts = (
            f"{part} {short(a, 'ns')} → {short(b, 'ns')}"
            for part, (a, b) in times.items()
            if max(a, b) > least
        )
        return f"In a step: {', '.join(parts)}."

    @cached_property
    def causes(self) -> list[CauseLine]:
        """Those in the program. They explain a step that moved."""
        steps, lines = self.diff.steps, []
        for each in steps.causes if self.budget else ():
            old, new = each.before, each.after
            where = f"At {place(new.place.file, new.place.line)}: " if new and new.place else ""
            speedups = old.speedup if old else None, new.speedup if new else None
            lines.append(
                cause_line(each.cause, each.fate, speedups, steps.time, where + new.evidence if new else "")
            )
        return lines

    @cached_property
    def tally(self) -> str:
        functions, kernels = self.diff.functions, self.diff.kernels
        by_shape = f" By shape: {_counts(kernels)}." if len(kernels) > len(functions) else ""
        return f"Kernels: {_counts(functions)}.{by_shape}"

    @property
    def changed(self) -> list[KernelDiff]:
        """The functions that did not stay the same, in themselves or in a shape."""
        return [
            function
            for function in self.diff.functions
            if any(cells.verdict_word(each) != "same" for each in (function, *function.parts))
        ]

    @cached_property
    def table(self) -> Table:
        """Functions, each with the shapes that changed beneath it."""
        shown = self.diff.functions[: row_limit(self._top, _MOST_FUNCTIONS)]
        rows = []
        for function in shown:
            rows.append(Row([Cell(function.name), *time_cells(function)]))
            every = self.detail or self._top == 0
            changed = filter(_has_changed, function.parts if function.paired else ())
            parts = function.parts if every else islice(changed, _MOST_SHAPES)
            rows += [Row([Cell(self.labels.shape(part)), *time_cells(part)], depth=1) for part in parts]
        more = len(self.diff.functions) - len(shown)
        columns = Column("kernel", "kernel", Kind.NAME), *TIME_COLUMNS
        return Table(columns, rows, f"… and {more:,} more." if more else "")

    @cached_property
    def _news(self) -> list[KernelNews]:
        """One more than is shown, if there are more."""
        kernels = self.diff.kernels[: None if self._top == 0 else _MOST_SEARCHED]
        found = (news for news in map(KernelNews, kernels) if self.detail or news.is_news)
        limit = row_limit(self._top, _MOST_NEWS)
        return list(islice(found, limit and limit + 1))

    @property
    def news(self) -> list[KernelNews]:
        return self._news[: row_limit(self._top, _MOST_NEWS)]

    @property
    def has_more_news(self) -> bool:
        return len(self._news) > len(self.news)

    def metrics(self, news: KernelNews) -> Table:
        return news.metrics(self.detail, row_limit(self._top, _MOST_METRICS))

    @property
    def gates(self) -> list[GateLines]:
        return gate_lines(self.outcomes, self._top)

    @cached_property
    def notes(self) -> list[str]:
        return diff_notes(self.diff)

    def _headline(self, label: str, change: Change, like_for_like: Change | None = None) -> Headline:
        before, after = (cell.text for cell in cells.side_cells(change))
        judged = like_for_like or change
        bases = {Basis.RUNS: f", measured over {sum(self.diff.runs)} runs", Basis.TOO_FEW: ", assumed"}
        spread = cells.spread_cell(judged).text.removesuffix(cells.TOO_FEW) + bases.get(judged.basis, "")
        detail = judged.reason or f"{cells.percent_words(judged)}; spread {spread}"
        aside = "Launch for launch" if like_for_like else ""
        lead = f"{label} {before} → {after}" + (aside and f", in other numbers of launches. {aside}")
        verdict = cells.speed_words(judged)
        word = cells.time_word(judged)
        return Headline(label, before, after, aside, word, verdict, detail, f"{lead}: {verdict} ({detail}).")


def gate_lines(outcomes: Sequence[Outcome], top: int | None = None) -> list[GateLines]:
    lines = []
    for each in outcomes:
        listed = each.reasons[: row_limit(top, _MOST_REASONS)]
        more = len(each.reasons) - len(listed)
        remainder = f"… and {more:,} more." if more else ""
        lines.append(GateLines(each.status, STATUS_WORDS[each.status], each.expression, listed, remainder))
    return lines


def _has_changed(kernel: KernelDiff) -> bool:
    return not kernel.paired or kernel.headline.moved or kernel.launches.moved


def _counts(kernels: Sequence[KernelDiff]) -> str:
    counts = Counter(map(cells.verdict_word, kernels))
    order = "slower", "faster", "added", "removed", "same", "unknown"
    return ", ".join(f"{counts[word]:,} {word}" for word in order if counts[word]) or "none"
