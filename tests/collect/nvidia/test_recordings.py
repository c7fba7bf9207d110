"""Everything after the hardware, with CUPTI's real evaluator."""

import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from profiles import comparable
from scenarios import LOADS, METRICS, SCENARIOS, Report

import lanescope
from lanescope import store
from lanescope.analysis.summary import Summary
from lanescope.collect.nvidia import code, profile_reader
from lanescope.collect.nvidia.merging import Counted, Group
from lanescope.collect.nvidia.plan import PlanReader
from lanescope.collect.nvidia.records import (
    LAYOUTS,
    MAGIC,
    SHAPE,
    SWITCHING,
    Kind,
    ProblemKind,
    ProcessRecords,
)
from lanescope.collect.nvidia.spool_folder import Manifest
from lanescope.collect.nvidia.trace import _distinct
from lanescope.collect.nvidia.wire import FRAME, block
from lanescope.collect.request import Filters
from lanescope.model.code import SourceFile
from lanescope.views.overview import Overview


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(recordings, tmp_path, name):
    profile = lanescope.load(recordings / name)
    SCENARIOS[name].check(Report(profile))
    store.write(profile, tmp_path / "p.lsp")
    assert comparable(store.read(tmp_path / "p.lsp")) == comparable(profile)


def copied(recordings, name, folder):
    spool = shutil.copytree(recordings / name, folder / "spool", dirs_exist_ok=True)
    return spool, next(spool.glob("run-0/*.records"))


def blocks(content):
    offset = len(MAGIC)
    while offset < len(content):
        kind, size = FRAME.unpack_from(content, offset)
        yield kind, content[offset : offset + FRAME.size + size]
        offset += FRAME.size + size


@settings(max_examples=25)
@given(st.floats(0, 0.9999))
def test_a_torn_spool_gives_what_is_whole_and_never_a_wrong_value(recordings, tmp_path_factory, share):
    spool, file = copied(recordings, "one-shot", tmp_path_factory.getbasetemp())
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * share)])
    report = Report(lanescope.load(spool))
    assert "partial" in report.notes or "launched no kernel" in report.notes
    for index in range(12):
        if report.kernels.get(f"work<{index}>", {}).get("measured_launches"):
            assert report.value(f"work<{index}>") == 10 * index + 1


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        (ProblemKind.NO_COUNTERS, 35, "NVreg_RestrictProfilingToAdminUsers=0"),
        (ProblemKind.NO_COUNTERS, 26, "dcgmi profile --pause"),
        (ProblemKind.NO_COUNTERS, 999, "some call failed"),
        (ProblemKind.DROPPED_RANGES, 1200, "1,200 counted launches were discarded"),
        (ProblemKind.DROPPED_RECORDS, 5, "dropped 5 trace records"),
        (ProblemKind.NO_INSTRUCTION_COUNTS, 0, "no counts by instruction"),
    ],
)
def test_a_problem_is_explained_and_the_trace_is_kept(recordings, tmp_path, kind, status, words):
    spool, file = copied(recordings, "one-shot-step", tmp_path)
    problem = struct.pack("=II", kind, status) + block(b"some call failed")
    file.write_bytes(file.read_bytes() + FRAME.pack(Kind.PROBLEM, len(problem)) + problem)
    report = Report(lanescope.load(spool))
    assert words in report.notes
    assert len(report.kernels) == 13


@pytest.mark.parametrize("sampled", [False, True])
def test_a_capture_that_ends_before_any_window_is_told_to_last_longer(recordings, tmp_path, sampled):
    spool, file = copied(recordings, "long-graph", tmp_path)
    kept = (each for kind, each in blocks(file.read_bytes()) if sampled or kind != Kind.WINDOW)
    file.write_bytes(MAGIC + b"".join(kept))
    manifest = Manifest.read(spool)
    replace(manifest, info=manifest.info | {"standby_since_unix_ns": 1}).write(spool)
    assert ("--seconds 2" in Report(lanescope.load(spool)).notes) != sampled


