"""A machine on which the real collector meets stand-ins for CUDA and PyTorch."""

import subprocess

from host_probe import BUILD, PROGRAMS

from lanescope.metrics.nvidia.libraries import find_cupti

LANESCOPE = """
import os
from lanescope.cli import main
from lanescope.collect.nvidia import machine
from lanescope.model.profile import Device
machine.gpus = lambda: (Device(0, "nvidia", "Stand-in", "GH100"),)
machine.cuda_version = lambda: (int(os.environ.get("STAND_IN_CUDA", 13)), 0)
main()
"""

DRIVER_535_LACKS = "cuCtxRecordEvent", "cuFuncLoad"


def build_stand_ins(folder, without=()):
    """`without` names functions that the driver lacks."""
    build = [
        *BUILD,
        "-isystem",
        find_cupti().parents[1] / "include",
        *(f"-D{name}=no_{name}" for name in without),
    ]
    for source, file, name in ("torch", *["libtorch_cpu.so"] * 2), ("cuda", "libcupti.so.13", "libcuda.so.1"):
        source = PROGRAMS / f"{source}_stand_in.cpp"
        subprocess.run([*build, source, "-o", folder / file, f"-Wl,-soname,{name}"], check=True)
    (folder / "libnvperf_host.so").symlink_to(find_cupti().with_name("libnvperf_host.so"))
    return folder
