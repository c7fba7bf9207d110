import os
from types import SimpleNamespace

import pynvml
import pytest

from lanescope.collect.nvidia.earlier_sharing import shares_gpu_memory

OWN, PARENT = os.getpid(), os.getppid()
# As a container sees the host's numbers. Linux gives out none this high.
UNSEEN, ALSO_UNSEEN = 1 << 23, (1 << 23) + 1


@pytest.fixture
def gpus_run(monkeypatch):
    def stand_in(*by_gpu):
        answers = {
            "nvmlInit": lambda: None,
            "nvmlShutdown": lambda: None,
            "nvmlDeviceGetCount": lambda: len(by_gpu),
            "nvmlDeviceGetHandleByIndex": by_gpu.__getitem__,
            "nvmlDeviceGetComputeRunningProcesses": lambda pids: [SimpleNamespace(pid=pid) for pid in pids],
        }
        for name, answer in answers.items():
            monkeypatch.setattr(pynvml, name, answer)

    return stand_in


@pytest.mark.parametrize(
    ("by_gpu", "shares"),
    [
        ([[OWN], [OWN]], False),
        ([[UNSEEN]], False),
        ([[OWN], [PARENT]], True),
        ([[UNSEEN, ALSO_UNSEEN]], True),
    ],
)
def test_memory_may_be_shared_with_any_other_process_on_a_gpu(gpus_run, by_gpu, shares):
    gpus_run(*by_gpu)
    assert shares_gpu_memory() is shares


def test_another_users_job_does_not_count(gpus_run, monkeypatch):
    gpus_run([UNSEEN], [PARENT])
    monkeypatch.setattr(os, "getuid", lambda: -1)
    assert not shares_gpu_memory()
