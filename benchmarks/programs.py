"""Score the diagnosis of whole programs against planted faults, and print the tables of docs/program.md.

It reads the recordings that the tests use. To renew them, see keep_program_recordings.py.
"""

import ast
import csv
import json
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from lanescope.analysis.summary import Summary
from lanescope.api.loading import load
from lanescope.views.program import ProgramFix, ProgramView, program_view

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples/programs"
RECORDINGS = ROOT / "tests/analysis/program/recordings.tar.xz"
SOURCES = {"lsp": "`lanescope run`", "json": "torch.profiler traces"}  # by their files' endings
PLAIN_TIMES = {"lsp": "plain", "json": "time"}  # each from the machine that made the recording
CLOSE_GAIN, CLOSE_STEP = 1.5, 0.1


@dataclass(frozen=True)
class Score:
    program: str
    cause: str  # empty for a program that has nothing to gain
    first: str  # the first finding's cause, if there is one
    placed: bool  # the first finding names the cause and its line
    predicted: float | None  # for the planted cause, wherever it stands
    measured: float | None
    left: float | None  # what the cause still promises after the fix: 1 if nothing, None if not recorded
    step_error: float  # of the reported step time, as a fraction of a plain run's

    @property
    def named(self) -> bool:
        return self.first == self.cause

    @property
    def close(self) -> bool:
        ratio = (self.predicted or 0) / (self.measured or 1)
        return 1 / CLOSE_GAIN <= ratio <= CLOSE_GAIN


def view_of(path: Path) -> ProgramView | None:
    return program_view(Summary(load(path))) if path.exists() else None


def is_at(fix: ProgramFix, program: str, lines: str) -> bool:
    """A trace gives only the line where a function begins, and that function must hold the fault."""
    wanted = set()
    for span in lines.split():
        first, _, last = span.partition("-")
        wanted.update(range(int(first), int(last or first) + 1))
    if Path(fix.file or "").stem != program:
        return False
    if fix.place.endswith(")"):
        for node in ast.walk(ast.parse((EXAMPLES / f"{program}.py").read_text())):
            if isinstance(node, ast.FunctionDef) and node.lineno - len(node.decorator_list) == fix.line:
                return any(node.lineno <= line <= node.end_lineno for line in wanted)
    return fix.line in wanted


def scores(folder: Path, ending: str) -> list[Score]:
    """Of the programs that were recorded in that way."""

    def plain_ns(name: str) -> float:
        return 1e9 * json.loads((folder / f"{name}.{PLAIN_TIMES[ending]}").read_text())["step_s"]

    def gain(view: ProgramView, cause: str) -> float | None:
        return next((fix.speedup for fix in view.fixes if fix.cause == cause), None)

    found = []
    for row in csv.DictReader((EXAMPLES / "manifest.csv").read_text().splitlines()):
        program, cause = row["program"], row["cause"]
        slow, fixed = (view_of(folder / f"{program}.{form}.{ending}") for form in ("slow", "fixed"))
        if slow is None:
            continue
        first = slow.fixes[0] if slow.fixes else None
        found.append(
            Score(
                program,
                cause,
                first.cause if first else "",
                bool(first and first.cause == cause and is_at(first, program, row["lines"])),
                gain(slow, cause),
                plain_ns(f"{program}.slow") / plain_ns(f"{program}.fixed") if cause else None,
                fixed and (gain(fixed, cause) or 1),
                slow.step_ns
                * (1 if ending == "json" else int(row["steps"] or 1))
                / plain_ns(f"{program}.slow")
                - 1,
            )
        )
    return found


def totals(found: list[Score]) -> dict[str, tuple[int, int]]:
    faulty, tuned = [each for each in found if each.cause], [each for each in found if not each.cause]
    checks = {
        "cause first": [each.named for each in faulty],
        "line": [each.placed for each in faulty],
        "gain within 1.5×": [each.close for each in faulty],
        "gone after the fix": [each.left == 1 for each in faulty if each.left],
        "well-tuned, no finding": [each.named for each in tuned],
        "step time within 10%": [abs(each.step_error) <= CLOSE_STEP for each in found],
    }
    return {name: (sum(passed), len(passed)) for name, passed in checks.items()}


def table(found: list[Score]) -> str:
    """Misses are bold."""

    def marked(text: str, good: bool) -> str:
        return text if good else f"**{text}**"

    def times(gain: float | None) -> str:
        return "none" if gain is None else f"{gain:.{1 if gain >= 2 else 2}f}×"

    rows = [["program", "first finding", "line", "predicted", "measured", "after the fix", "step time"]]
    rows.append(["---"] * len(rows[0]))
    for each in found:
        fault = [
            marked("yes" if each.placed else "no", each.placed),
            marked(times(each.predicted), each.close),
            times(each.measured),
            {None: "", 1: "gone"}.get(each.left, marked(times(each.left), good=False)),
        ]
        step = marked(f"{each.step_error:+.0%}", abs(each.step_error) <= CLOSE_STEP)
        first = marked(each.first or "none", each.named)
        rows.append([f"`{each.program}`", first, *(fault if each.cause else [""] * 4), step])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def summary(by_source: dict[str, list[Score]]) -> str:
    columns = {SOURCES[ending]: totals(found) for ending, found in by_source.items() if found}
    rows = [["", *columns], ["---"] * (len(columns) + 1)]
    for check in totals([]):
        rows.append([check, *("{} of {}".format(*each[check]) for each in columns.values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(RECORDINGS) as archive:
        archive.extractall(folder, filter="data")
        by_source = {ending: scores(Path(folder), ending) for ending in SOURCES}
    print(summary(by_source))
    for ending, found in by_source.items():
        if found:
            print(f"\nFrom {SOURCES[ending]}:\n\n{table(found)}")


if __name__ == "__main__":
    main()
