"""What a kernel's page says."""

from collections.abc import Sequence
from functools import cached_property

from lanescope.analysis.kernel.results import KernelResults
from lanescope.analysis.kernel.sections import Section
from lanescope.analysis.kernel.uncounted import roof_words
from lanescope.analysis.summary import Summary
from lanescope.metrics.derivation import SAMPLED
from lanescope.model.metric import Origin
from lanescope.views import words
from lanescope.views.findings import Fix, kernel_fix, lack_sentences
from lanescope.views.shapes import build_id
from lanescope.views.table import DISTURBED, ESTIMATED, SUSPECT, Cell, Column, Kind, Row, Table
from lanescope.views.triton import argument_words, sweep_table

_MOST_PAGES, _MOST_COUNTERS = 15, 40


def kernel_pages(summary: Summary, top: int | None) -> tuple[list["KernelPage"], str]:
    """Those of the longest kernels, and words for the rest."""
    shown = summary.kernels[: words.row_limit(top, _MOST_PAGES)]
    # All at once, as each start of the disassembler is slow.
    if sampled := {entry.index for entry in shown} & set(summary.profile.samples.kernel.tolist()):
        from lanescope.analysis.kernel.source.profiles import listings

        listings(summary.profile, sampled)
    rest = [entry.timing for entry in summary.kernels[len(shown) :]]
    return list(map(KernelPage, shown)), words.remainder(rest, summary.kernel_ns)


class KernelPage:
    def __init__(self, entry: KernelResults) -> None:
        self.entry, self.name = entry, entry.name

    @property
    def shape(self) -> list[tuple[str, Cell]]:
        """Those of its properties that are known."""
        kernel = self.entry.kernel
        known = {
            "grid": kernel.grid and words.shape_words(kernel.grid),
            "block": kernel.block and words.shape_words(kernel.block),
            "GPU": str(kernel.device),
            "build": build_id(kernel),
            "with": kernel.triton and argument_words(kernel.triton),
        }
        return [(label, Cell(text)) for label, text in known.items() if text]

    @property
    def sweep(self) -> Table:
        """The builds that were tried on its problem."""
        return sweep_table(self.entry.summary.sweeps.get(self.entry.index), self.entry.kernel)

    @property
    def times(self) -> list[tuple[str, Cell]]:
        entry, timing = self.entry, self.entry.timing
        return [
            ("launches", words.launches_cell(timing)),
            ("with counters", words.count_cell(entry.measured_launches)),
            ("total", words.time_cell(timing.total_ns)),
            ("share", words.share_cell(timing.total_ns, entry.summary.kernel_ns)),
            ("mean", words.time_cell(timing.mean_ns, entry.disturbed)),
            ("min", words.time_cell(timing.min_ns)),
            ("max", words.time_cell(timing.max_ns)),
        ]

    @cached_property
    def findings(self) -> list[Fix]:
        return [kernel_fix(self.entry, finding) for finding in self.entry.findings]

    @property
    def limiter(self) -> str:
        """Empty if neither a counter nor its operator's shapes show one."""
        roof = self.entry.implied_roof
        return roof_words(roof) if roof else self.entry.diagnosis.limiter_words

    @property
    def verdict(self) -> str:
        """What is said in place of findings, for a kernel that was judged and has none."""
        if self.findings or not self.limiter:
            return ""
        return self.limiter if self.entry.implied_roof else f"None with a gain worth the work. {self.limiter}"

    @property
    def lacks(self) -> list[str]:
        return list(lack_sentences(self.entry.lacks))

    @cached_property
    def sections(self) -> Sequence[Section]:
        return self.entry.sections

    @property
    def marks(self) -> set[str]:
        """Those that its times and sections need footnotes for."""
        figures = [figure for section in self.sections for figure in section.figures]
        needed = {
            DISTURBED: self.entry.disturbed,
            SUSPECT: any(figure.suspect for figure in figures),
            ESTIMATED: any(figure.origin is Origin.ESTIMATED for figure in figures),
        }
        return {mark for mark, used in needed.items() if used}

    def sites(self, limit: int | None) -> Table:
        sites = self.entry.sites
        columns = [
            Column("site", "Launched from", Kind.NAME),
            Column("launches", "launches"),
            Column("time", "time"),
        ]
        rows = [
            Row([Cell(str(site)), words.count_cell(site.launches), words.time_cell(site.kernel_ns)])
            for site in sites[:limit]
        ]
        return Table(columns, rows, f"… and {len(sites) - len(rows):,} more." * (len(sites) > len(rows)))

    def metrics(self, whole: bool) -> Table:
        """Unless `whole`, those that someone chose. A set's counters are in the sections already."""
        listed = self._chosen_metrics()
        columns = [
            Column("metric", "metric", Kind.TEXT),
            Column("value", "value"),
            Column("unit", "unit", Kind.TEXT),
            Column("origin", "origin", Kind.TEXT),
        ]
        rows = [
            Row(
                [
                    Cell(name),
                    words.value_cell(value, brief=False),
                    Cell(value.unit),
                    Cell(words.origin_words(value)),
                ]
            )
            for name, value in self.entry.metrics.items()
            if whole or name in listed
        ]
        return Table(columns, rows)

    def _chosen_metrics(self) -> set[str]:
        summary, profile = self.entry.summary, self.entry.summary.profile
        if summary.named:
            # A run names the members of its set after the user's own.
            padded = summary.named == profile.requested and profile.info.get("set") in ("basic", "full")
            return {*summary.named[: _MOST_COUNTERS if padded else None], *summary.defined}
        stored = [
            name for name in self.entry.metrics if name in profile.metrics and not name.startswith(SAMPLED)
        ]
        return {
            *([] if profile.info.get("set") or len(stored) > _MOST_COUNTERS else stored),
            *summary.defined,
        }
