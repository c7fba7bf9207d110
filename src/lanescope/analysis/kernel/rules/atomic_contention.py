"""Atomic operations on one address happen one after another, however many threads send them.

Symptom: the busiest atomic unit in L2 is nearly full, or atomics take most of shared memory's cycles.
Gain: values are first combined within a warp or a block, which leaves a small part of the atomics.
"""

from lanescope.analysis.diagnosis import Case, Finding, Resource, Wait
from lanescope.analysis.kernel.time_model import BY_INSTRUCTION

_LEAST_SHARE, _FULL = 0.3, 0.7
_LEFT = 1 / 32
_ONE_UNIT = 0.05  # the mean load over the busiest unit's


def check(case: Case) -> Finding | None:
    case.need("l2.atomic_utilization")
    found = filter(None, (_in_global_memory(case), _in_shared_memory(case)))
    return max(found, key=lambda each: each.speedup, default=None)


def _in_global_memory(case: Case) -> Finding | None:
    queueing = min(case.model.load(Resource.ATOMICS), 1)
    if queueing < _LEAST_SHARE:
        return None
    # Behind a full queue, every other access waits too.
    left = _LEFT if queueing >= _FULL * (1 - case.fixed) else 1 - queueing
    balance = case.share("l2.atomic_balance")
    skew = f", with {1 / balance:.0f} times the average unit's load" if balance and balance < 0.5 else ""
    fewer = (
        "Each block sends only about one already, so launch fewer blocks, whose threads each combine many "
        "elements in a grid-stride loop."
        if _one_for_each_block(case)
        else "Combine the values first, within a warp by shuffles or within a block in shared memory, and "
        "send one atomic for each block and address."
    )
    return case.finding(
        case.model.scale(_LEFT, Resource.ATOMICS).scale(left, *Wait),
        f"The busiest atomic unit in L2 is taken for about {queueing:.0%} of the time{skew}.",
        f"{fewer} Or keep several copies of the target, and add them up later.",
        f"One atomic in {1 / _LEFT:.0f} is left.",
    )


def _one_for_each_block(case: Case) -> bool:
    """A unit is busy for a cycle with each atomic, and only one unit is if they all go to one address."""
    cycles, balance = case.get("time.cycles"), case.share("l2.atomic_balance")
    if not (cycles and case.blocks and balance and balance < _ONE_UNIT):
        return False
    return case.need_share("l2.atomic_utilization") * cycles < 2 * case.blocks


def _in_shared_memory(case: Case) -> Finding | None:
    share = case.share("shared.atomic_share")
    if not share or share < _LEAST_SHARE:
        return None
    left = 1 - share * (1 - _LEFT)
    # Some atomics are loops, in which the lanes that lost try again.
    first_tries = min((case.share("lanes.enabled") or 1) / case.fill, 1)
    after = case.model.scale(first_tries, *BY_INSTRUCTION, Wait.EXECUTION)
    return case.finding(
        after.scale(left * first_tries, Resource.SHARED, Wait.SHARED),
        f"Atomics take {share:.0%} of shared memory's cycles.",
        "Combine the values of a warp by shuffles before one lane adds them, or give each warp its own copy "
        "of the target, if shared memory has room.",
        f"One shared-memory atomic in {1 / _LEFT:.0f} is left.",
    )
