"""The roofline section."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lanescope.analysis.kernel.arithmetic import estimated_operations
from lanescope.analysis.kernel.case import Case
from lanescope.analysis.kernel.roofline import Load, Roofline, roofline
from lanescope.analysis.kernel.sections.figures import Figure, Grid, Part, RooflineChart, Row
from lanescope.assembly.code import Kind
from lanescope.model.metric import Origin
from lanescope.model.reasons import Reason, Why
from lanescope.model.units import short

_COLUMNS = "amount", "rate", "peak", "of peak", "flop per byte"
# In a shorter kernel, the cycles include too much of the start and end of counting to give its clock.
_LONG_ENOUGH_NS, _LONG_ENOUGH_ON_NVIDIA_NS = 200_000, 20_000
_CLOCK_ERROR = 0.05
# Of L2's traffic. An L1 that sees less is passed by, as bulk copies do.
_LEAST_THROUGH_L1 = 0.05


def roofline_of(case: Case, duration_ns: float | None) -> Roofline | None:
    found = roofline(case.device, {**case.values, **estimated_operations(case)}, duration_ns)
    return found and _without_strays(found, case)


def roofline_parts(found: Roofline, *remarks: str) -> Iterator[Part]:
    if found.points:
        yield RooflineChart("", found)
    if loads := [*found.done, *found.traffic]:
        notes = [
            f"Peak of {load.label}: {load.peak.source} ({load.peak.origin})." for load in loads if load.peak
        ]
        if lacking := ", ".join(load.label for load in loads if not load.peak):
            notes.append(f"The profile says too little of the GPU to give the peak of {lacking}.")
        yield _grid(found, _COLUMNS, "\n".join(filter(None, [*notes, *remarks])))


def clock_note(case: Case, found: Roofline, clock_hz: float | None) -> str:
    """A pipe's load is a share of the cycles that the kernel had, and a roof is for the highest clock."""
    cycles, duration, highest = case.get("time.cycles"), case.duration_ns, case.limit("clock_hz")
    long_enough = _LONG_ENOUGH_ON_NVIDIA_NS if case.device.vendor == "nvidia" else _LONG_ENOUGH_NS
    about = "about " * (not clock_hz)
    if not clock_hz and cycles and duration and duration >= long_enough:
        clock_hz = 1e9 * cycles / duration
    if not (clock_hz and highest) or clock_hz > (1 + _CLOCK_ERROR) * highest:
        return ""
    megahertz = round(min(clock_hz, highest) / 1e6, -1) if about else clock_hz / 1e6
    clocks = f"It ran at {about}{megahertz:,.0f} MHz, and the highest clock is {highest / 1e6:,.0f} MHz."
    main = next(iter(found.done), None)
    # A calibrated peak had a clock of its own, which is not known.
    derived = main and main.peak and main.peak.origin is Origin.DERIVED
    if not (main and main.percent and derived) or clock_hz > (1 - _CLOCK_ERROR) * highest:
        return clocks
    share = short(min(main.percent * highest / clock_hz, 100), "%")
    return f"{clocks} {main.label} is at about {share} of what its own clock allows."


def write_back_note(case: Case) -> str:
    others = short(case.others_bytes, "byte")
    return f"Of DRAM's bytes, {others} or more are earlier work's, pushed out of L2." * bool(
        case.others_bytes
    )


def untimed_parts(case: Case) -> Iterator[Part]:
    """Amounts and intensities, which do not depend on the duration."""
    found = roofline_of(case, math.inf)
    if found and (found.traffic or found.done):
        yield _grid(found, (_COLUMNS[0], _COLUMNS[-1]))


