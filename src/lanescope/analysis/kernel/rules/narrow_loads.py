"""A load costs an instruction and a wait, whether it brings one byte to each thread or sixteen.

Symptom: warps wait for loads of under 16 bytes, whose lanes lie side by side.
Gain: each load brings up to four times the bytes, so there are that many fewer to wait for.
"""

from lanescope.analysis.diagnosis import Case, Finding, Model, Resource, Wait
from lanescope.analysis.kernel.patterns.code import WAITING_FOR_MEMORY, WIDEST_BYTES
from lanescope.analysis.kernel.patterns.loads import narrow_loads

EXPLAINED_BY = (
    *("launch-overhead", "partial-warps", "small-grid", "tail-wave", "atomic-contention", "local-memory"),
    *("uncoalesced-access", "bank-conflicts", "double-precision", "divergence", "low-occupancy"),
    *("poor-cache-reuse", "barrier-wait", "small-blocks", "low-register-reuse", "exposed-loads"),
)

_MOST_GROWTH = 4
_MOST_OF_THE_WAITS = 0.6
# Warps at a barrier wait for the others' waits.
_OWN_WAITS = Wait.MEMORY, Wait.SHARED, Wait.EXECUTION
_LEAST_GAIN = 1.2
# Lanes that lie side by side move this near to the bytes that they ask for.
_CONTIGUOUS = 0.85, 1.15


def check(case: Case) -> Finding | None:
    if not case.is_users or case.is_brief:
        return None
    case.need_bounds()
    model = case.model
    if case.is_pipelined or max(_OWN_WAITS, key=model.waits.__getitem__) is not Wait.MEMORY:
        return None
    if case.gain(_widened(case, _MOST_GROWTH, 1)) < _LEAST_GAIN:
        return None
    per_lane = case.need("global.bytes_moved") / max(case.need("global.requests"), 1) / (case.warp_size or 1)
    if not 0 < per_lane / case.fill < WIDEST_BYTES * _CONTIGUOUS[0]:
        return None
    code = case.need_code()
    waited = {at: code.rows[at].caused for at in narrow_loads(code)}
    waiting = code.samples(code.everything, WAITING_FOR_MEMORY)
    share = min(sum(waited.values()) / max(waiting, 1), 1)
    if share < _MOST_OF_THE_WAITS:
        return None
    widths = {code.width(at) for at in waited if waited[at]}
    # A store may move next to nothing, as that of a block's sum does.
    loads, stores = (len(code.named(code.everything, opcode)) for opcode in ("LDG", "STG"))
    least = min(widths) * _CONTIGUOUS[0] * loads / (loads + stores)
    if not least <= per_lane / case.fill <= max(widths) * _CONTIGUOUS[1]:
        return None
    slowest = max(waited, key=waited.__getitem__)
    width = code.width(slowest)
    growth = min(WIDEST_BYTES // width, _MOST_GROWTH)
    # With less than a wave of warps left, wider loads would put no more bytes in flight.
    if not code.innermost[slowest] and (case.waves or growth) < growth:
        return None
    return case.finding(
        _widened(case, growth, share),
        f"Warps spend {waiting / code.listing.samples:.0%} of their time waiting for global memory, mostly "
        f"for loads of {width} byte{'s' * (width > 1)} a thread.",
        f"Load and store {WIDEST_BYTES} bytes at a time: let each thread take {WIDEST_BYTES // width} "
        "neighbouring elements as one float4 or uint4, at an address that is a multiple of 16. Keep enough "
        "threads to fill the GPU.",
        f"Each of those loads brings {growth} times the bytes, and the waits of its elements overlap.",
        _LEAST_GAIN,
        place=code.rows[slowest].place,
    )


def _widened(case: Case, growth: int, share: float) -> Model:
    return case.model.scale(1 - share * (1 - 1 / growth), *_OWN_WAITS, Resource.DISPATCH)
