"""What tracing adds to the host's time, which lengthens a step wherever the GPU waits for the host.

Most of it is spent inside CUPTI and the driver, where it cannot be timed. The collector times its own part,
which grows with the rest on a slower host, or with colder caches. The factors are from an H100 under
CUPTI 13.0: a loop of empty kernels gave 4.2 for a launch, and PyTorch's 4.7 to 8.6.
"""

from dataclasses import replace

import numpy as np

from lanescope.analysis.program.lane import Lane
from lanescope.analysis.program.replay import Replay
from lanescope.analysis.program.window import Window
from lanescope.analysis.program.work import Part

_FOR_A_LAUNCH, _FOR_A_TRANSFER, _FOR_A_GRAPH_NODE = 5, 2.5, 1.3
_MOST_OF_THE_HOST = 0.5


def without_tracing(replay: Replay, lane: Lane, window: Window) -> Replay:
    own_ns = lane.profile.info.get("collector_ns")
    if not (isinstance(own_ns, float) and 0 < own_ns < np.inf and window.has_host):
        return replay
    work, count = lane.work.take(np.arange(window.first, window.stop)), window.stop - window.first
    factors = np.select(
        [work.graph, work.part == Part.TRANSFER], [_FOR_A_GRAPH_NODE, _FOR_A_TRANSFER], _FOR_A_LAUNCH
    )
    # A graph's nodes are all paid for in its launch call, before the first of them starts.
    continues = work.graph & (np.diff(work.correlation, prepend=-1) == 0)
    payer = np.maximum.accumulate(np.arange(count) * ~continues)
    cost = own_ns * np.bincount(payer, factors, count + 1)
    late = np.minimum(cost[:count], replay.latency_ns) * work.graph
    cost[:count] -= late
    before = np.bincount(replay.before, replay.host_ns, count + 1)
    left = 1 - np.minimum(cost / before.clip(1), _MOST_OF_THE_HOST)
    return replace(replay, host_ns=replay.host_ns * left[replay.before], latency_ns=replay.latency_ns - late)
