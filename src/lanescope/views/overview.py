"""What the overview of a profile says."""

import shlex
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from lanescope.analysis.granularity import By
from lanescope.analysis.groups import Group, groups
from lanescope.analysis.summary import Summary
from lanescope.metrics.derivation import SAMPLED
from lanescope.model.units import short
from lanescope.views import activity, words
from lanescope.views.advice import Advice
from lanescope.views.groups import (
    MOST_GROUPS,
    MOST_SHAPE_ROWS,
    MOST_SHAPES,
    GroupTable,
    metric_columns,
    metric_matrix,
)
from lanescope.views.program import ProgramView, program_view
from lanescope.views.table import Cell, Column, Table
from lanescope.views.triton import sweep_tables

_FEWEST_GROUPS = 3
_PROPERTIES = "device__attribute_", "launch__"
_NO_CALLERS = (
    "The profile does not say which {} launched each kernel. `lanescope run` records that for PyTorch, "
    "as does torch.profiler with its CPU activity and with_stack."
)
_SOME_CALLERS = (
    "The {} is known for {:.0%} of the launches. The others are divided as their kernel's known ones are."
)


@dataclass(frozen=True)
class Totals:
    """Of the chosen kernels. None is unknown."""

    functions: int
    kernels: int
    launches: int
    time_ns: float | None
    counted_kernels: int  # with counters, and no reason given for lacking them
    counted_ns: float

    @property
    def counted_percent(self) -> float | None:
        return words.share_cell(self.counted_ns, self.time_ns).value


