"""`run --standby` and `capture` with the real collector, on stand-ins for CUDA and PyTorch."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from host_probe import PROGRAMS
from stand_in_gpu import DRIVER_535_LACKS, LANESCOPE, build_stand_ins
from typer.testing import CliRunner

import lanescope
from lanescope import store
from lanescope.assembly.nvidia.cubin import Cubin
from lanescope.cli import app
from lanescope.collect.nvidia.standby.folder import parent_of

CUBIN = Path(__file__).parents[2] / "assembly" / "nvidia" / "fixtures" / "triton" / "softmax.cubin"
(SYMBOL,) = Cubin(CUBIN.read_bytes()).kernels()
TWO_RANKS = 'exec 3<&0; RANK=1 "$@" <&3 & RANK=0 "$@"'


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return build_stand_ins(tmp_path_factory.mktemp("stand-ins"))


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Job:
    def __init__(self, folder, command, variables):
        self.folder = folder
        self.run = subprocess.Popen(
            [sys.executable, "-c", LANESCOPE, "run", "--standby", "--", *command],
            env={**os.environ, "TMPDIR": str(folder), **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.greeting = self.run.stderr.readline()

    def ask(self, line="how are you"):
        print(line, file=self.run.stdin, flush=True)
        return json.loads(self.run.stdout.readline())

    def is_at_rest(self):
        return not any(self.ask()["held"].values())

    def begin_capture(self, seconds=300):
        command = ["capture", str(self.run.pid), "--seconds", str(seconds), "-o", "long.lsp"]
        capture = subprocess.Popen([sys.executable, "-c", LANESCOPE, *command], stdout=subprocess.DEVNULL)
        eventually(lambda: self.ask()["held"]["traced"])
        return capture


@pytest.fixture
def start(stand_ins, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jobs = []

    def start(*launcher, driver=stand_ins, **variables):
        server = [sys.executable, PROGRAMS / "server.py", driver, CUBIN, SYMBOL]
        jobs.append(Job(tmp_path_factory.mktemp("t"), [*launcher, *server], variables))
        return jobs[-1]

    yield start
    for job in jobs:
        with suppress(ProcessLookupError):
            os.killpg(job.run.pid, signal.SIGKILL)
        job.run.communicate()


def capture(pid, *flags):
    return CliRunner().invoke(app, ["capture", str(pid), "--seconds", "1", *flags])


def captured(pid):
    done = capture(pid, "-f", "-o", "p.lsp")
    assert done.exit_code == 0, done.output
    return store.read(Path("p.lsp"))


def operators_by_kernel(profile):
    launches = profile.launches.take(profile.launches.operator >= 0)
    names = [profile.kernels[kernel].name for kernel in launches.kernel]
    return set(zip(names, profile.operators.name[launches.operator], strict=True))


def test_each_capture_is_whole_and_the_job_rests_in_between(start):
    job = start()
    assert f"lanescope capture {job.run.pid}" in job.greeting
    for pid in job.run.pid, job.ask()["pid"], job.run.pid:
        eventually(job.is_at_rest)
        began_ns = time.time_ns()
        profile = captured(pid)
        assert began_ns < profile.info["start_unix_ns"] and "exit_status" not in profile.info
        assert not profile.info["partial"] and len(profile.notes) == 1, profile.notes
        assert set(profile.launches.duration_ns) == {900e3, 500e3, 200e3}
        assert (profile.launches.start_ns > 0).all()
        assert set(profile.markers.name) == {"step"} and "cuStreamSynchronize" in profile.calls.name
        assert not (profile.operators.start_ns < 0).any() and not (profile.python_spans.start_ns < 0).any()

        # The graph was captured, and its code loaded, before any of this.
        expected = {(SYMBOL, "aten::softmax"), ("project", "aten::linear"), ("pick", "aten::argmax")}
        assert operators_by_kernel(profile) == expected
        assert [profile.kernels[k].name for each in profile.binaries for k in each.kernels] == [SYMBOL]
        read = profile.metrics["sampled__dram_bytes_read"]
        assert len(set(profile.kernels_of(read))) == 3
        assert np.allclose(read.values, 1000 * profile.launches.duration_ns[read.rows], rtol=0.05)

    eventually(job.is_at_rest)
    # If that is done in the middle of a few of a thread's calls, CUPTI reports none of them ever again.
    assert not job.ask()["callbacks_turned_off"]
    assert job.run.communicate() == ("", "") and job.run.returncode == 5
    assert not list(job.folder.iterdir())


def test_work_that_is_unfinished_at_the_end_is_no_part_of_a_capture(start, tmp_path_factory):
    # This driver cannot wait for it.
    job = start(driver=build_stand_ins(tmp_path_factory.mktemp("535"), DRIVER_535_LACKS))
    job.ask()
    launches = captured(job.run.pid).launches
    assert launches.graph.any() and (launches.duration_ns[launches.graph] > 0).all()


@pytest.mark.parametrize(("ahead_ms", "seconds"), [(30, 1), (3000, 4)])
def test_a_server_that_queues_ahead_keeps_its_times_and_leaks_nothing(start, ahead_ms, seconds):
    job = start(STAND_IN_AHEAD_MS=str(ahead_ms))
    job.ask()
    for earlier_captures in range(2):
        assert capture(job.run.pid, "--seconds", str(seconds), "-f", "-o", "p.lsp").exit_code == 0
        profile = store.read(Path("p.lsp"))
        launches = profile.launches
        assert set(launches.duration_ns[launches.graph & ~launches.disturbed]) == {900e3, 500e3}
        assert (launches.start_ns > 0).all() and launches.disturbed.sum() == 2 * earlier_captures
        assert ahead_ms > 1000 or not any(kernel.unmeasured for kernel in profile.kernels)
        assert any("far ahead" in note for note in profile.notes) == (ahead_ms > 1000)
        assert job.is_at_rest() and not job.ask()["leaks"]


def test_a_capture_in_which_nothing_finished_says_so(start):
    job = start(STAND_IN_AHEAD_MS="5000")
    job.ask()
    time.sleep(1)  # for the queue to fill
    profile = captured(job.run.pid)
    notes = " ".join(profile.notes)
    assert np.isnan(profile.launches.duration_ns).all() and "the last 100% of launch calls" in notes
    assert "under 5 µs" not in notes


def test_cupti_12_ends_no_trace_during_the_launch_of_a_graph(start):
    job = start(STAND_IN_RELEASE="28")
    job.ask("900")
    for _ in range(2):
        launches = captured(job.run.pid).launches
        assert (launches.start_ns > 0).all() and set(launches.duration_ns) == {900e3, 500e3, 200e3}
    eventually(job.is_at_rest)


def test_a_capture_of_brief_kernels_does_not_blame_its_length(start):
    job = start(STAND_IN_SPEED_UP="400")
    job.ask()
    assert {kernel.unmeasured.kind for kernel in captured(job.run.pid).kernels} == {"too-short"}


def test_a_graph_keeps_its_operators_whenever_it_was_captured(start):
    job = start()
    job.ask("aten::at_rest")
    eventually(job.is_at_rest)
    profile = captured(job.run.pid)
    assert ("project", "aten::at_rest") in operators_by_kernel(profile)
    assert "aten::linear" not in profile.operators.name

    long = job.begin_capture()
    job.ask("aten::meanwhile")
    long.send_signal(signal.SIGINT)
    assert long.wait() == 0 and Path("long.lsp").exists()
    assert ("project", "aten::meanwhile") in operators_by_kernel(captured(job.run.pid))


def test_a_capture_covers_every_process(start):
    job = start("sh", "-c", TWO_RANKS, "sh")
    eventually(
        lambda: (
            len(list(job.folder.glob("*/run-0/*.cubin"))) and len({job.ask()["pid"] for _ in range(9)}) == 2
        )
    )
    assert capture(job.run.pid, "-o", "rank%r.lsp").exit_code == 0
    assert [len(store.read(Path(f"rank{rank}.lsp")).kernels) for rank in (0, 1)] == [3, 3]


@pytest.mark.parametrize(("number", "seconds"), [(signal.SIGKILL, 300), (signal.SIGSTOP, 1)])
def test_the_job_rests_again_if_the_capture_is_killed_or_stopped(start, number, seconds):
    job = start()
    job.ask()
    long = job.begin_capture(seconds)
    assert "being captured already" in capture(job.run.pid).stderr
    long.send_signal(number)
    eventually(job.is_at_rest)
    long.kill()
    long.wait()
    assert len(captured(job.run.pid).kernels) == 3
    assert not list(job.folder.glob("*/capture-*"))


def test_the_job_runs_on_if_run_is_killed(start):
    job = start()
    pid = job.ask()["pid"]
    long = job.begin_capture()
    job.run.kill()
    long.send_signal(signal.SIGINT)
    assert long.wait() == 0
    eventually(job.is_at_rest)
    profile = captured(pid)
    assert len(profile.kernels) == 3 and "cannot reach lanescope" in profile.notes[0]


@pytest.mark.parametrize("killed", [False, True])
def test_a_job_that_ends_ends_its_capture(start, killed):
    job = start()
    pid = job.ask()["pid"]
    long = job.begin_capture()
    eventually(lambda: any(path.stat().st_size > 5000 for path in job.folder.glob("*/capture-*/*")))
    os.kill(pid, signal.SIGKILL) if killed else job.run.stdin.close()
    assert long.wait() == 0 and job.run.wait() == (137 if killed else 5)
    job.run.stdin = None
    profile = lanescope.load("long.lsp")
    assert profile.info["partial"] == killed and not list(job.folder.iterdir())
    assert "it has ended" in capture(pid).stderr


@pytest.mark.parametrize(
    ("machine", "kernels", "words"),
    [
        ({"NO_COUNTERS": "1"}, 3, "ERR_NVGPUCTRPERM"),
        ({"TAKEN": "1"}, 0, "Another profiler"),
        (
            {"CUDA": "12", "RELEASE": "26"},
            3,
            "older than 12.9, which sampling needs. A plain `lanescope run`",
        ),
        ({"RELEASE": "28", "CHIP": "GV100"}, 3, "A Volta GPU cannot sample. A plain `lanescope run`"),
    ],
)
def test_each_capture_says_what_it_lacks(start, machine, kernels, words):
    job = start(**{f"STAND_IN_{name}": value for name, value in machine.items()})
    job.ask()
    for _ in range(2):
        profile = captured(job.run.pid)
        assert len(profile.kernels) == kernels and words in profile.notes[0]


def test_a_job_that_has_not_started_cuda_is_told_so(start, tmp_path):
    job = start("sh", "-c", "echo '{}'; read line")
    job.run.stdout.readline()
    done = capture(job.run.pid)
    assert done.exit_code == 2 and "not started CUDA" in done.stderr and not list(tmp_path.iterdir())


def test_only_the_owner_may_capture(start, monkeypatch):
    job = start()
    job.ask()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert "another user" in capture(job.run.pid).stderr
    assert [path.stat().st_mode & 0o077 for path in job.folder.iterdir()] == [0, 0]


def test_other_processes_are_refused_with_the_cure():
    assert "lanescope run --standby -- PROGRAM" in capture(os.getpid()).stderr
    with subprocess.Popen(["true"]) as ended:
        eventually(lambda: parent_of(ended.pid) is None)
        assert "it has ended" in capture(ended.pid).stderr
    for seconds in "0", "nan", "1e9":
        assert "--seconds takes" in capture(os.getpid(), "--seconds", seconds).stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["-o", "p.lsp"], "saves nothing"), (["-k", "x"], "default set"), (["--set", "full"], "default set")],
)
def test_standby_takes_no_options_that_it_would_ignore(flags, words):
    done = CliRunner().invoke(app, ["run", "--standby", *flags, "--", "true"])
    assert done.exit_code == 2 and words in done.stderr
