"""What every vendor's job settles and records in the same way."""

import os
import signal
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import lanescope
from lanescope.collect.request import Replay, Request
from lanescope.metrics import resolve_definitions
from lanescope.model.errors import LanescopeError
from lanescope.model.masking import masked_command
from lanescope.model.profile import Device, Profile

_STOPPING = ("SIGINT", "SIGTERM", "SIGKILL", "SIGHUP", "SIGQUIT")


def chosen_gpu(request: Request, gpus: Sequence[Device], none_found: str) -> Device:
    """The one to plan for."""
    if not gpus:
        raise LanescopeError(none_found)
    if absent := [index for index in request.filters.gpus if index >= len(gpus)]:
        raise LanescopeError(f"There is no GPU {absent[0]}. `lanescope devices` lists the {len(gpus)} here.")
    return gpus[min(request.filters.gpus, default=0)]


def is_capture(profile: Profile) -> bool:
    return "standby_since_unix_ns" in profile.info


def run_info(request: Request, replay: Replay, passes: int) -> dict[str, Any]:
    """Becomes Profile.info."""
    info = {
        "command": masked_command(request.shown_as or request.command, os.environ),
        "lanescope": lanescope.__version__,
        "set": request.metric_set,
        "replay": replay.value if passes else None,
        "passes": passes,
        "filters": asdict(request.filters),
        "definitions": resolve_definitions(request.definitions),
    }
    if request.whole_sources:
        info["whole_sources"] = True
    if request.cold_caches:
        info["cold_caches"] = True
    if request.standby:
        info["standby_since_unix_ns"] = time.time_ns()
    return info if request.budget_s is None else {**info, "budget_s": request.budget_s}


def was_stopped(status: int) -> bool:
    """By the user or a scheduler, so that running it again would be unwelcome."""
    return status - 128 in [signal.Signals[name] for name in _STOPPING]
