"""Profiles that hold what reports find hard: shapes, builds, ranks, callers, estimates and slow counting."""

import lzma
from pathlib import Path

import numpy as np

import lanescope
from lanescope import store
from lanescope.model.metric import Metric, Origin
from lanescope.model.profile import Device, Kernel, Profile
from lanescope.model.tables import CallSites, Launches, Transfers

RECORDINGS = Path(__file__).parent / "analysis/findings/recordings"
PEAK_BYTES_PER_NS = 3000
GPU = Device(
    0,
    "nvidia",
    "Test GPU",
    "GH100",
    {
        "compute_units": 132,
        "warp_size": 32,
        "clock_hz": 2e9,
        "memory_bytes_per_second": PEAK_BYTES_PER_NS * 1e9,
    },
)
STEPS = 12
# A step: each launch's kernel, its time and its row of the call sites.
_STEP = [
    (0, 400e3, 0),
    (1, 300e3, 0),
    (2, 200e3, 1),
    (3, 500e3, 1),
    (3, 500e3, 2),
    (4, 20e3, 2),
    (5, 90e3, -1),
]


def training():
    """softmax has two shapes and two builds of one, and is the second longest function."""

    def kernel(name, grid, block, registers=32):
        return Kernel(name, 0, (grid, 1, 1), (block, 1, 1), registers, 0, 0, 0)

    kernels = [
        kernel("softmax(float*)", 33, 256),
        kernel("softmax(float*)", 10560, 256),
        kernel("softmax(float*)", 10560, 256, registers=64),
        kernel("stream(float*)", 10560, 256),
        kernel("scale(float*)", 10560, 256),
        kernel("gather(int*)", 10560, 16),
    ]
    which, durations, sites = (np.tile(column, STEPS) for column in zip(*_STEP, strict=True))
    # Counting held scale's first launch up by half.
    durations[5] = 30e3
    starts = np.cumsum(durations + 2000) - durations
    launches = Launches(
        kernel=which, start_ns=starts, duration_ns=durations, site=sites, disturbed=np.arange(len(which)) == 5
    )
    metrics = [
        Metric("gpu__time_duration.sum", "ns", [3, 5], [500e3, 30e3]),
        Metric(
            "dram__bytes_read.sum",
            "byte",
            [3, 5],
            [0.9 * PEAK_BYTES_PER_NS * 500e3, 0.39 * PEAK_BYTES_PER_NS * 20e3],
        ),
        Metric("dram__bytes_write.sum", "byte", [3, 5], [0, 0]),
        Metric("smsp__issue_active.avg.pct_of_peak_sustained_active", "%", [3, 5], [12, 9]),
        Metric("occupancy.achieved", "%", [1], [80], origin=Origin.ESTIMATED, errors=[1.5]),
    ]
    profile = Profile([GPU], kernels, launches, {metric.name: metric for metric in metrics})
    profile.sites = CallSites(
        operator=["aten::softmax", "aten::add", "aten::mul"], file=["/app/train.py"] * 3, line=[10, 11, 11]
    )
    profile.transfers = Transfers(
        kind=["host-to-device"], bytes=[4096], device=[0], start_ns=[0], duration_ns=[1000]
    )
    profile.info["command"] = ["python", "/app/train.py"]
    profile.notes.append("It is made up.")
    return profile


def many_shapes(count, functions=100):
    """Each is launched twice, with times that fall from the first to the last."""
    kernels = [
        Kernel(f"function_{at % functions}(float*)", 0, (at // functions + 1, 1, 1), (256, 1, 1), 32)
        for at in range(count)
    ]
    durations = np.tile(np.linspace(90e3, 10e3, count), 2)
    launches = Launches(
        kernel=np.tile(np.arange(count), 2), start_ns=np.cumsum(durations), duration_ns=durations
    )
    return Profile([GPU], kernels, launches)


def saved(profile, path):
    store.write(profile, path, True)
    return path


def recording(name, folder, source=RECORDINGS):
    path = folder / f"{name}.lsp"
    path.write_bytes(lzma.decompress((source / f"{name}.lsp.xz").read_bytes()))
    return lanescope.load(path)
