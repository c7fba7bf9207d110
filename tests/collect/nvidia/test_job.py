"""`run` up to where it needs a GPU: the real collector and planner, on a machine said to have an H100."""

import shutil
import socket
import struct
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scenarios import METRICS, Report
from typer.testing import CliRunner

import lanescope
from lanescope.cli import app
from lanescope.collect import nvidia
from lanescope.collect.nvidia import machine
from lanescope.collect.nvidia.doctor import run_checks
from lanescope.collect.nvidia.job import NvidiaJob
from lanescope.collect.nvidia.records import ProcessRecords
from lanescope.collect.nvidia.server import Answers, serving
from lanescope.collect.nvidia.wire import FRAME, WireReader, block
from lanescope.collect.request import Filters, Replay, Request
from lanescope.metrics.nvidia.libraries import find_cupti
from lanescope.model.profile import Device

MARKING_PROGRAM = r"""
#include <nvtx3/nvToolsExt.h>
int main() {
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxRangePushA("outer");
  const int depth = nvtxRangePushW(L"größe €😀");
  nvtxMarkA("mark");
  nvtxDomainRangePushEx(domain, &event);
  nvtxRangePop();
  nvtxDomainRangePop(domain);
  nvtxRangeStartA("never ended");
  nvtxRangePop();
  return depth != 1 || nvtxRangePop() >= 0;
}
"""


@pytest.fixture(autouse=True)
def said_to_have_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "gpus", lambda: (Device(0, "nvidia", "Test GPU", "GH100"),))
    monkeypatch.setattr(machine, "cuda_version", lambda: (13, 0))
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, ["run", *arguments])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--metrics", "dram__bytes_raed.sum"], "dram__bytes_read.sum"),
        (["--gpu", "1"], "no GPU 1"),
        (["--budget", "0"], "above 0"),
        (["--budget", "nan"], "above 0"),
        (["--budget", "2", "--replay", "application"], "cannot keep to a budget"),
        (["--cold-caches"], "with --replay kernel"),
        (["--cold-caches", "--replay", "kernel", "--set", "trace"], "counters to count"),
        (["--set", "live", "--metrics", "l2.hit_rate"], "another run"),
        (["-o", "absent/%r/p.lsp"], "Cannot write"),
        (["-k", "copy("], "not a regular expression"),
        (["-o", "absent/p.lsp"], "Cannot write"),
        (["-o", "."], "not a regular file"),
    ],
)
def test_bad_input_is_refused_before_the_program_starts(tmp_path, flags, words):
    done = run(*flags, "--", "touch", "started")
    assert done.exit_code == 2 and words in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_program_without_kernels_is_told_so_and_its_status_is_returned(tmp_path):
    for _ in range(2):
        done = run("--", "sh", "-c", "exit 7")
        assert done.exit_code == 7
        assert "launched no kernel" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sh-2.lsp", "sh.lsp"]


def test_the_spool_is_kept_if_the_profile_cannot_be_written(tmp_path):
    error = run("-o", "p.lsp", "--", "touch", "p.lsp").stderr
    (spool,) = tmp_path.glob("*.spool")
    assert f"lanescope report {spool}" in error
    assert lanescope.load(spool).info["command"] == ["touch", "p.lsp"]


def test_a_dry_run_prints_one_command_for_the_trace_and_one_for_each_pass(tmp_path):
    flags = "--dry-run", "--replay", "application", "--metrics", "l2.hit_rate"
    commands = run(*flags, "--", "echo", "two words").stdout.splitlines()
    assert [command.endswith(" echo 'two words'") for command in commands] == [True] * 3
    assert list(tmp_path.iterdir()) == []


def test_nvtx_reaches_the_collector_before_cuda_starts(tmp_path):
    headers = find_cupti().parents[1] / "include"
    subprocess.run(
        ["c++", "-xc++", "-I", headers, "-", "-o", "marking", "-ldl"],
        input=MARKING_PROGRAM.encode(),
        check=True,
    )
    job = nvidia.prepare(Request(("./marking",)))
    assert job.run(tmp_path, lambda _: None) == 0
    profile = job.profile(tmp_path)
    assert profile.markers.name.tolist() == ["outer", "größe €😀", "mark", "registered", "never ended"]
    assert profile.markers.parent.tolist() == [-1, 0, 1, -1, -1]
    assert np.isnan(profile.markers.duration_ns).tolist() == [False] * 4 + [True]
    assert Report(profile).notes == "The program launched no kernel."