def _without_strays(found: Roofline, case: Case) -> Roofline:
    """Compilers set constants with a half-precision instruction, which counters take for arithmetic."""
    most = max((load.amount for load in found.work), default=0)

    def is_stray(load: Load) -> bool:
        if load.amount <= most / 100 and (load.percent or 0) <= 1:
            return True
        listing = case.listing() if load.key == "fp16" else None
        return listing is not None and bool(listing.mix) and Kind.FP16 not in listing.mix

    work = tuple(replace(w, amount=0, rate=0) if is_stray(w) else w for w in found.work)
    least = _LEAST_THROUGH_L1 * (case.l2_bytes or 0)
    return replace(
        found, work=work, traffic=tuple(t for t in found.traffic if t.key != "l1" or t.amount >= least)
    )


def _grid(found: Roofline, columns: Sequence[str], note: str = "") -> Grid:
    main = next(iter(found.done), None)
    rows = [
        *(_row(load, None, True) for load in found.done),
        *(_row(load, main, False) for load in found.traffic),
    ]
    kept = [at for at, name in enumerate(_COLUMNS) if name in columns and any(row.cells[at] for row in rows)]
    cut = (replace(row, cells=tuple(row.cells[at] for at in kept)) for row in rows)
    return Grid("", tuple(_COLUMNS[at] for at in kept), tuple(cut), note)


def roofline_verdict(found: Roofline, whole: bool) -> str:
    """`whole` if every load was counted that could be."""
    sentences = []
    if main := next(iter(found.done), None):
        about = "about " * (main.origin is Origin.ESTIMATED)
        share = f", {short(main.percent, '%')} of its roof" if main.peak else ""
        sentences.append(f"{main.label} runs at {about}{short(main.rate, 'flop/s')}{share}.")
    elif found.work:
        counted = "floating-point" if whole else " or ".join(load.label for load in found.work[:3])
        sentences.append(f"It does no {counted} arithmetic.")
    if bound := found.bound:
        least = short(found.floor_ns, "ns")
        nearest = "Nearest roof" if whole else "Nearest of the roofs that were counted"
        sentences.append(f"{nearest}: {bound.label}, at which it would take {least}.")
    return " ".join(sentences)


def _row(load: Load, against: Load | None, is_work: bool) -> Row:
    unit = "flop" if is_work else "byte"
    meaning = (
        f"{load.label} operations, with a multiply-add as two."
        if is_work
        else f"Bytes moved at {load.label}."
    )

    def figure(
        name: str, value: float | None, unit: str, meaning: str, formula: str, origin: Origin
    ) -> Figure:
        reason = Reason(Why.NOT_RECORDED, "the peak is not known") if value is None else None
        label = f"{load.label}: {name}"
        key = f"{load.key}.{name.replace(' ', '_')}"
        of_kernel = name != "peak"
        error = value * load.error / load.amount if of_kernel and value and load.error is not None else None
        return Figure(
            key, label, value, unit, meaning, formula, origin, load.suspect and of_kernel, reason, error
        )

    peak = load.peak
    rough = Origin.ESTIMATED if peak and peak.origin is Origin.ESTIMATED else load.origin
    cells = [
        figure("amount", load.amount, unit, meaning, load.formula, load.origin),
        figure(
            "rate", load.rate, f"{unit}/s", "The amount, per second.", "amount / mean duration", load.origin
        ),
        figure(
            "peak",
            peak.value if peak else None,
            f"{unit}/s",
            "The most that this GPU can do.",
            peak.source if peak else "",
            peak.origin if peak else Origin.DERIVED,
        ),
        figure("of peak", load.percent, "%", "How near the kernel is to this roof.", "rate / peak", rough),
    ]
    intensity = None
    if against and load.amount > 0:
        intensity = figure(
            "intensity",
            against.amount / load.amount,
            "flop/byte",
            f"{against.label} operations for each byte moved at {load.label}.",
            f"{against.formula} / ({load.formula})",
            Origin.ESTIMATED if Origin.ESTIMATED in (against.origin, load.origin) else Origin.DERIVED,
        )
    return Row(load.label, meaning, (*cells, intensity))
