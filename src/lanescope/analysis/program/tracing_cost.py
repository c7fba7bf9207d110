"""What tracing adds to the host's time, which lengthens a step wherever the GPU waits for the host.

Most of it is spent inside CUPTI and the driver, where it cannot be timed. The collector times its own part,
which grows with the rest on a slower host, or with colder caches. The factors are from an H100 under
CUPTI 13.0: a loop of empty kernels gave 4.2 for a launch, and PyTorch's 4.7 to 8.6.

A graph's launch is different. Tracing adds 1 to 2.5 µs for each node to a call that took 2 to 26 µs in all,
for up to 1,000 nodes. So the collector times that call.
"""

import re
from dataclasses import replace

import numpy as np

from lanescope.analysis.program.intervals import Cover
from lanescope.analysis.program.lane import Lane
from lanescope.analysis.program.modelling import StepModel
from lanescope.analysis.program.replay import Replay
from lanescope.analysis.program.window import Window
from lanescope.analysis.program.work import Part
from lanescope.model.tables import Floats

_FOR_A_LAUNCH, _FOR_A_TRANSFER = 5, 2.5
_MOST_OF_THE_HOST = 0.5
_GRAPH_LAUNCH, _UNTRACED_GRAPH_LAUNCH_NS = re.compile("^cu(da)?GraphLaunch"), 5_000


def tracing_graphs(lane: Lane) -> Cover:
    """When the host was tracing the launch of a graph. Other tools' traces are left as they are."""
    calls = lane.calls.take(lane.calls_named(_GRAPH_LAUNCH) & (not lane.is_imported))
    calls = calls.take(lane.on_launching_thread(calls.thread))
    return Cover(calls.start_ns + _UNTRACED_GRAPH_LAUNCH_NS, calls.start_ns + calls.duration_ns)


def without_tracing(model: StepModel, lane: Lane, window: Window, graphs: Cover) -> Replay:
    replay, pieces = model.replay, model.pieces
    in_graphs = graphs.within(pieces.start_ns, pieces.end_ns) / (pieces.end_ns - pieces.start_ns)
    host_ns = replay.host_ns * (1 - in_graphs)
    before = np.bincount(replay.before, host_ns, window.stop - window.first + 1)
    left = 1 - np.minimum(_cost_of_calls(lane, window) / before.clip(1), _MOST_OF_THE_HOST)
    return replace(replay, host_ns=host_ns * left[replay.before])


def _cost_of_calls(lane: Lane, window: Window) -> Floats:
    """Before each of the window's items, and after the last."""
    own_ns = lane.profile.info.get("collector_ns")
    work = lane.work.take(np.arange(window.first, window.stop))
    if not (isinstance(own_ns, float) and 0 < own_ns < np.inf):
        return np.zeros(len(work) + 1)
    continues = work.continues_graph()
    copies = ~work.graph & (work.part == Part.TRANSFER)
    return np.append(own_ns * np.select([continues, copies], [0, _FOR_A_TRANSFER], _FOR_A_LAUNCH), 0)