def test_the_samples_of_stalls_are_not_listed_in_place_of_counters(recordings):
    profile = lanescope.load(recordings / "rehearsed-auto")
    profile.metrics = {name: each for name, each in profile.metrics.items() if "pcsamp" in name}
    overview = Overview(Summary(profile))
    assert profile.metrics and not overview.metric_matrix(overview.table(10), 10).rows


def test_a_run_that_was_never_made_leaves_its_passes_missing(recordings, tmp_path):
    spool, _ = copied(recordings, "known-application", tmp_path)
    shutil.rmtree(spool / "run-3")
    report = Report(lanescope.load(spool))
    assert "Only 2 of 3 passes" in report.kernels["copy"]["metrics"][METRICS[0]]["reason"]
    assert "Some passes are missing for 3 kernels" in report.notes


def test_runs_that_launch_differently_are_not_merged(recordings, tmp_path):
    spool, file = copied(recordings, "known-application", tmp_path)
    content = file.read_bytes()
    first = next(each for kind, each in blocks(content) if kind == Kind.KERNEL)
    file.write_bytes(content + first)
    report = Report(lanescope.load(spool))
    assert "a different number of times in each run" in report.kernels["copy"]["unmeasured"]


def test_nan_is_a_missing_value_with_a_reason(recordings, monkeypatch):
    monkeypatch.setattr(PlanReader, "replayed", lambda reader, _: np.full(len(reader.metrics), np.nan))
    value = Report(lanescope.load(recordings / "one-shot")).kernels["speak"]["metrics"][LOADS]
    assert value["value"] is None and "NaN" in value["reason"]


def test_another_cuptis_images_are_not_evaluated(recordings, monkeypatch):
    monkeypatch.setattr(profile_reader, "cupti_version", lambda _: 130500)
    report = Report(lanescope.load(recordings / "known-step"))
    assert "LANESCOPE_CUPTI=" in report.notes
    assert [(k["launches"], k["measured_launches"]) for k in report.kernels.values()] == [(30, 0)] * 3


@pytest.mark.parametrize(("work", "suspect"), [((16, 20), False), ((1e6, 1.04e6), False), ((100, 200), True)])
def test_only_a_real_difference_in_work_is_suspect(work, suspect):
    passes = {number: Counted(None, None, 0, instructions, 0) for number, instructions in enumerate(work)}
    assert Group(0, passes).suspect == suspect


def test_more_than_the_peak_is_suspect(recordings, monkeypatch):
    monkeypatch.setattr(PlanReader, "replayed", lambda reader, _: np.full(len(reader.metrics), 136.0))
    report = Report(lanescope.load(recordings / "one-shot"))
    assert [name for name in METRICS if report.kernels["speak"]["metrics"][name].get("suspect")] == [
        METRICS[0]
    ]
    assert "over 100%" in report.notes


@pytest.mark.parametrize(
    ("times", "suspect"), [((50e3, 51e3), False), ((50e3, 60e3), True), ((2e3, 2e3), True)]
)
def test_instructions_may_vary_more_in_a_long_kernel_whose_time_is_steady(times, suspect):
    passes = {n: Counted(None, None, 0, work, times[n]) for n, work in enumerate((1e6, 1.2e6))}
    assert Group(0, passes).suspect == suspect


def test_the_whole_records_of_a_torn_block_are_kept(recordings, tmp_path):
    spool, file = copied(recordings, "one-shot-step", tmp_path)
    content = file.read_bytes()
    kernels = next(each for kind, each in blocks(content) if kind == Kind.KERNEL)
    file.write_bytes(content[: content.index(kernels) + FRAME.size + LAYOUTS[Kind.KERNEL].itemsize + 9])
    profile = lanescope.load(spool)
    assert ((profile.launches.duration_ns > 0).sum(), profile.info["partial"]) == (1, True)


@pytest.mark.parametrize("lost", [False, True])
def test_launches_that_another_profiler_took_are_noticed(recordings, tmp_path, lost):
    spool, file = copied(recordings, "markers", tmp_path)
    correlation = int(ProcessRecords(file).table(Kind.KERNEL)["correlation"].max()) + lost
    file.write_bytes(file.read_bytes() + FRAME.pack(Kind.WITNESS, 4) + struct.pack("=I", correlation))
    assert ("another profiler" in Report(lanescope.load(spool)).notes) == lost


