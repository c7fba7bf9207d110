"""The operator and Python line behind each launch. See native/src/python/call_sites.h."""

import numpy as np

from lanescope.collect.nvidia.records import Kind, look_up
from lanescope.collect.nvidia.trace import Trace
from lanescope.model.tables import UNKNOWN, CallSites

_FIELDS = "operator", "file", "line", "backward"


def add_sites(trace: Trace) -> None:
    launches = trace.profile.launches
    rows: dict[tuple[str, str, int, bool], int] = {}
    for index, process in enumerate(trace.processes):
        records = process.table(Kind.SITE)
        if not len(records):
            continue
        own = np.flatnonzero(trace.process_index == index)
        places = look_up(records["correlation"], np.arange(len(records)), launches.correlation[own], UNKNOWN)
        matched = places != UNKNOWN
        packed = np.stack([records[name][places[matched]] for name in _FIELDS], axis=1)
        distinct, inverse = np.unique(packed.view(f"V{packed.itemsize * len(_FIELDS)}"), return_inverse=True)
        found = []
        for operator, file, line, backward in distinct.view(packed.dtype).reshape(-1, len(_FIELDS)).tolist():
            texts = process.texts.get(operator, ""), process.texts.get(file, "")
            site = (*texts, line or UNKNOWN, bool(backward))
            found.append(rows.setdefault(site, len(rows)) if any(texts) else UNKNOWN)
        launches.site[own[matched]] = np.array(found, np.int64)[inverse.ravel()]
    if rows:
        trace.profile.sites = CallSites(**dict(zip(_FIELDS, zip(*rows, strict=True), strict=True)))
