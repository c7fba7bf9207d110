"""A kernel that keeps memory or arithmetic nearly full can be sped up only by doing less.

Symptom: one of the roofs is close, and no other rule finds waste under it.
Gain: none.
"""

from lanescope.analysis.diagnosis import Case, Finding, Resource
from lanescope.model.units import short

_ROOFS = (
    Resource.DRAM,
    Resource.L2,
    Resource.TENSOR,
    Resource.FP16,
    Resource.FP32,
    Resource.FP64,
    Resource.COMPUTE,
)
# Of what well-written code attains.
_CLOSE = 0.75
# Nothing moves while a launch starts and ends. In a still shorter kernel that, and no roof, is the limit.
_MOST_LAUNCH_SHARE = 0.2


def check(case: Case) -> Finding | None:
    model = case.model
    roofs = [roof for roof in _ROOFS if roof is not Resource.L2 or _l2_moves_data(case)]
    # Where nothing tells floating-point work from the rest, a full vector pipe is the roof.
    roofs += [Resource.VECTOR] * (Resource.FP32 not in model.busy)
    roof = max(roofs, key=model.needs)
    running = 1 - model.fixed if model.fixed <= _MOST_LAUNCH_SHARE else 1
    if model.needs(roof) < _CLOSE * running:
        case.need_bounds()
        return None
    if model.limiter is Resource.DISPATCH and case.may_gain(model.scale(0, Resource.DISPATCH)):
        return None
    evidence = f"{roof.heading} is at {case.busy_words(roof)} of its peak"
    if model.needs(roof) < _CLOSE:
        evidence += f" ({min(model.load(roof) / running, 1):.0%} apart from the launch's start and end)"
    if roof is Resource.DRAM:
        amount = f", moving {short(case.dram_bytes, 'byte')}" if case.dram_bytes else ""
        advice = (
            "Only fewer bytes would help: smaller types, or fusing it with its neighbours. If its data is "
            "smaller than what it moves, work in tiles that fit in L2."
        )
        if case.others_bytes:
            amount += f". That leaves out {short(case.others_bytes, 'byte')} that earlier work had written"
        return Finding("", 1, f"{evidence}{amount}.", advice)
    less = "fewer bytes" if roof is Resource.L2 else "less arithmetic, or a lower precision,"
    return Finding("", 1, f"{evidence}.", f"Only {less} would help.")


def _l2_moves_data(case: Case) -> bool:
    """Small requests fill L2 too, without coming near its bandwidth."""
    peak, moved, duration = case.peaks.get("l2"), case.l2_bytes, case.duration_ns
    return not (peak and moved and duration) or 1e9 * moved / duration >= peak / 2
