"""A warp runs one instruction at a time, so lanes that take different paths wait for each other.

Symptom: few of a warp's threads take part in the average instruction.
Gain: the same work in instructions whose lanes are all busy.
"""

from dataclasses import replace

from lanescope.analysis.diagnosis import Case, Finding, Wait
from lanescope.analysis.kernel.patterns.trees import picks_by_modulo, tree_rows
from lanescope.analysis.kernel.time_model import BY_INSTRUCTION

EXPLAINED_BY = ("atomic-contention",)

# Bounds checks and one-lane epilogues idle this many in sound code.
_SOUND = 0.8
# A modulo takes about twenty instructions, and the rest of a tree's level about ten.
_LEFT_WITHOUT_MODULO = 1 / 3


def check(case: Case) -> Finding | None:
    active = case.need_share("lanes.enabled", "lanes.active")
    return _in_a_tree(case) or _anywhere(case, active)


def _in_a_tree(case: Case) -> Finding | None:
    if not (case.share("stall.barrier") and case.share("pipe.special")) or case.is_pipelined:
        return None
    if (code := case.code) is None or not picks_by_modulo(code, rows := tree_rows(code)):
        return None
    left = 1 - (1 - _LEFT_WITHOUT_MODULO) * code.issued_share(rows)
    return case.finding(
        case.model.scale(left, *BY_INSTRUCTION, Wait.EXECUTION, Wait.SHARED),
        "Each level of its reduction tree picks threads by a modulo, which is slow and leaves a few lanes at "
        "work in every warp.",
        "Let the first threads do each level's work: `if (tid < stride) s[tid] += s[tid + stride]`, with a "
        "stride that halves.",
        "Two thirds of the tree's instructions go.",
        place=code.rows[code.named(rows, "MUFU")[0]].place,
    )


def _anywhere(case: Case, active: float) -> Finding | None:
    # Lanes without a thread are the block size's fault.
    taking_part = active / case.fill
    if not 0 < taking_part < _SOUND:
        return None
    lanes = f"{active * case.warp_size:.1f} of {case.warp_size}" if case.warp_size else f"{active:.0%} of the"
    finding = case.finding(
        case.model.scale(taking_part, *BY_INSTRUCTION, Wait.EXECUTION),
        f"Only {lanes} lanes take part in the average instruction.",
        "Give the threads of a warp the same path: branch on the warp's index rather than the thread's, sort "
        "or group the items by kind and length, or replace short branches with selects.",
        "The same work runs in instructions whose lanes are all busy.",
    )
    # A few threads work while the rest of their block waits.
    lone_workers = (case.share("stall.barrier") or 0) > 0.5
    return replace(finding, symptom_of="barrier-wait") if finding and lone_workers else finding
