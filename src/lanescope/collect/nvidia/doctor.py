"""Checks for `lanescope doctor`, ending with a real measurement."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from lanescope.collect.backend import Check
from lanescope.collect.nvidia import machine
from lanescope.collect.nvidia.attributes import capability_of
from lanescope.collect.nvidia.explanations import unknown_gpu_note
from lanescope.collect.nvidia.job import NvidiaJob, find_collector
from lanescope.collect.request import Request
from lanescope.demo import COMMAND
from lanescope.metrics.nvidia.libraries import (
    can_count,
    can_sample,
    cupti_for,
    cupti_version,
    find_cupti,
    release_name,
)
from lanescope.model.errors import LanescopeError

# The demo's copy reads 128 floats, which are 16 sectors of 32 bytes.
_METRIC, _EXPECTED = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", 16
_OLDEST_CUDA = 12


def run_checks() -> Iterator[Check]:
    checks = [_driver(), _attempt("collector", lambda: str(find_collector())), _attempt("CUPTI", _cupti)]
    yield from checks
    if not any(check.cure for check in checks):
        yield _attempt("counters", _measure)


def _attempt(subject: str, find: Callable[[], str]) -> Check:
    try:
        return Check(subject, find())
    except LanescopeError as error:
        return Check(subject, "not available", str(error))


def _driver() -> Check:
    if sys.platform != "linux":
        return Check("driver", "collection needs Linux", "Profile on Linux, and open the .lsp file here.")
    if not (gpus := machine.gpus()):
        hidden = " CUDA_VISIBLE_DEVICES is set, and may hide it." * ("CUDA_VISIBLE_DEVICES" in os.environ)
        cure = f"Install NVIDIA's driver, best 580 or later; a container needs --gpus all.{hidden}"
        return Check("driver", "CUDA sees no GPU", cure)
    major, minor = machine.cuda_version()
    cure = "Counters need CUDA 12: install driver 525 or later, and best 580."
    finding = f"CUDA {major}.{minor}, with {', '.join(str(gpu.name) for gpu in gpus)}"
    return Check("driver", finding, cure if major < _OLDEST_CUDA else unknown_gpu_note(gpus[0]))


def _cupti() -> str:
    gpus = machine.gpus()
    cupti = cupti_for(machine.cuda_version()[0], capability_of(gpus[0])) if gpus else find_cupti()
    version = cupti_version(cupti)
    if not can_count(version):
        raise LanescopeError(
            f"{cupti} traces, but counters need a release from 12.4 to 13. A build of PyTorch for CUDA 12.4 "
            "or later brings one."
        )
    limit = "" if can_sample(version) else ". Before 12.9 it cannot sample, so graphs get no counters"
    return f"release {release_name(version)}, {cupti}{limit}"


def _measure() -> str:
    job = NvidiaJob(Request((*COMMAND, "copy"), metrics=(_METRIC,)))
    with tempfile.TemporaryDirectory() as spool:
        status = job.run(Path(spool), lambda _: None)
        profile = job.profile(Path(spool))
    if status:
        raise LanescopeError("The test kernel did not run. Its error is shown above.")
    values = profile.metrics[_METRIC].values.tolist() if _METRIC in profile.metrics else []
    if set(values) != {_EXPECTED}:
        raise LanescopeError(
            " ".join(profile.notes) or f"A test kernel read {values} sectors, not {_EXPECTED}."
        )
    return f"a test kernel read {_EXPECTED} sectors, as it should"
