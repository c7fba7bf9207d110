"""Holds a default profile's passive counts against an exact profile of the same program.

Make the exact one with `lanescope run --replay application` or `step`, and the metrics named below.
Shares are of the GPU time of the kernels that last 10 µs or more. Needs no GPU.
"""

import argparse
from dataclasses import dataclass
from math import hypot
from pathlib import Path

from lanescope import store
from lanescope.analysis.kernel.results import KernelResults
from lanescope.analysis.summary import Summary
from lanescope.metrics.derivation import SAMPLED
from lanescope.model.identity import name_and_shape
from lanescope.model.metric import Origin
from lanescope.model.profile import Profile

# By row of the table: the metrics whose sum it is.
COMPARED = {
    "instructions": ["inst.executed"],
    "DRAM bytes": ["dram.bytes_read", "dram.bytes_written"],
    "  read": ["dram.bytes_read"],
    "  written": ["dram.bytes_written"],
    "occupancy": ["occupancy.achieved"],
    "tensor use": ["pipe.tensor"],
}
METRICS = list(dict.fromkeys(name for names in COMPARED.values() for name in names))
NEAR = 0.05
# A percentage is also near within this many points, since most kernels use no tensor units at all.
NEAR_POINTS = 0.5
# Where the counted launches' durations differ from the others' by more, they did other work.
ALIKE_SHARE, ALIKE_NS = 0.12, 2500


@dataclass
class Pair:
    name: str
    time_ns: float
    passive: float
    error: float
    exact: float
    near: bool


def total(entry: KernelResults, names: list[str]) -> float | None:
    values = [entry.values[name].value if name in entry.values else None for name in names]
    return None if None in values else sum(values)


def counted_kernels(profile: Profile) -> dict:
    """By name and shape: the kernel, and the mean duration of the launches that were counted."""
    counted = next(metric for name, metric in profile.metrics.items() if not name.startswith(SAMPLED))
    kernels, durations = profile.kernels_of(counted), profile.launches.duration_ns[counted.rows]
    return {
        name_and_shape(entry.kernel): (entry, durations[kernels == entry.index].mean())
        for entry in Summary(profile).kernels
        if entry.index in kernels
    }


def pairs(kernels: list[KernelResults], exact: dict, names: list[str]) -> list[Pair]:
    found = []
    for entry in kernels:
        other, counted_ns = exact.get(name_and_shape(entry.kernel), (None, None))
        estimate, truth = total(entry, names), other and total(other, names)
        if estimate is None or truth is None:
            continue
        if abs(counted_ns - entry.timing.mean_ns) > ALIKE_SHARE * entry.timing.mean_ns + ALIKE_NS:
            continue
        own, theirs = entry.values[names[0]], other.values[names[0]]
        if own.origin is Origin.ESTIMATED and theirs.origin is not Origin.ESTIMATED:
            error = hypot(*(entry.values[name].error or 0 for name in names))
            near = abs(estimate - truth) <= max(NEAR * truth, NEAR_POINTS if own.unit == "%" else 0)
            found.append(Pair(entry.kernel.name, entry.timing.total_ns, estimate, error, truth, near))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Metrics: {','.join(METRICS)}")
    parser.add_argument("default", type=Path)
    parser.add_argument("exact", type=Path)
    parser.add_argument("--shortest", type=float, default=10, help="in µs")
    parser.add_argument(
        "--misses", type=int, default=0, help="list this many of the longest that are not near"
    )
    options = parser.parse_args()
    kernels = Summary(store.read(options.default)).kernels
    kernels = [entry for entry in kernels if (entry.timing.mean_ns or 0) >= 1000 * options.shortest]
    exact = counted_kernels(store.read(options.exact))
    whole_ns = sum(entry.timing.total_ns for entry in kernels)

    covered_ns = sum(entry.timing.total_ns for entry in kernels if total(entry, METRICS) is not None)
    print(f"{len(kernels)} kernels; {covered_ns / whole_ns:.1%} of their time has all the metrics")
    print(f"{'':14}{'compared':>10}{'within 5 %':>12}{'kernels within 1 error':>24}{'2':>6}{'3':>6}")
    for label, names in COMPARED.items():
        found = pairs(kernels, exact, names)
        if not (compared_ns := sum(pair.time_ns for pair in found)):
            print(f"{label:14}{0:>10.1%}")
            continue
        near_ns = sum(pair.time_ns for pair in found if pair.near)
        one, two, three = (
            sum(abs(pair.passive - pair.exact) <= errors * pair.error for pair in found) / len(found)
            for errors in (1, 2, 3)
        )
        shares = f"{compared_ns / whole_ns:>10.1%}{near_ns / compared_ns:>12.1%}"
        print(f"{label:14}{shares}{one:>24.0%}{two:>6.0%}{three:>6.0%}")
        for pair in [pair for pair in found if not pair.near][: options.misses]:
            figures = f"{pair.passive:.4g} ± {pair.error:.2g}, exactly {pair.exact:.4g}"
            print(f"    {pair.time_ns / whole_ns:6.1%}  {figures}  {pair.name[:60]}")


if __name__ == "__main__":
    main()
