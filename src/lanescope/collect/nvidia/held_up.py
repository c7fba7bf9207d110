"""Launches whose traced time holds a pause of lanescope's making.

Opening or closing the sampler takes a time slice from a busy GPU, in the middle of whichever kernel runs.
"""

import numpy as np

from lanescope.collect.nvidia.records import SWITCHING, Kind
from lanescope.collect.nvidia.trace import Trace, overlaps
from lanescope.model.tables import Flags, Launches

# A slice is 2 ms on Hopper.
_LEAST_EXCESS_NS, _MOST_EXCESS_NS = 1e6, 3e6
# With fewer to compare it with, a long launch may simply have had more work.
_FEWEST_OTHERS = 8


def void_held_up_times(trace: Trace) -> None:
    """Such a launch then counts at its kernel's mean, as one that was counted does."""
    launches = trace.profile.launches
    long = np.flatnonzero(launches.duration_ns > _LEAST_EXCESS_NS)
    starts = launches.start_ns[long].astype(np.int64) + trace.origin_ns
    ends = starts + launches.duration_ns[long].astype(np.int64)
    exposed = np.zeros(len(launches), np.bool_)
    for process in trace.processes:
        spans = process.table(Kind.DISTURBANCE)
        exposed[long] |= overlaps(starts, ends, spans[spans["kind"] == SWITCHING])
    if exposed.any():
        held = _held_up(launches, exposed)
        launches.duration_ns[held], launches.disturbed[held] = np.nan, True


def _held_up(launches: Launches, exposed: Flags) -> Flags:
    """The exposed launches that took about a slice longer than any other of their kernel."""
    others = ~exposed & ~launches.disturbed & (launches.duration_ns > 0)
    longest = np.zeros(launches.kernel.max() + 1)
    np.maximum.at(longest, launches.kernel[others], launches.duration_ns[others])
    longest[np.bincount(launches.kernel[others], minlength=len(longest)) < _FEWEST_OTHERS] = np.nan
    excess = launches.duration_ns - longest[launches.kernel]
    return exposed & (excess > _LEAST_EXCESS_NS) & (excess < _MOST_EXCESS_NS)
