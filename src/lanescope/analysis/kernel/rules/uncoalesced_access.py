"""Memory moves in whole sectors, so a warp whose lanes lie far apart moves bytes that nobody asked for.

Symptom: threads use few of the bytes that are moved for them.
Gain: no level of memory moves more than the threads ask for.
"""

from statistics import fmean

from lanescope.analysis.diagnosis import Case, Finding, Resource, Wait
from lanescope.analysis.kernel.source.listing import ISSUED

EXPLAINED_BY = ("atomic-contention",)

# Unaligned rows and the edges of tiles waste the rest in sound code.
_SOUND = 0.7
_LEAST_OF_THE_TRAFFIC = 0.05
_WORD, _WIDEST_ACCESS = 4, 16


def check(case: Case) -> Finding | None:
    moved, requests, lanes = case.get("global.bytes_moved"), case.get("global.requests"), case.warp_size
    # The rest of its traffic is bulk copies or local memory, and those are what it waits for.
    if moved is not None and moved < _LEAST_OF_THE_TRAFFIC * (case.l2_bytes or 0):
        return None
    if moved is not None and requests is not None and lanes:
        # Lanes that share a word leave most of a sector unused, yet the request could hardly be cheaper.
        if moved <= 1.1 * _WORD * lanes * requests:
            return None
        used = _share_used(case, moved, requests * lanes)
    else:
        used = _share_reported(case)
    if not 0 < used < _SOUND:
        return None
    # A request's sectors travel side by side, so they make it much slower only where they queue.
    model = case.model
    busiest = max(map(model.needs, (Resource.L1, Resource.L2, Resource.DRAM))) / (1 - model.fixed)
    queueing = min(0.2 + 1.6 * busiest, 1) if Resource.DRAM in model.busy else 1
    after = model.scale(used, Resource.L1).scale(used**queueing, Wait.MEMORY, Wait.SHARED)
    # The caches may already have caught the waste, where a neighbour used the rest of each sector.
    for resource, passed in (Resource.L2, case.l2_bytes), (Resource.DRAM, case.dram_bytes):
        after = after.scale(min(used * moved / passed, 1) if moved and passed else 1, resource)
    return case.finding(
        after,
        f"Threads use no more than about {used:.0%} of the bytes that are moved for them.",
        "Let neighbouring threads touch neighbouring addresses: make threadIdx.x the innermost index, keep "
        "each field in an array of its own, or pass the data through a tile in shared memory.",
        "No level of memory moves more than the threads ask for.",
    )


def _share_used(case: Case, moved: float, accesses: float) -> float:
    if (requested := case.get("global.bytes_requested")) is not None:
        return requested / moved
    if (delivered := case.get("l1.bytes_delivered")) is None:
        return _share_reported(case)
    # Shared and local memory's loads are among those bytes, so they only bound what global memory's used.
    most = min(delivered, _WIDEST_ACCESS * accesses)
    if most >= _SOUND * moved:
        return 1
    return min(max(delivered - _shared_bytes(case), _usual_width(case) * accesses), most) / moved


def _usual_width(case: Case) -> float:
    """The bytes that a thread asks for at a time, and at least a word."""
    accesses = case.code.named(case.code.everything, "LDG", "STG") if case.code else []
    if not (case.code and accesses):
        return _WORD
    issued = [case.code.samples([at], ISSUED) + 1 for at in accesses]
    return max(fmean(map(case.code.width, accesses), issued), _WORD)


def _shared_bytes(case: Case) -> float:
    """At most: every cycle that is no repeat moves a word in each bank."""
    useful = (case.share("shared.utilization") or 0) * (1 - (case.share("shared.conflict_rate") or 0))
    return useful * case.peaks.get("shared", 0) * (case.counted_ns or 0) / 1e9


def _share_reported(case: Case) -> float:
    """Where the hardware, or another profiler, gives it as a percentage."""
    for name in filter(case.is_suspect, ("global.bytes_moved", "global.requests", "l1.bytes_delivered")):
        case.need(name)
    by_kind = [share for kind in ("load", "store") if (share := case.share(f"global.{kind}_efficiency"))]
    if case.get("global.coalescing") is None and by_kind:
        return len(by_kind) / sum(1 / share for share in by_kind)
    # AMD's own figure for coalescing takes every wide access for a scattered one.
    exact = ["global.coalescing"] * (case.device.vendor != "amd")
    used = case.need_share(*exact, "global.efficiency_bound")
    fetched, lanes = case.get("l2.bytes_per_load"), case.warp_size
    return min(used, _WIDEST_ACCESS * lanes / fetched) if fetched and lanes else used