def test_the_collectors_questions_are_answered(recordings):
    def ask(question, content):
        connection.sendall(FRAME.pack(question, len(content)) + content)
        return connection.recv(FRAME.unpack(connection.recv(FRAME.size))[1], socket.MSG_WAITALL)

    def plan(chip):
        return WireReader(ask(0, block(chip) + struct.pack("=I", 130001) + block(bytes(find_cupti()))))

    capture = ProcessRecords(next(recordings.glob("known-step/run-0/*.records"))).captures[0]
    request = Request((sys.executable,), metrics=METRICS, filters=Filters(r"^copy\(float"))
    with serving(Answers(request)) as path, socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        assert "CUPTI, 13.0, does not know this GPU" in plan(b"GZ100").text()
        assert plan(b"GH100").text() == ""
        assert [ask(1, block(symbol))[0] for symbol in (b"_Z4copyPKfPf", b"other")] == [1, 0]
        samples = np.frombuffer(ask(2, struct.pack("=II", 0, 0) + block(capture.image()))).reshape(-1, 2)
        assert samples[:2, 0].tolist() == [52, 65536 * 20]
        lists = WireReader(ask(5, block(b"GH100") + struct.pack("=I", 132)))
        capacity, _, count = lists.numbers("IQI")
        assert capacity > 1000 and "dram__bytes_read.sum" in [lists.text() for _ in range(count)]
        (cubin,) = recordings.glob("known-step/run-0/*.cubin")
        where = block(bytes(cubin.parent)) + struct.pack("=Q", int(cubin.stem))
        # Whether it may wait, writes beyond its arguments, and has unknown code.
        assert list(ask(6, block(b"_Z4copyPKfPf") + where)) == [0, 0, 0]
        assert list(ask(6, block(b"_Z22ncclDevKernel_SendRecvPVii") + where)) == [1, 0, 0]
        assert list(ask(6, block(b"_Z16touch_everythingPiS_Pf") + where)) == [0, 1, 0]
        assert list(ask(6, block(b"unseen") + block(bytes(cubin.parent)))) == [1, 1, 1]
    assert not Path(path).exists()


@pytest.mark.parametrize("flags", [["--format", "json"], ["--brief"], ["--brief", "--format", "json"]])
def test_the_summary_is_what_report_would_print(recordings, monkeypatch, flags):
    def replay(_, spool, __):
        shutil.copytree(recordings / "sampled-step", spool, dirs_exist_ok=True)
        return 0

    monkeypatch.setattr(NvidiaJob, "run", replay)
    shown = run(*flags, "-o", "p.lsp", "--", "true").stdout
    assert "stream_through" in shown
    assert shown == "\n" + CliRunner().invoke(app, ["report", "p.lsp", *flags]).stdout


def test_each_process_that_used_the_gpu_gets_its_own_file(recordings, tmp_path, monkeypatch):
    def replay_two_runs(_, spool, __):
        for name in "one-shot-step", "drifting":
            shutil.copytree(recordings / name, spool, dirs_exist_ok=True)
        return 0

    monkeypatch.setattr(NvidiaJob, "run", replay_two_runs)
    done = run("-o", "%h/%p.lsp", "--", "true")
    assert "Saved 2 files" in done.stderr
    profiles = {path.stem: lanescope.load(path) for path in tmp_path.glob("*/*.lsp")}
    assert sorted(len(each.kernels) for each in profiles.values()) == [2, 13]
    assert all([str(process.id) for process in each.processes] == [name] for name, each in profiles.items())


def test_launch_names_alone_need_only_a_trace(tmp_path):
    job = nvidia.prepare(Request(("true",), metrics=("launch__grid_dim_?",)))
    assert job.cost() == "Tracing, without counters."
    assert job.run(tmp_path, lambda _: None) == 0
    assert job.profile(tmp_path).requested == [f"launch__grid_dim_{axis}" for axis in "xyz"]


def said_to_have(monkeypatch, capability, cuda=13):
    gpu = machine.make_device(0, "Test GPU", bytes(16), 1 << 30, dict(zip((75, 76), capability, strict=True)))
    monkeypatch.setattr(machine, "gpus", lambda: (gpu,))
    monkeypatch.setattr(machine, "cuda_version", lambda: (cuda, 0))


@pytest.mark.parametrize(
    ("capability", "cuda", "cupti"), [((9, 0), 13, 13), ((9, 0), 14, 13), ((7, 5), 12, 12), ((7, 0), 13, 12)]
)
def test_cupti_is_chosen_by_the_driver_and_the_gpu(monkeypatch, capability, cuda, cupti):
    said_to_have(monkeypatch, capability, cuda)
    done = run("--dry-run", "--metrics", "l2.hit_rate", "--", "true")
    assert f"LANESCOPE_RUN_CUPTI={find_cupti(cupti)} " in done.stdout
    driver, _, library = islice(run_checks(), 3)
    assert not driver.cure and not library.cure and str(find_cupti(cupti)) in library.finding


@pytest.mark.parametrize("flags", [[], ["--metrics", "l2.hit_rate"]])
@pytest.mark.parametrize(
    ("capability", "words"), [((15, 0), "not in lanescope's tables"), ((6, 0), "older than Volta")]
)
def test_a_gpu_outside_the_tables_is_run_with_a_note(monkeypatch, flags, capability, words):
    said_to_have(monkeypatch, capability)
    assert run(*flags, "-o", "p.lsp", "--", "sh", "-c", "exit 7").exit_code == 7
    assert words in lanescope.load("p.lsp").notes[0]


def test_the_program_runs_once_for_each_pass_that_its_own_cupti_needs(monkeypatch, tmp_path):
    def run_once(_, variables, rerun):
        runs.append((variables["LANESCOPE_RUN_PASS"], answers.last_run))
        if rerun:
            answers.answer(0, block(b"GV100") + struct.pack("=I", 28) + block(bytes(find_cupti(12))))
        return 0

    monkeypatch.setattr("lanescope.collect.nvidia.job.run_program", run_once)
    monkeypatch.setattr("lanescope.collect.nvidia.job._longest_kernel_ns", lambda _: 1.0)
    job, runs = NvidiaJob(Request(("true",), "basic", replay=Replay.APPLICATION)), []
    answers, planned = job._prepared.answers, job._prepared.passes
    job.run(tmp_path, lambda _: None)
    assert answers.passes > planned
    assert runs[1:] == [(str(each), each == answers.passes) for each in range(answers.passes + 1)]
    assert job.profile(tmp_path).info["passes"] == answers.passes + 1
