"""What the programs in gpu/programs/scenarios.cu must give. Checked on a GPU, and on recordings in CI."""

import io
import json
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest

from lanescope.analysis.summary import Summary
from lanescope.collect.request import Filters, Replay, Request
from lanescope.report.json_report import write_json

LOADS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
L2_REQUESTS, L2_SECTORS = (f"lts__t_{what}_srcunit_tex_op_read.sum" for what in ("requests", "sectors"))
WARPS, INSTRUCTIONS = "smsp__warps_launched.sum", "smsp__inst_executed.sum"
ADDITIONS = "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum"
# The first needs several passes of its own, so that they must be combined.
METRICS = (
    "gpu__compute_memory_access_throughput.avg.pct_of_peak_sustained_elapsed",
    LOADS,
    L2_REQUESTS,
    L2_SECTORS,
    WARPS,
    INSTRUCTIONS,
    "sm__cycles_elapsed.max",
)


class Report:
    def __init__(self, profile):
        self.profile, text = profile, io.StringIO()
        write_json(Summary(profile), text, per_launch=True)
        self.json = json.loads(text.getvalue())
        self.kernels = {k["name"].removeprefix("void ").partition("(")[0]: k for k in self.json["kernels"]}
        self.notes = " ".join(self.json["notes"])

    def value(self, kernel, metric=LOADS):
        return self.kernels[kernel]["metrics"][metric]["value"]

    def launches(self, kernel):
        index = self.json["kernels"].index(self.kernels[kernel])
        return [launch for launch in self.json["launches"] if launch["kernel"] == index]

    def loads(self, kernel):
        """For each measured launch."""
        return sorted(launch["metrics"][LOADS] for launch in self.launches(kernel) if launch["metrics"])

    def own(self, kernel, table):
        """The kernel's rows of a table by instruction."""
        return table.take(np.array([kernel in self.profile.kernels[k].name for k in table.kernel], bool))

    def commonest_stall(self, kernel):
        samples, totals = self.own(kernel, self.profile.samples), Counter()
        for reason, count in zip(samples.reason, samples.count, strict=True):
            totals[reason] += count
        return totals.most_common(1)[0][0]

    def counts(self):
        return {name: kernel["launches"] for name, kernel in self.kernels.items()}


@dataclass(frozen=True)
class Scenario:
    program: str
    check: object
    options: dict = field(default_factory=dict)
    status: int = 0

    def request(self, executable):
        return Request((str(executable), self.program), **{"metrics": METRICS, **self.options})


def known(report):
    assert report.counts() == {"copy": 30, "transpose": 30, "work<0>": 30}
    assert (report.value("copy", L2_REQUESTS), report.value("copy", L2_SECTORS)) == (4, 16)
    # 4 warps of 13 instructions, from nvcc 13.0 for sm_90. Tracing would add its own to these.
    assert report.value("copy", INSTRUCTIONS) == 52
    assert report.value("transpose", WARPS) == report.value("transpose") == 65536
    assert report.value("transpose", INSTRUCTIONS) == 65536 * 20
    assert report.value("work<0>") == 10
    assert (report.kernels["transpose"]["grid"], report.kernels["transpose"]["block"]) == (
        [256, 256, 1],
        [4, 4, 1],
    )
    for name, kernel in report.kernels.items():
        assert all(report.value(name, metric) is not None for metric in METRICS)
        assert not any(value.get("suspect") for value in kernel["metrics"].values())
        clean = [each["duration_ns"] for each in report.launches(name) if not each["disturbed"]]
        assert kernel["disturbed"] == (not clean)
        assert not clean or kernel["duration_ns"]["mean"] == pytest.approx(sum(clean) / len(clean), abs=0.01)
        assert 500 < kernel["duration_ns"]["min"] < 200_000
    assert report.notes == ""


def known_by_step(report):
    known(report)
    assert not any(launch["disturbed"] for launch in report.json["launches"][30:])


def known_in_every_launch(report):
    known(report)
    assert all(kernel["measured_launches"] == 30 for kernel in report.kernels.values())


def patched(report):
    for index, loads in enumerate((9, 99, 999, 9999)):
        assert (
            report.value(f"work<{index}>", ADDITIONS)
            == 32 * report.value(f"work<{index}>")
            == 32 * (loads + 1)
        )
    assert report.notes == ""


def one_shot(report):
    assert [report.value(f"work<{index}>") for index in range(12)] == [10 * index + 1 for index in range(12)]
    assert all(
        kernel["launches"] == 1 and kernel["duration_ns"]["mean"] > 0 for kernel in report.kernels.values()
    )
    assert report.notes == ""


