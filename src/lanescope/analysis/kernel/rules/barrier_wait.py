"""At a barrier, every warp of a block waits for the slowest.

Symptom: warps spend much of their time at barriers, or in a reduction tree that has one at each level.
Gain: that time goes, as it would if the work between barriers were even. Shuffles replace most of a tree.
"""

from dataclasses import replace

from lanescope.analysis.diagnosis import Case, Finding, Model, Resource, Wait
from lanescope.analysis.kernel.patterns.code import WAITING_FOR_MEMORY
from lanescope.analysis.kernel.patterns.trees import picks_by_modulo, tree_rows
from lanescope.analysis.kernel.time_model import BY_INSTRUCTION

EXPLAINED_BY = (
    *("atomic-contention", "bank-conflicts", "uncoalesced-access", "local-memory", "small-grid"),
    *("low-register-reuse", "exposed-loads"),
)

_LEAST_SHARE = 0.2
_LEAST_GAIN = 1.25
# Of a tree's cost: a level by shuffles takes two instructions, where one in shared memory takes ten.
_LEFT_OF_A_TREE = 0.2
# Where all warps load before a barrier, they wait there for the slowest load about as long as for their own.
_MOST_FOR_THE_LAST_LOAD = 1.5


def check(case: Case) -> Finding | None:
    if case.threads and case.warp_size and case.threads <= case.warp_size:
        return None
    share = case.need_share("stall.barrier")
    return (_in_a_tree(case) if share else None) or _anywhere(case, share)


def _in_a_tree(case: Case) -> Finding | None:
    if case.is_pipelined or not case.may_gain(_shuffled(case, 1, 1)) or (code := case.code) is None:
        return None
    if not (rows := tree_rows(code)):
        return None
    costs, total = code.listing.costs, code.listing.samples
    spent = sum(costs[at] for at in rows)
    apart_from_memory = max(total - code.samples(code.everything, WAITING_FOR_MEMORY), 1)
    after = _shuffled(case, min(spent / apart_from_memory, 1), code.issued_share(rows))
    # Where each thread brings one element to the tree, two would halve the blocks and their waits.
    loads = code.named(code.everything, "LDG")
    single = len(loads) == 1 and not code.innermost[loads[0]] and (case.waves or 0) >= 2
    finding = case.finding(
        after.scale(1 / 2, Resource.DISPATCH, *Wait) if single else after,
        f"Warps spend {spent / total:.0%} of their time in a reduction tree in shared memory, which has a "
        "barrier at each level and leaves more threads idle at each.",
        "Let each thread first combine several elements in a register. Then reduce within each warp by "
        "shuffles (__shfl_down_sync), and pass only one value a warp through shared memory.",
        "Shuffles do the tree's work at a fifth of its cost" + ", in half as many blocks" * single + ".",
        _LEAST_GAIN,
        place=code.rows[max(code.named(rows, "STS"), key=costs.__getitem__)].place,
    )
    # Threads that are picked by a modulo are scattered over all warps, which is the smaller edit.
    return replace(finding, symptom_of="divergence") if finding and picks_by_modulo(code, rows) else finding


def _shuffled(case: Case, of_the_waits: float, of_the_instructions: float) -> Model:
    gone = 1 - _LEFT_OF_A_TREE
    after = case.model.scale(1 - gone * of_the_instructions, *BY_INSTRUCTION, Resource.SHARED, Resource.L1)
    return after.scale(1 - gone * of_the_waits, Wait.BARRIER, Wait.SHARED, Wait.EXECUTION)


def _anywhere(case: Case, share: float) -> Finding | None:
    if share < _LEAST_SHARE or case.is_pipelined:
        return None
    # Warps with nothing to do between two barriers still step through instructions that are switched off.
    useful = min((case.share("lanes.enabled") or 1) / case.fill, 1)
    after = case.model.scale(useful, *BY_INSTRUCTION, Resource.SHARED, Wait.SHARED, Wait.EXECUTION)
    finding = case.finding(
        after.scale(0, Wait.BARRIER),
        f"Warps spend {share:.0%} of their time waiting at barriers.",
        "Share the work before each barrier evenly among the warps, do more between barriers, or use "
        "shuffles within a warp, which need none. If the threads share no tile, smaller blocks let others "
        "work meanwhile.",
        "The time at barriers goes, with the instructions that idle lanes run between them.",
        _LEAST_GAIN,
    )
    after_loads = share <= _MOST_FOR_THE_LAST_LOAD * (case.share("stall.memory") or 0)
    return replace(finding, symptom_of="narrow-loads") if finding and after_loads else finding