class Overview:
    """Each part is computed when a renderer first asks for it."""

    def __init__(self, summary: Summary, by: By = By.FUNCTION) -> None:
        self.summary, self.by = summary, by
        self._profile = summary.profile

    @property
    def command(self) -> str:
        """Empty for an imported profile."""
        return shlex.join(self._words)

    @property
    def title(self) -> str:
        """It leaves out the folders of absolute paths, which say little and take most of a line."""
        brief = (PurePosixPath(word).name or word if word.startswith("/") else word for word in self._words)
        return shlex.join(brief) or str(self._profile.info.get("source", ""))

    @property
    def _words(self) -> list[str]:
        command = self._profile.info.get("command")
        return list(map(str, command)) if isinstance(command, list) else []

    @property
    def devices(self) -> list[str]:
        """Those that ran a kernel. A trace may also list the machine's idle ones."""
        used = {entry.device for entry in self.summary.kernels} or self.summary.devices
        devices = (self.summary.devices[index] for index in sorted(used))
        models = Counter(each.name or each.arch or each.vendor for each in devices)
        return [f"{count} × {name}" if count > 1 else name for name, count in models.items()]

    @cached_property
    def totals(self) -> Totals:
        kernels = self.summary.kernels
        times = [entry.timing.total_ns for entry in kernels if entry.timing.total_ns is not None]
        counted = [entry for entry in kernels if entry.measured_launches and not entry.kernel.unmeasured]
        return Totals(
            len({entry.name for entry in kernels}),
            len(kernels),
            sum(entry.timing.count for entry in kernels),
            sum(times) if times else None,
            len(counted),
            sum(entry.timing.total_ns or 0 for entry in counted),
        )

    @property
    def headline(self) -> str:
        totals = self.totals
        launches = words.plural(totals.launches, "launch", "launches")
        kernels = words.plural(totals.kernels, "kernel")
        if totals.functions < totals.kernels:
            kernels += f" ({words.plural(totals.functions, 'function')})"
        if (gpus := len({entry.device for entry in self.summary.kernels})) > 1:
            kernels += f" on {gpus:,} GPUs"
        if totals.time_ns is None:
            return f"{launches} of {kernels}" + ", with no times recorded" * bool(totals.kernels)
        return f"{launches} of {kernels} took {short(totals.time_ns, 'ns')}"

    @property
    def figures(self) -> list[tuple[Column, Cell]]:
        """The totals, for a format that shows them as tiles."""
        totals, saved = self.totals, self.advice.saved_ns
        counted = words.share_cell(totals.counted_ns, totals.time_ns)
        return [
            (Column("time", "Kernel time"), words.time_cell(totals.time_ns)),
            (Column("launches", "Launches"), words.count_cell(totals.launches)),
            (Column("functions", "Functions"), words.count_cell(totals.functions)),
            (
                Column("kernels", "Kernels", meaning="One for each build, shape and GPU."),
                words.count_cell(totals.kernels),
            ),
            (Column("counted", "With counters", meaning="Of the kernel time."), counted),
            (
                Column("saved", "Could be saved", meaning="Of the kernel time, by each function's best fix."),
                words.time_cell(None if totals.time_ns is None else saved),
            ),
        ]

    @cached_property
    def groups(self) -> list[Group]:
        return self.functions if self.by is By.FUNCTION else groups(self.summary, self.by)

    @cached_property
    def functions(self) -> list[Group]:
        return groups(self.summary, By.FUNCTION)

    def table(
        self, limit: int | None, shapes: int | None = 0, spare: int | None = None, judged: int | None = None
    ) -> Table:
        """See `GroupTable.table`."""
        return GroupTable(self.summary, self.by, self.groups).table(limit, shapes, spare, judged)

    def usual_table(self, top: int | None, rows: int = MOST_GROUPS + MOST_SHAPE_ROWS) -> Table:
        """`top` is as `--top` gives it. Without one, groups and their shapes share these many rows."""
        if top is not None:
            return self.table(top or None, MOST_SHAPES if top else None)
        with_shapes = sum(len(group.shapes) > 1 for group in self.groups[:MOST_GROUPS]) * (
            self.by is By.FUNCTION
        )
        for_shapes = min(rows // 4, MOST_SHAPES) if with_shapes else 0
        limit = min(max(rows - for_shapes, _FEWEST_GROUPS), MOST_GROUPS, len(self.groups))
        spare = min(max(rows - limit, 0), MOST_SHAPE_ROWS)
        return self.table(limit, max(spare // max(with_shapes, 1), MOST_SHAPES), spare)

    def sweeps(self, top: int | None) -> list[tuple[str, Table]]:
        """Of the longest Triton kernels that were tried with several arguments, each with its heading."""
        return sweep_tables(self.summary, top)

    @property
    def named_metrics(self) -> list[str]:
        """Those that the user asked for or defined."""
        wanted = {*self.summary.named, *self.summary.defined}
        return [metric.name for metric in self.summary.metrics if metric.name in wanted]

    @property
    def metric_problems(self) -> list[str]:
        """Why a metric that the user asked for has no value at all."""
        wanted = set(self.named_metrics)
        empty = (each for each in self.summary.metrics if each.name in wanted and not len(each.rows))
        return [f"{each.name}: {next(iter(each.missing.values()))}" for each in empty if each.missing]

    def metric_matrix(self, table: Table, limit: int | None) -> Table:
        """The exact values behind a table's rows, where the user named metrics or none is a usual one."""
        only_samples = all(name.startswith(SAMPLED) for name in self.summary.profile.metrics)
        if not (names := self.named_metrics) and not only_samples and not metric_columns(self.summary):
            # Imported files hold properties of the device and the launch by the hundred. They come last.
            every = sorted(self.summary.shown_means, key=lambda name: name.startswith(_PROPERTIES))
            return metric_matrix(self.summary, table, every[:limit], len(every))
        return metric_matrix(self.summary, table, names, len(names))

    @cached_property
    def program(self) -> ProgramView | None:
        return program_view(self.summary)

    @cached_property
    def advice(self) -> Advice:
        return Advice(self.summary, self.functions, self.program)

    @cached_property
    def notes(self) -> list[str]:
        notes = list(self._profile.notes)
        if (
            self.by not in (By.FUNCTION, By.SHAPE)
            and (known := self.summary.callers(self.by).share_known) < 0.995
        ):
            notes.append(_SOME_CALLERS.format(self.by, known) if known else _NO_CALLERS.format(self.by))
        return notes

    def ranges(self, limit: int | None) -> Table:
        return activity.range_table(self.summary.ranges, limit)

    def calls(self, limit: int | None) -> Table:
        return activity.call_table(self.summary.calls, limit)

    def transfers(self, limit: int | None) -> Table:
        return activity.transfer_table(self.summary.transfers, limit)