def one_shot_by_step(report):
    assert all(report.value(kernel) is None for kernel in report.kernels)
    assert "No counters for 13 kernels (100.0% of GPU time)" in report.notes
    assert "--replay kernel" in report.kernels["speak"]["unmeasured"]


def irregular(report):
    assert set(report.loads("work<0>")) == {100, 1000}
    assert [report.value(f"work<{index}>") for index in (1, 2, 3)] == [10, 20, 30]
    assert "suspect" not in report.notes


def alternating(report):
    assert report.loads("work<0>") == [100, 1000]
    assert report.notes == ""


def drifting(report):
    assert report.kernels["work<0>"]["metrics"][LOADS]["suspect"]
    assert "suspect" not in report.kernels["work<1>"]["metrics"][LOADS]
    assert "Values are suspect for 1 kernel" in report.notes


def entry_points(report):
    direct = ["work<1>", "work<2>", "work<3>", "tiled", "ncclDevKernel_AllReduce"]
    assert report.counts() == {**dict.fromkeys(direct, 12), "work<4>": 24}
    assert [report.value(f"work<{index}>") for index in (1, 2, 3)] == [2, 3, 4]
    assert "CUDA graph" in report.kernels["work<4>"]["unmeasured"]
    assert "collective" in report.kernels["ncclDevKernel_AllReduce"]["unmeasured"]
    assert all(launch["duration_ns"] > 0 for launch in report.json["launches"])
    assert len({launch["stream"] for launch in report.launches("work<1>") + report.launches("tiled")}) == 1
    tiled = report.kernels["tiled"]
    assert (tiled["static_shared_bytes"], tiled["dynamic_shared_bytes"], tiled["local_bytes"]) == (
        1024,
        512,
        256,
    )
    transfers = {each["kind"]: (each["count"], each["bytes"]) for each in report.json["transfers"]}
    assert transfers == {
        "host-to-device": (1, 4 << 20),
        "device-to-host": (2, 8 << 20),
        "device-to-device": (12, 12 * 8192),
        "fill": (14, (8 << 20) + 12 * 4096),
    }


def with_api_calls(report):
    entry_points(report)
    calls = {each["name"]: each["count"] for each in report.json["api_calls"]}
    assert (calls["cudaMalloc"], calls["cudaGraphLaunch"], calls["cudaLaunchCooperativeKernel"]) == (
        3,
        12,
        12,
    )
    own = {
        "cuCtxSynchronize",
        "cuCtxPushCurrent",
        "cuMemGetInfo",
        "cuFuncGetAttribute",
        "cuStreamIsCapturing",
    }
    assert not own & calls.keys(), "the collector's own calls were traced"


def markers(report):
    around = {name: {launch["marker"] for launch in report.launches(name)} for name in report.kernels}
    expected = {"work<1>": {"step"}, "work<2>": {"größe"}, "work<3>": {"across threads"}}
    assert around == {f"work<{index}>": {None} for index in range(6)} | expected
    ranges = {each["name"]: (each["count"], each["launches"]) for each in report.json["ranges"]}
    assert ranges == {"step": (3, 6), "größe": (3, 3), "across threads": (1, 1)}
    assert [mark["name"] for mark in report.json["marks"]] == ["begin"]


def selects(*launches):
    def check(report):
        assert [report.json["kernels"][each["kernel"]]["name"][5:12] for each in report.json["launches"]] == [
            f"work<{index}>" for index in launches
        ]
        assert [report.value(f"work<{index}>") for index in launches] == [index + 1 for index in launches]

    return check


def loads_are(**expected):
    def check(report):
        assert {name: report.value(f"work<{name[1:]}>") for name in expected} == expected
        assert "suspect" not in report.notes

    return check


def long_step(report):
    loads_are(k0=10, k1=20, k2=30)(report)
    assert sum(launch["duration_ns"] > 0 for launch in report.json["launches"]) == 10 * 3001


def nothing(report):
    assert (report.kernels, report.notes) == ({}, "The program launched no kernel.")


def no_wait(report):
    assert report.kernels["work<0>"]["duration_ns"]["mean"] > 1e6


def killed(report):
    assert report.kernels["work<0>"]["duration_ns"]["mean"] > 0
    assert "partial" in report.notes


def forked(report):
    assert report.counts() == {"work<0>": 1, "work<1>": 1}
    assert report.notes == ""


