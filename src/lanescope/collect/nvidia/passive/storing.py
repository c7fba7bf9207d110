"""Puts passive counts, and the timeline of activity, into a profile."""

from collections.abc import Mapping, Sequence

import numpy as np

from lanescope.collect.nvidia.passive.activity import LEVELS, activity_of, full_counts
from lanescope.collect.nvidia.passive.estimating import Estimates, estimate
from lanescope.collect.nvidia.passive.samples import Stretch
from lanescope.collect.nvidia.passive.tensor_work import QUANTITIES, allow_for_multicast, split_tensor_work
from lanescope.collect.nvidia.passive.work import work_on
from lanescope.metrics.nvidia.sampling import PREFIX, quantity_units
from lanescope.model.metric import Metric, Origin
from lanescope.model.profile import Device, Profile
from lanescope.model.tables import Activity, Flags, Transfers

_MOST_STORED_SAMPLES = 200_000
# By column of the activity table: a kernel's mean level is stored under this name.
_LEVEL_NAMES = {
    "units": "units_active",
    "tensor": "tensor_active",
    "dram_read": "dram_read",
    "dram_write": "dram_write",
}


def add_estimates(
    profile: Profile,
    stretches: Mapping[int, Sequence[Stretch]],
    unselected: Sequence[Transfers],
    wanted: Flags,
) -> list[str]:
    """`stretches` is by device, each in the order of time, and `wanted` by kernel. Returns notes."""
    devices = [device for device in profile.devices if stretches.get(device.index)]
    profile.activity = Activity.concatenate(
        [activity_of(each, stretches[each.index], _MOST_STORED_SAMPLES // len(devices)) for each in devices]
    )
    parts, notes = [], []
    for device in devices:
        found = estimate(
            profile, device, work_on(profile, device, unselected), stretches[device.index], wanted
        )
        _add_levels(profile, device, found)
        names = [profile.kernels[index].name for index in profile.launches.kernel[found.rows].tolist()]
        split_tensor_work(found, names, device)
        allow_for_multicast(found)
        parts.append(found)
        if found.shared_share:
            notes.append(
                f"GPU {device.index} ran work that is not in the trace, most likely another process's, "
                f"during {max(found.shared_share, 0.01):.0%} of the sampled time. No kernel's values come "
                "from those samples, but the timeline's activity includes them."
            )
    units = {**quantity_units(), **dict.fromkeys(_LEVEL_NAMES.values(), "%")}
    units |= dict.fromkeys(QUANTITIES.values(), "cycle")
    for quantity, unit in units.items():
        if any(quantity in part.values for part in parts):
            profile.metrics[PREFIX + quantity] = _metric(profile, quantity, unit, parts)
    return notes


def _add_levels(profile: Profile, device: Device, found: Estimates) -> None:
    if "cycles" not in found.values:
        return
    full = full_counts(device, found.values["cycles"], profile.launches.duration_ns[found.rows])
    for level, quantity in LEVELS.items():
        if quantity in found.values:
            found.values[_LEVEL_NAMES[level]] = np.minimum(100 * found.values[quantity] / full[level], 100)
            found.errors[_LEVEL_NAMES[level]] = 100 * found.errors[quantity] / full[level]


def _metric(profile: Profile, quantity: str, unit: str, parts: Sequence[Estimates]) -> Metric:
    having = [part for part in parts if quantity in part.values]
    metric = Metric(
        PREFIX + quantity,
        unit,
        np.concatenate([part.rows for part in having]),
        np.concatenate([part.values[quantity] for part in having]),
        origin=Origin.ESTIMATED,
        errors=np.concatenate([part.errors[quantity] for part in having]),
    )
    known = np.flatnonzero(np.isfinite(metric.values))
    metric = metric.take(known[np.argsort(metric.rows[known])])
    valued = set(profile.kernels_of(metric).tolist())
    metric.missing = {
        kernel: reason for part in parts for kernel, reason in part.reasons.items() if kernel not in valued
    }
    return metric
