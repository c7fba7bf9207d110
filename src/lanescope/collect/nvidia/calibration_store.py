"""Each GPU's measured peaks, kept between runs in the user's cache folder."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path

from lanescope.model.errors import LanescopeError
from lanescope.model.folders import cache_folder
from lanescope.model.profile import Attributes, Device

_PEAK = re.compile(r"measured_\w+_per_second")
# A partition or an application clock changes the peaks of the same card.
_SHAPE = "compute_units", "clock_hz", "memory_clock_hz"


def calibration_file(device: Device) -> Path | None:
    identity = str(device.attributes.get("uuid", ""))
    if not re.fullmatch(r"GPU-[0-9a-f-]+", identity):
        return None
    return cache_folder() / "peaks" / f"{identity}.json"


def save_calibration(device: Device, measured: Mapping[str, float]) -> Path:
    """`measured` is by device attribute."""
    path = calibration_file(device)
    if path is None:
        raise LanescopeError(f"GPU {device.index} has no UUID to save its peaks under.")
    saved = {**{key: device.attributes.get(key) for key in _SHAPE}, "calibrated": date.today().isoformat()}
    draft = path.with_suffix(f".{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps({**saved, **measured}, indent=1), encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise LanescopeError(
            f"Cannot save the peaks as {path}: {error.strerror}. Set XDG_CACHE_HOME to a writable folder."
        ) from None
    return path


def with_calibration(device: Device) -> Device:
    """The device itself if nothing usable is saved for it."""
    measured = _saved(device)
    return replace(device, attributes={**device.attributes, **measured}) if measured else device


def _saved(device: Device) -> Attributes:
    path = calibration_file(device)
    try:
        saved = json.loads(path.read_bytes()) if path else None
    except (OSError, ValueError):
        return {}
    if not isinstance(saved, dict) or any(saved.get(key) != device.attributes.get(key) for key in _SHAPE):
        return {}
    peaks: dict[str, int | float | str] = {
        key: value
        for key, value in saved.items()
        if _PEAK.fullmatch(key) and isinstance(value, int | float) and 0 < value < math.inf
    }
    return peaks and {**peaks, "calibrated": str(saved.get("calibrated", ""))}