def rehearsed(report):
    assert report.counts() == {"touch_everything": 1, "transpose": 1}
    assert report.value("transpose", "inst.executed") == 65536 * 20
    assert report.commonest_stall("transpose") == "long_scoreboard"
    assert sorted(k for binary in report.profile.binaries for k in binary.kernels) == [0, 1]
    assert report.kernels["transpose"]["attributes"]["reachable_bytes"] == 8 << 20
    assert {each["kind"] for each in report.json["transfers"]} == {"host-to-device", "device-to-host", "fill"}
    assert sum(each["count"] for each in report.json["transfers"]) == 5, "the collector's copies were traced"


def counted_by_instruction(report):
    counts = report.own("transpose", report.profile.instruction_counts)
    total = {name: counts.value[counts.name == name].sum() for name in set(counts.name)}
    assert total["executed"] == report.value("transpose", "inst.executed") == 65536 * 20
    # A warp of 4 rows of 4 floats touches 4 sectors to load and 4 to store, where 2 and 2 would do.
    assert (total["threads"], total["sectors"], total["ideal_sectors"]) == (
        16 * total["executed"],
        65536 * 8,
        65536 * 4,
    )


def conflicts_by_instruction(report):
    counts = report.own("conflicting", report.profile.instruction_counts)
    warps = 100 * 32
    assert counts.value[counts.name == "wavefronts"].tolist() == [warps, 32 * warps]
    assert counts.value[counts.name == "ideal_wavefronts"].tolist() == [warps, warps]


def read_cold(report):
    """Its input fits in L2, and was copied there just before."""
    assert report.value("transpose", "dram.bytes_read") == pytest.approx(4 << 20, rel=0.03)
    assert report.commonest_stall("transpose") == "long_scoreboard"


def stalls_of_two_limits(report):
    assert report.commonest_stall("stream_through") == "long_scoreboard"
    assert report.commonest_stall("multiply_on") in ("not_selected", "math_pipe_throttle", "wait")
    assert (
        report.value("stream_through", "stall.memory") > 70 > 5 > report.value("multiply_on", "stall.memory")
    )
    assert all(launch["duration_ns"] > 0 for launch in report.json["launches"])


def sampled_in_steps(report):
    stalls_of_two_limits(report)
    assert report.value("stream_through", "dram.bytes_read") == pytest.approx(1 << 28, rel=0.02)
    assert set(report.counts().values()) == {100}
    assert report.notes == ""


def activity_of_two_limits(report):
    # The copy's traffic is known, and the peak comes from the device's clock and bus.
    peak = report.json["devices"][0]["attributes"]["memory_bytes_per_second"]
    expected = 100 * (1 << 28) * 1e9 / report.kernels["stream_through"]["duration_ns"]["mean"] / peak
    read = report.kernels["stream_through"]["metrics"]["sampled__dram_read"]
    assert (read["value"], read["origin"]) == (pytest.approx(expected, abs=3), "estimated")
    assert report.value("multiply_on", "sampled__dram_read") < 3
    assert report.value("multiply_on", "sampled__units_active") > 90
    assert report.value("multiply_on", "sampled__tensor_active") < 1


def live(report):
    activity_of_two_limits(report)
    assert "too short" in report.kernels["work<0>"]["metrics"]["sampled__dram_read"]["reason"]
    assert not any(launch["disturbed"] for launch in report.json["launches"])
    assert len(report.profile.activity) > 200
    assert report.notes == ""


def sampled_in_graph(report):
    stalls_of_two_limits(report)
    activity_of_two_limits(report)
    assert set(report.counts().values()) == {8}


def long_graph(report):
    activity_of_two_limits(report)
    read = report.kernels["stream_through"]["metrics"]["dram.bytes_read"]
    assert (read["value"], read["origin"]) == (pytest.approx(1 << 28, rel=0.03), "estimated")
    assert set(report.counts().values()) == {2000}
    assert sum(launch["disturbed"] for launch in report.json["launches"]) < 30


def twenty_five(report):
    assert len(report.kernels) == 25
    for index in range(25):
        kernel = report.kernels[f"gather<{index}>"]
        assert report.value(f"gather<{index}>", "global.requests") == (index + 3) * 1024**2 // 32
        assert not kernel["lacks"] and len(report.own(f"gather<{index}>", report.profile.samples))
    assert sum(each["count"] for each in report.json["transfers"]) == 5, "the collector's copies were traced"
    assert report.notes == ""


def managed(report):
    read = report.kernels["scale_in_place"]["metrics"]["dram.bytes_read"]
    assert read["origin"] == "estimated" and 0.5 < read["value"] / (64 << 20) < 1.1
    assert "pinned or managed memory" in report.notes


