"""A unit has several pipes, and when one is full the others idle.

Symptom: the busiest resource is a pipe that does not do the kernel's floating-point work, and is nearly full.
Gain: three quarters of that pipe's work goes, and the next resource becomes the limit.
"""

from lanescope.analysis.diagnosis import Case, Finding, Resource, Wait

GENERAL = True
EXPLAINED_BY = (
    *("partial-warps", "small-grid", "atomic-contention", "local-memory", "uncoalesced-access"),
    *("bank-conflicts", "double-precision", "divergence", "barrier-wait", "tensor-units-idle"),
    "low-register-reuse",
)

_FULL = 0.7
# Where warps spend a quarter of their time at its queue, a pipe is full whenever they ask for it.
_QUEUEING, _FULL_IN_BURSTS = 0.25, 0.6
# Where floating-point work is this much of all that is issued, there is nothing else to cut.
_MOSTLY = 0.8
_LEFT = 1 / 4
_LEAST_GAIN = 1.25
FEWER_ACCESSES = (
    "Do more arithmetic for each load: keep values in registers and compute several results in each thread, "
    "and load 16 bytes at a time."
)
_WIDER_ACCESSES = (
    "Load 16 bytes at a time, and lay out a warp's threads so that many of them read the same values. Its "
    "registers have no room for more results in each thread."
)
_LESS_INTEGER_WORK = (
    "Do less integer work: avoid division and modulo by variables, use 32-bit indices, and take address "
    "arithmetic out of loops."
)
_CURES = {
    Resource.L1: FEWER_ACCESSES,
    Resource.SHARED: FEWER_ACCESSES,
    Resource.SPECIAL: "Call fewer special functions and conversions: take them out of loops, multiply by a "
    "reciprocal, or get each value from the one before.",
    Resource.INTEGER: _LESS_INTEGER_WORK,
    Resource.MULTIPLY: _LESS_INTEGER_WORK,
    Resource.SCALAR: "Unroll loops, and take address arithmetic and branches out of them.",
    Resource.VECTOR: "Run fewer instructions: simplify index arithmetic, and use packed or fast maths.",
    Resource.ISSUE: "Run fewer instructions: handle several elements in each thread with wide loads, "
    "simplify index arithmetic, unroll loops, and use fast maths where it is precise enough.",
}


def check(case: Case) -> Finding | None:
    case.need_bounds()
    model = case.model
    pipe = max(_CURES, key=model.load)
    busy = min(model.load(pipe), 1)
    queues = pipe is Resource.L1 and (case.share("stall.memory_queue") or 0) >= _QUEUEING
    full = _FULL_IN_BURSTS if queues else _FULL
    if case.is_pipelined or busy < full * (1 - model.fixed) or model.needs(pipe) < 0.9 * model.bound:
        return None
    if pipe is Resource.ISSUE and case.mathematics >= _MOSTLY * busy:
        return None
    if pipe is Resource.VECTOR and Resource.FP32 not in model.busy:
        case.need("flops.fp32")
    if pipe in (Resource.L1, Resource.SHARED):
        after = model.scale(_LEFT, Resource.L1, Resource.SHARED, Wait.MEMORY, Wait.SHARED)
    else:
        after = model.scale(_LEFT, pipe, Wait.EXECUTION, Wait.SHARED)
    if pipe is not Resource.ISSUE:
        after = after.scale(0.5, Resource.ISSUE, Resource.INTEGER, Resource.MULTIPLY, Wait.EXECUTION)
    # The floating-point work stays.
    for shared in Resource.ISSUE, Resource.VECTOR:
        if before := model.load(shared):
            after = after.add(shared, min(case.mathematics, before) * (1 - after.load(shared) / before))
    return case.finding(
        after,
        f"{pipe.heading} is {case.busy_words(pipe)} busy{_beside_the_roof(case)}.",
        _WIDER_ACCESSES if _CURES[pipe] is FEWER_ACCESSES and case.lacks_registers else _CURES[pipe],
        "Three quarters of that work goes.",
        _LEAST_GAIN,
    )


def _beside_the_roof(case: Case) -> str:
    roof = max(Resource.FP32, Resource.FP16, Resource.FP64, Resource.TENSOR, key=case.model.load)
    if case.busy(roof) < 0.01 or (roof is Resource.FP32 and not case.may_compute_floats):
        return ""
    return f", and {roof.spoken} only {case.busy_words(roof)}"
