"""Record the ladders and the badly tuned Triton kernels with default flags, and score the first findings.

usage: python benchmarks/ladders.py [FOLDER]

It records the profiles that FOLDER lacks, which needs an NVIDIA GPU, nvcc, PyTorch and Triton. Without
FOLDER it scores the recordings that the tests use. The exit status is 1 if a target is missed.
"""

import argparse
import csv
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from turns import Job, take_turns

from lanescope.analysis.finding import Finding
from lanescope.analysis.kernel.results import KernelResults
from lanescope.analysis.summary import Summary
from lanescope.api.loading import load

EXAMPLES = Path(__file__).parent.parent / "examples"
RECORDINGS = EXAMPLES.parent / "tests/examples/ladders.tar.xz"
Launch = tuple[str, ...]  # a Triton example, and any arguments that replace its own
# A rung that gains less is no fix that a finding should name.
LEAST_STEP = 1.1
# The same build differs by about this much from run to run.
LEAST_FASTER = 1.03


@dataclass(frozen=True)
class Score:
    example: str
    said: str  # the first finding's cause, or the arguments that it names
    named: bool
    estimated: float
    measured: float

    @property
    def close(self) -> bool:
        return self.named and 0.5 <= self.estimated / self.measured <= 2


summary_of = cache(lambda path: Summary(load(path)))


def path_of(folder: Path, launch: Launch) -> Path:
    return folder / f"{','.join(launch)}.lsp"


def record_triton(folder: Path, launches: Iterable[Launch]) -> None:
    paths = {path_of(folder, launch): launch for launch in launches if not path_of(folder, launch).exists()}
    jobs = [
        Job([EXAMPLES / "triton/run.py", *launch], path.with_suffix(".log"), ["-o", path])
        for path, launch in paths.items()
    ]
    for path, turn in zip(paths, take_turns(jobs), strict=True):
        if turn.status:
            path.unlink(missing_ok=True)
            print(f"{path.stem} failed or got wrong results. See its log.", file=sys.stderr)


def record_cuda(folder: Path) -> None:
    if not (path := folder / "ladders.lsp").exists():
        subprocess.run(["make", "-j", "-C", EXAMPLES, "build/ladders"], check=True)
        # A program that gets wrong results fails, and leaves no profile under this name.
        draft, program = path.with_suffix(".draft.lsp"), (EXAMPLES / "build/ladders", "20")
        subprocess.run(
            [sys.executable, "-m", "lanescope", "run", "-f", "-o", draft, "--", *program], check=True
        )
        draft.rename(path)


def record(folder: Path) -> None:
    record_cuda(folder)
    rungs = [
        (row[key],) for row in rows("ladders.csv") if row["ladder"] == "attention" for key in ("rung", "next")
    ]
    mistuned = [row["example"] for row in rows("triton/mistuned.csv")]
    record_triton(folder, [*rungs, *((example,) for example in mistuned)])
    record_triton(folder, [(example, *advised(in_triton(folder, example))) for example in mistuned])


def in_triton(folder: Path, *launch: str) -> KernelResults:
    return next(entry for entry in summary_of(path_of(folder, launch)).kernels if entry.kernel.triton)


def in_cuda(folder: Path, rung: str) -> KernelResults:
    """The tests' recordings hold the ladders in two profiles."""
    entries = (entry for path in sorted(folder.glob("*ladders.lsp")) for entry in summary_of(path).kernels)
    return next(entry for entry in entries if entry.name.partition("(")[0] == rung)


def advised(entry: KernelResults) -> list[str]:
    first = first_finding(entry)
    return re.findall(r"\w+=\d+", first.advice) if first.cause.startswith("triton-") else []


def first_finding(entry: KernelResults) -> Finding:
    """Only Triton's ladder takes to the tensor units. The others keep to the ordinary pipes."""
    found = next(iter(entry.diagnosis.findings), Finding("none", 1, "", ""))
    return found.instead or found if found.cause == "tensor-units-idle" and not entry.kernel.triton else found


def rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((EXAMPLES / name).read_text().splitlines()))


def steps(folder: Path) -> Iterator[Score]:
    for row in rows("ladders.csv"):
        kernel = in_triton if row["ladder"] == "attention" else in_cuda
        slow, fixed = kernel(folder, row["rung"]), kernel(folder, row["next"])
        first, gain = first_finding(slow), slow.timing.mean_ns / fixed.timing.mean_ns
        yield Score(row["rung"], first.cause, first.cause in row["causes"].split(), first.speedup, gain)


def tunings(folder: Path) -> Iterator[Score]:
    """The advice is followed to the letter."""
    for row in rows("triton/mistuned.csv"):
        first = first_finding(slow := in_triton(folder, row["example"]))
        changes = advised(slow)
        named = any(each.partition("=")[0] in row["arguments"].split() for each in changes)
        gain = slow.timing.mean_ns / in_triton(folder, row["example"], *changes).timing.mean_ns
        yield Score(row["example"], ", ".join(changes) or first.cause, named, first.speedup, gain)


def totals(stepped: list[Score], tuned: list[Score]) -> dict[str, tuple[int, int, float]]:
    """How many of how many, and the share that is the target."""
    gaining = [each for each in stepped if each.measured >= LEAST_STEP]
    faster = sum(each.named and each.measured >= LEAST_FASTER for each in tuned)
    return {
        "the first finding names the next rung": (sum(each.named for each in gaining), len(gaining), 0.85),
        "and is within 2× of its gain": (sum(each.close for each in gaining), len(gaining), 0.8),
        "the advice names the argument, and its value is faster": (faster, len(tuned), 7 / 8),
    }


def table(found: list[Score]) -> str:
    """Misses are bold."""
    rows = ["| example | first finding | estimated | measured |", "| --- | --- | --- | --- |"]
    for each in found:
        said = each.said if each.named else f"**{each.said}**"
        estimated = f"{each.estimated:.2f}×" if each.close else f"**{each.estimated:.2f}×**"
        rows.append(f"| `{each.example}` | {said} | {estimated} | {each.measured:.2f}× |")
    return "\n".join(rows)


def score(folder: Path) -> bool:
    stepped, tuned = list(steps(folder)), list(tunings(folder))
    print(table(stepped), table(tuned), sep="\n\n", end="\n\n")
    found = totals(stepped, tuned)
    for what, (met, of, target) in found.items():
        print(f"{what}: {met} of {of} (the target is {target:.0%})")
    return all(of and met >= target * of for met, of, target in found.values())


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    if folder := parser.parse_args().folder:
        folder.mkdir(parents=True, exist_ok=True)
        record(folder)
        return score(folder)
    with tempfile.TemporaryDirectory() as unpacked, tarfile.open(RECORDINGS) as archive:
        archive.extractall(unpacked, filter="data")
        return score(Path(unpacked))


if __name__ == "__main__":
    sys.exit(not main())