def rehearsed_safely(report):
    """One of the two writes to pinned and managed memory, and to a variable of its module."""
    assert report.value("transpose", "inst.executed") == 65536 * 20
    assert report.commonest_stall("transpose") == "long_scoreboard"
    assert not any(
        value.get("origin") == "measured"
        for value in report.kernels["touch_everything"]["metrics"].values()
        if value["value"]
    )
    assert "pointers that its arguments do not show" in report.notes


def reset_in_window(report):
    assert report.counts() == {"stream_through": 4, "multiply_on": 4, "work<0>": 4, "work<1>": 1}
    assert report.value("work<1>", "inst.executed") > 0
    activity_of_two_limits(report)


def early_receive(report):
    assert report.counts() == {"work<0>": 31, "ncclDevKernel_SendRecv": 30, "arrive": 31}
    assert report.value("work<0>") == 10
    assert "collective" in report.kernels["ncclDevKernel_SendRecv"]["unmeasured"]


BASIC = {"metrics": (), "metric_set": "basic"}
STEP, TRACE = {"replay": Replay.STEP}, {"metrics": ()}
SCENARIOS = {
    "known-step": Scenario("known", known_by_step, STEP),
    "patched": Scenario("patched", patched, {**STEP, "metrics": (LOADS, L2_SECTORS, ADDITIONS)}),
    "known-auto": Scenario("known", known),
    "known-kernel": Scenario("known", known_in_every_launch, {"replay": Replay.KERNEL}),
    "known-application": Scenario("known", known_in_every_launch, {"replay": Replay.APPLICATION}),
    "one-shot": Scenario("one-shot", one_shot),
    "one-shot-step": Scenario("one-shot", one_shot_by_step, STEP),
    "irregular": Scenario("irregular", irregular, STEP),
    "alternating": Scenario("alternating", alternating),
    "drifting": Scenario("drifting", drifting, STEP),
    "entry-points-step": Scenario("entry-points", entry_points, STEP),
    "entry-points-api": Scenario("entry-points", with_api_calls, {"api_trace": True}),
    "markers": Scenario("markers", markers, TRACE),
    "filter-marker": Scenario("markers", selects(1, 2, 1, 2, 1, 2), {"filters": Filters(marker="step")}),
    "filter-count": Scenario("markers", selects(2, 3), {"filters": Filters("<[234]>", 2, 2, gpus=(0,))}),
    "filter-profiler-api": Scenario("markers", selects(4, 4), {"filters": Filters(profiler_api=True)}),
    "drifting-auto": Scenario("drifting", drifting),
    "growing": Scenario("growing", loads_are(k0=10, k1=20), STEP),
    "threads": Scenario("threads", loads_are(k0=5, k1=10, k2=20, k3=30), STEP),
    "long-step": Scenario("long-step", long_step, STEP),
    "reset": Scenario("reset", loads_are(k0=10, k1=20)),
    "nothing": Scenario("nothing", nothing),
    "no-wait": Scenario("no-wait", no_wait, TRACE, status=7),
    "killed": Scenario("killed", killed, TRACE, status=3),
    "fork": Scenario("fork", forked),
    "rehearsed": Scenario("rehearsed", rehearsed, {**BASIC, "replay": Replay.KERNEL}),
    "rehearsed-auto": Scenario("rehearsed", rehearsed_safely, BASIC),
    "twenty-five": Scenario("twenty-five", twenty_five, BASIC),
    "managed": Scenario("managed", managed, BASIC),
    "long-graph": Scenario("long-graph", long_graph, BASIC),
    "reset-in-window": Scenario("reset-in-window", reset_in_window, BASIC),
    "by-instruction": Scenario(
        "rehearsed", counted_by_instruction, {**BASIC, "metric_set": "full", "filters": Filters("transpose")}
    ),
    "conflicts": Scenario(
        "conflicts",
        conflicts_by_instruction,
        {**BASIC, "metric_set": "full", "filters": Filters("conflicting")},
    ),
    "cold-caches": Scenario("rehearsed", read_cold, {**BASIC, "replay": Replay.KERNEL, "cold_caches": True}),
    "sampled-step": Scenario("two-limits", sampled_in_steps, BASIC | STEP),
    "sampled-application": Scenario("rehearsed", rehearsed, {**BASIC, "replay": Replay.APPLICATION}),
    "sampled-graph": Scenario("graph", sampled_in_graph, BASIC),
    "live": Scenario("two-limits", live, {**BASIC, "metric_set": "live"}),
    "loader": Scenario("loader", loads_are(k0=10, k1=20)),
    "pooled": Scenario("pooled", loads_are(k0=10), {"metric_set": "basic"}),
    "early-receive": Scenario("early-receive", early_receive, {**STEP, "metric_set": "basic"}),
}
