"""Score the diagnosis that remains without counters, and print the table of docs/no-counters.md.

It takes the recordings of programs.py and findings.py, and strips them of all that needs the counters.
"""

import csv
import shutil
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

import findings
import numpy as np
import programs

from lanescope import store
from lanescope.analysis.summary import Summary
from lanescope.collect.nvidia.explanations import NOT_PERMITTED
from lanescope.model.code import InstructionCounts, Samples
from lanescope.model.profile import Profile
from lanescope.model.reasons import Reason, Why
from lanescope.model.tables import Activity

FROM_SHAPES = "launch-overhead", "partial-warps", "small-grid", "tail-wave"
FROM_CODE = "local-memory", "double-precision", "low-occupancy"
# The counter that each kind of roof is held against. Those of briefer kernels are too rough.
COUNTERS, SHORTEST_NS = {"dram": "dram.utilization", "tensor": "pipe.tensor"}, 20_000


def stripped(profile: Profile) -> Profile:
    """As a run that may not read the counters leaves it."""
    profile.metrics, profile.activity = {}, Activity()
    profile.samples, profile.instruction_counts = Samples(), InstructionCounts()
    refused = Reason(Why.COUNTERS_FAILED, "Counters could not be collected: see the notes.")
    profile.kernels = [replace(kernel, unmeasured=refused, attributes={}) for kernel in profile.kernels]
    profile.notes = [f"Counters could not be collected. {NOT_PERMITTED}"]
    return profile


def strip_folder(recorded: Path, folder: Path) -> None:
    for path in recorded.glob("*.lsp"):
        store.write(stripped(store.read(path)), folder / path.name)
    for path in recorded.glob("*.plain"):
        shutil.copy(path, folder)


def program_totals(folder: Path) -> dict[str, tuple[int, int]]:
    totals = programs.totals(programs.scores(folder, "lsp"))
    checks = "cause first", "line", "gain within 1.5×", "well-tuned, no finding"
    return {f"programs: {check}": totals[check] for check in checks}


def kernel_totals() -> dict[str, tuple[int, int]]:
    profiles = [stripped(findings.recording(name)) for name in findings.RECORDED]
    scores = findings.scores(profiles)
    fixed = {row["fixed"] for row in csv.DictReader(findings.MANIFEST.read_text().splitlines())}
    cured = [
        entry
        for profile in profiles
        for entry in Summary(profile).kernels
        if entry.name.partition("(")[0].split()[-1] in fixed
    ]
    others = [each for each in scores if each.cause not in FROM_SHAPES + FROM_CODE]
    checks = {
        "cause first, of those in the launch shape": [s.named for s in scores if s.cause in FROM_SHAPES],
        "cause first, of spills, FP64 and occupancy": [s.named for s in scores if s.cause in FROM_CODE],
        "cause first, of the others": [each.named for each in others],
        "no wrong cause first": [each.named or each.first == "none" for each in scores],
        "gain within 2×, where the cause was first": [each.close for each in scores if each.named],
        "no finding after the fix": [not entry.diagnosis.findings for entry in cured],
    }
    return {f"kernels: {name}": (sum(passed), len(passed)) for name, passed in checks.items()}


def roof_errors(recorded: Path, folder: Path) -> dict[str, list[float]]:
    """In points of per cent, against the sampled counters of the same kernels."""
    errors: dict[str, list[float]] = {kind: [] for kind in COUNTERS}
    for path in sorted(folder.glob("*.lsp")):
        counted = Summary(store.read(recorded / path.name)).by_index
        for entry in Summary(store.read(path)).kernels:
            roof = entry.implied_roof
            kind = roof and roof.peak.key.partition("_")[0]
            if kind in COUNTERS and entry.timing.mean_ns >= SHORTEST_NS:
                percent = counted[entry.index].case.get(COUNTERS[kind])
                errors[kind] += [] if percent is None else [100 * roof.share - percent]
    return errors


def table(totals: dict[str, tuple[int, int]], errors: dict[str, list[float]]) -> str:
    rows = [["check", "without counters"], ["---", "---"]]
    rows += [[check, "{} of {}".format(*counts)] for check, counts in totals.items()]
    for kind, own in errors.items():
        low, middle, high = np.percentile(own, [5, 50, 95])
        spread = f"median {middle:+.0f} points; 90 % of {len(own)} kernels from {low:+.0f} to {high:+.0f}"
        rows.append([f"share of the peak, less the sampled `{COUNTERS[kind]}`", spread])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as recorded, tempfile.TemporaryDirectory() as folder:
        with tarfile.open(programs.RECORDINGS) as archive:
            archive.extractall(recorded, filter="data")
        strip_folder(Path(recorded), Path(folder))
        totals = program_totals(Path(folder)) | kernel_totals()
        print(table(totals, roof_errors(Path(recorded), Path(folder))))


if __name__ == "__main__":
    main()
