"""Launches whose records hold times from an earlier recording of the process.

They have turned up at the start of a later capture, where launches of a graph were still queued untraced.
Those go on writing to CUPTI's memory, so it seems to read the next launch's records before they are written.
"""

import numpy as np

from lanescope.collect.nvidia.records import Kind, ProcessRecords, Records, look_up
from lanescope.model.tables import Flags

# CUPTI converts the GPU's times to the host's clock.
_CLOCK_ERROR_NS = 1_000_000


def without_stale_times(records: Records, process: ProcessRecords) -> tuple[Records, Flags]:
    """One such record spoils all of its launch call's. They then start with that call, and have no end."""
    tables = process.table(Kind.KERNEL), process.table(Kind.TRANSFER)
    spoilt = np.concatenate([each["correlation"][_is_impossible(each, process)] for each in tables])
    stale = np.isin(records["correlation"], spoilt)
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