@pytest.mark.parametrize(
    ("extra_ns", "switching", "held_up"), [(2e6, True, True), (2e6, False, False), (9e6, True, False)]
)
def test_a_time_slice_that_the_sampler_took_is_no_kernels_time(
    recordings, tmp_path, extra_ns, switching, held_up
):
    spool, file = copied(recordings, "live", tmp_path)
    late = ProcessRecords(file).table(Kind.KERNEL)[-1:].copy()
    before = lanescope.load(spool)
    late["correlation"] += 100
    late["start"], late["end"] = late["start"] + 10**8, late["end"] + 10**8 + int(extra_ns)
    span = np.array([(late["start"][0] - 1, late["end"][0], 0, SWITCHING)], LAYOUTS[Kind.DISTURBANCE])
    with file.open("ab") as records:
        for kind, table in (Kind.KERNEL, late), (Kind.DISTURBANCE, span[:switching]):
            records.write(FRAME.pack(kind, table.nbytes) + table.tobytes())
    after = lanescope.load(spool)
    assert np.isnan(after.launches.duration_ns[-1]) == after.launches.disturbed[-1] == held_up
    assert after.notes == before.notes and len(after.disturbances) == len(before.disturbances)


@pytest.mark.parametrize("fields", [["start"], ["end"], ["start", "end"]])
def test_times_from_an_earlier_recording_are_no_launchs(recordings, tmp_path, fields):
    spool, file = copied(recordings, "sampled-graph", tmp_path)
    before, process = lanescope.load(spool), ProcessRecords(file)
    kernels = process.table(Kind.KERNEL)
    first = kernels[kernels["graph_node"] > 0][:1]
    spoilt = first.copy()
    for field in fields:
        spoilt[field] -= int(first["start"][0]) - process.start_ns + 10**9
    file.write_bytes(file.read_bytes().replace(first.tobytes(), spoilt.tobytes()))

    after = lanescope.load(spool)
    old, new = before.launches, after.launches
    of_call = new.correlation == first["correlation"]
    assert of_call.sum() > 1 and (new.start_ns > 0).all() and after.notes == before.notes
    assert np.isnan(new.duration_ns[of_call]).all() and new.disturbed[of_call].all()
    assert np.array_equal(new.duration_ns[~of_call], old.duration_ns[~of_call], equal_nan=True)


def test_a_capture_of_an_idle_job_says_when_to_capture(recordings, tmp_path):
    spool, _ = copied(recordings, "nothing", tmp_path)
    manifest = Manifest.read(spool)
    replace(manifest, info=manifest.info | {"standby_since_unix_ns": 1}).write(spool)
    (note,) = lanescope.load(spool).notes
    assert "no kernel during the capture" in note and "while it is busy" in note


def test_the_activity_of_kernels_that_a_filter_leaves_out_is_not_given_to_the_rest(recordings, tmp_path):
    spool, _ = copied(recordings, "live", tmp_path)
    manifest = Manifest.read(spool)
    replace(manifest, filters=Filters("multiply_on")).write(spool)
    whole, filtered = (Report(lanescope.load(each)) for each in (recordings / "live", spool))
    assert list(filtered.kernels) == ["multiply_on"]
    levels = [each.value("multiply_on", "sampled__dram_read") for each in (whole, filtered)]
    assert levels[1] == pytest.approx(levels[0], abs=0.01)


def test_a_spool_from_elsewhere_has_no_local_file_read_into_it(recordings, monkeypatch):
    monkeypatch.setattr(code, "source_files", lambda *_: {"scenarios.cu": SourceFile("text")})
    profile = lanescope.load(recordings / "rehearsed")
    assert len(profile.binaries) == 1 and not profile.sources


@given(st.lists(st.lists(st.integers(0, 2), min_size=12, max_size=12).map(tuple), max_size=30))
def test_shapes_are_numbered_in_the_order_of_their_first_launch(shapes):
    firsts, places = _distinct(np.array(shapes, SHAPE))
    distinct = list(dict.fromkeys(shapes))
    assert [shapes[row] for row in firsts] == distinct
    assert places.tolist() == [distinct.index(shape) for shape in shapes]
