"""GPU memory that this process shared before the collector could see it."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def shares_gpu_memory() -> bool:
    """Or may: the driver does not say which memory another process has opened."""
    return _pytorch_shares() or _others_use_a_gpu()


def _others_use_a_gpu() -> bool:
    import pynvml as nvml

    pids = set()
    with suppress(nvml.NVMLError):
        nvml.nvmlInit()
        try:
            for gpu in map(nvml.nvmlDeviceGetHandleByIndex, range(nvml.nvmlDeviceGetCount())):
                pids |= {each.pid for each in nvml.nvmlDeviceGetComputeRunningProcesses(gpu)}
        finally:
            nvml.nvmlShutdown()
    # They are counted, since in a container this process is listed under another number.
    return sum(not _is_another_users(pid) for pid in pids) > 1


def _is_another_users(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}").stat().st_uid != os.getuid()
    return False


def _pytorch_shares() -> bool:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return True
    # Each storage that was sent or received is kept by its handle, which may have an offset with it.
    cache = getattr(sys.modules.get("torch.multiprocessing.reductions"), "shared_cache", {})
    handles = (key[0] if isinstance(key, tuple) else key for key in list(cache))
    # The host's memory is known by an inode, or by a file's name.
    return any(isinstance(handle, bytes) and not handle.startswith(b"/torch_") for handle in handles)
