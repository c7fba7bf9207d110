"""The default run with the real collector, where CUPTI, the driver or the GPU can do less than an H100's."""

import os
import subprocess
import sys

import pytest
from host_probe import BUILD, PROGRAMS
from stand_in_gpu import DRIVER_535_LACKS, LANESCOPE, build_stand_ins

from lanescope import store

# The stand-in can only sample.
TRIED_EXACT_COUNTS = "cuptiProfilerCounterDataImageCalculateSize is missing"


@pytest.fixture(scope="module")
def driver_580(tmp_path_factory):
    return build_stand_ins(tmp_path_factory.mktemp("580"))


@pytest.fixture(scope="module")
def driver_535(tmp_path_factory):
    return build_stand_ins(tmp_path_factory.mktemp("535"), DRIVER_535_LACKS)


def run(folder, output, *arguments, **variables):
    program = sys.executable, PROGRAMS / "training.py", folder, *arguments
    done = subprocess.run(
        [sys.executable, "-c", LANESCOPE, "run", "-o", output, "--", *program],
        env=os.environ | {f"STAND_IN_{name}": value for name, value in variables.items()},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 5, done.stderr
    profile = store.read(output)
    assert (profile.launches.duration_ns > 0).sum() == 1000 + 11 * len(arguments)
    assert {"aten::mm", "aten::add"} <= set(profile.operators.name)
    assert "incomplete" not in " ".join(profile.notes)
    return done, profile


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"NO_COUNTERS": "1"}, "may not read the GPU's counters"),
        ({"CUDA": "12", "RELEASE": "26"}, TRIED_EXACT_COUNTS),
        ({"CUDA": "12", "RELEASE": "18"}, "counters need a CUPTI from 12.4"),
        ({"RELEASE": "140000"}, "counters need a CUPTI from 12.4"),
        ({"RELEASE": "28", "CHIP": "GV100"}, TRIED_EXACT_COUNTS),
    ],
)
def test_without_samples_the_step_is_diagnosed_and_one_note_says_why(driver_580, tmp_path, variables, words):
    done, profile = run(driver_580, tmp_path / "p.lsp", **variables)
    assert len(profile.notes) == 2, profile.notes
    note = profile.notes[0]  # the other gives the exit status
    assert words in note and not profile.metrics
    assert "A step takes" in done.stdout and "Found without counters" in done.stdout


@pytest.mark.parametrize(
    ("driver", "variables"),
    [("driver_580", {"RELEASE": "28"}), ("driver_535", {"RELEASE": "28"}), ("driver_580", {"CHIP": "GZ100"})],
)
def test_it_samples_with_12_9_under_any_driver_and_on_a_new_chip(request, tmp_path, driver, variables):
    _, profile = run(request.getfixturevalue(driver), tmp_path / "p.lsp", **variables)
    assert len(set(profile.kernels_of(profile.metrics["sampled__instructions"]))) == 2


@pytest.mark.parametrize("release", [18, 22, 26])
def test_its_own_cupti_samples_beside_one_of_the_programs_that_cannot(
    driver_580, tmp_path, monkeypatch, release
):
    source, older = tmp_path / "older.cpp", tmp_path / "libcupti.so.12"
    source.write_text(f'extern "C" int cuptiGetVersion(int* number) {{ return *number = {release}, 0; }}')
    subprocess.run([*BUILD, source, "-o", older], check=True)
    monkeypatch.setenv("LD_PRELOAD", str(older))
    monkeypatch.setenv("LANESCOPE_CUPTI", str(driver_580 / "libcupti.so.13"))
    _, profile = run(driver_580, tmp_path / "p.lsp")
    assert len(set(profile.kernels_of(profile.metrics["sampled__instructions"]))) == 2


def run_script(folder, output, script, *flags, **variables):
    """The script finds the stand-in started, as `cuda`."""
    start = f"""
import ctypes
cuda = ctypes.CDLL({str(folder / "libcupti.so.13")!r})
cuda.start(b"", ctypes.c_size_t(0))
"""
    subprocess.run(
        [sys.executable, "-c", LANESCOPE, "run", *flags, "-o", output, sys.executable, "-c", start + script],
        env=os.environ | {f"STAND_IN_{name}": value for name, value in variables.items()},
        check=True,
    )
    return store.read(output)


def test_a_program_may_exit_while_the_counters_are_being_opened(driver_580, tmp_path):
    script = """
cuda.launch(name := b"triton_poi_fused_add", 1000)
while not cuda.profiler_is_starting():
    pass
"""
    profile = run_script(driver_580, tmp_path / "p.lsp", script, SLOW_START="1")
    assert profile.launches.duration_ns.tolist() == [1e6]


def test_a_graph_keeps_its_times_when_it_runs_on_after_the_profiler_stops(driver_580, tmp_path):
    script = """
cuda.begin_graph(), cuda.launch(name := b"node", 1000), cuda.end_graph()
for on in 0, 1, 0, 0, 1, 1, 0, 0:
    cuda.set_profiling(on), cuda.launch_graph()
"""
    profile = run_script(driver_580, tmp_path / "p.lsp", script, "--set", "trace", "--profiler-api")
    assert profile.launches.duration_ns.tolist() == [1e6] * 3


@pytest.mark.parametrize("blocked_ms", [20, 60_000])
def test_a_program_exits_under_cupti_12_while_a_thread_launches_a_graph(driver_580, tmp_path, blocked_ms):
    script = f"""
import threading, time
cuda.begin_graph(), cuda.launch(name := b"node", 1000), cuda.end_graph()
cuda.launch_graph(), cuda.block_graph_launches({blocked_ms})
threading.Thread(target=cuda.launch_graphs_without_end, daemon=True).start()
time.sleep(0.3)
"""
    profile = run_script(driver_580, tmp_path / "p.lsp", script, "--set", "trace", RELEASE="28")
    assert profile.launches.duration_ns[0] == 1e6 and not profile.info["partial"]


def test_an_old_driver_never_waits_for_work_that_may_not_end(driver_535, tmp_path):
    done, profile = run(driver_535, tmp_path / "p.lsp", "own", RELEASE="28")
    assert done.stdout.split()[0] == "0"
    assert "A driver before 555" in " ".join(profile.notes)
