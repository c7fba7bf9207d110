"""Launches whose records hold times from an earlier recording of the process.

Untraced launches of a graph go on writing to where its last traced one did. When a later recording reuses
that place, CUPTI takes a launch that is still queued for finished.
"""

import numpy as np

from lanescope.collect.nvidia.records import Kind, ProcessRecords, Records, look_up
from lanescope.model.tables import Flags

# CUPTI converts the GPU's times to the host's clock.
_CLOCK_ERROR_NS = 1_000_000


def stale_calls(process: ProcessRecords) -> Records:
    """Their correlations. One impossible record spoils all of its launch call's."""
    tables = process.table(Kind.KERNEL), process.table(Kind.TRANSFER)
    return np.concatenate([each["correlation"][_is_impossible(each, process)] for each in tables])


def without_times(records: Records, correlations: Records, process: ProcessRecords) -> tuple[Records, Flags]:
    """The records of these calls then start with their call, and have no end. Also says which they are."""
    stale = np.isin(records["correlation"], correlations)
    if stale.any():
        records, calls = records.copy(), process.table(Kind.LAUNCH)
        records["start"][stale] = look_up(
            calls["correlation"], calls["time"].astype(np.int64), records["correlation"][stale], 0
        )
        records["end"][stale] = 0
    return records, stale


def _is_impossible(records: Records, process: ProcessRecords) -> Flags:
    start, end = records["start"], records["end"]
    too_early = (start > 0) & (start < process.start_ns - _CLOCK_ERROR_NS)
    return np.asarray(too_early | ((end > 0) & (end < start)))
