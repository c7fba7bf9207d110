"""The collector's GPU-free parts, under the address, undefined-behaviour and thread sanitisers.

The scenarios in stress/ check what they can see themselves. What they leave on disk is checked here.
"""

import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from lanescope.assembly.nvidia.cubin import Cubin
from lanescope.collect.nvidia.records import Kind, Problem, ProblemKind, ProcessRecords
from lanescope.collect.nvidia.server import serving
from lanescope.collect.nvidia.trace import Trace
from lanescope.collect.request import Filters
from lanescope.model.errors import LanescopeError

NATIVE, STRESS = Path(__file__).parents[2] / "native", Path(__file__).with_name("stress")
CUBIN = Path(__file__).parents[1] / "assembly" / "nvidia" / "fixtures" / "triton" / "softmax.cubin"
GPU_FREE = (
    "io/*.cpp",
    "markers/*.cpp",
    "policy/steps/*.cpp",
    "policy/log.cpp",
    "policy/steady_state.cpp",
    "policy/window_planner.cpp",
    "interface.cpp",
    "settings.cpp",
    "standby.cpp",
)
SANITISERS = {"address": "address,undefined", "thread": "thread"}
WRITERS, KERNELS = 4, 20_000  # enough to fill the spool's buffer, and its memory of texts


def build(folder, sanitisers):
    nvtx = next(found for path in sys.path if (found := Path(path, "nvidia/cu13/include")).is_dir())
    compiler = f"c++ -std=c++17 -g1 -pthread -fsanitize={sanitisers} -fno-sanitize-recover".split()
    compiler += ["-Wall", "-Wextra", "-Werror", "-isystem", nvtx]
    compiler += [f"-I{each}" for each in (STRESS / "stand_in", NATIVE / "src", NATIVE / "include", STRESS)]
    run = partial(subprocess.run, cwd=folder, check=True)

    # Parsing the standard headers once halves the time.
    (folder / "common.h").write_text('#include "stress.h"\n')
    run([*compiler, "common.h"])
    # In its own folder it would find the real attachment.h.
    sources = [shutil.copy(NATIVE / "src" / "collector.cpp", folder), *STRESS.glob("*.cpp")]
    sources += [path for pattern in GPU_FREE for path in (NATIVE / "src").glob(pattern)]
    commands = [[*compiler, "-include", "common.h", "-c", s, "-o", f"{n}.o"] for n, s in enumerate(sources)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, commands))
    run([*compiler, *folder.glob("*.o"), "-o", "stress"])
    return folder / "stress"


class Stress:
    def __init__(self, sanitiser, program):
        self.sanitiser = sanitiser
        # Older sanitisers crash where addresses are very random. Containers may forbid turning that off.
        can_fix_addresses = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
        self._command = ["setarch", "-R", program] if can_fix_addresses else [program]

    def attempt(self, *arguments, **variables):
        environment = {"PATH": os.environ["PATH"], "TSAN_OPTIONS": "halt_on_error=1 atexit_sleep_ms=0"}
        environment |= {f"LANESCOPE_RUN_{name.upper()}": str(value) for name, value in variables.items()}
        command = [*self._command, *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    def __call__(self, *arguments, complaint="", **variables):
        done = self.attempt(*arguments, **variables)
        assert (done.returncode, done.stderr) == (0, complaint), done.stderr
        return done.stdout


@pytest.fixture(scope="module", params=SANITISERS)
def stress(request, tmp_path_factory):
    return Stress(request.param, build(tmp_path_factory.mktemp(request.param), SANITISERS[request.param]))


def spools(folder):
    return sorted(map(ProcessRecords, folder.glob("*.records")), key=lambda each: each.start_ns)


def markers(records):
    return Trace([records], Filters()).profile.markers


def kernels_in_order(records):
    """How many each writer left. They must be its first ones, with their own names."""
    table, counts = records.table(Kind.KERNEL), []
    for writer in range(WRITERS):
        own = table[table["stream"] == writer]
        assert own["correlation"].tolist() == list(range(len(own)))
        names = [records.texts[name] for name in own["shape"]["name"].tolist()]
        assert names == [f"{writer}/{index}" if index % 8 else "all" for index in range(len(own))]
        counts.append(len(own))
    assert sum(counts) == len(table)
    return counts


def test_the_sanitisers_catch_what_they_are_for(stress):
    faults = {
        "address": {"overflow": "heap-buffer-overflow", "undefined": "signed integer overflow"},
        "thread": {"race": "data race"},
    }
    for scenario, report in faults[stress.sanitiser].items():
        done = stress.attempt(scenario)
        assert done.returncode and report in done.stderr


@pytest.mark.parametrize(
    "scenario",
    [
        "answers_cut_short",
        "ranges_cover_the_right_threads",
        "range_between_configure_and_start",
        "memory_gate_loses_no_copy",
        "memory_gate_counts_calls",
        "tracing_gate_stops_busy_threads_and_outwaits_none",
        "runs_of_calls_are_left_out",
        "a_capture_holds_what_it_saw_launched_and_finished",
        "calls_are_known_by_name",
        "plans_while_kernels_are_added",
        "periodic_chores",
        "kernel_times_from_threads",
        "uniform_kernels_are_surveyed_once",
        "only_affordable_kernels_are_counted",
        "a_budget_waits_for_the_main_loop",
        "random_programs_in_several_contexts",
        "budgets_go_to_the_most_time",
    ],
)
def test_scenario_that_checks_itself(stress, tmp_path, scenario):
    stress(scenario, tmp_path)


def test_writers_and_a_flusher_lose_no_record(stress, tmp_path):
    stress("spool_with_flusher", tmp_path, WRITERS, KERNELS)
    (records,) = spools(tmp_path)
    assert records.finished and kernels_in_order(records) == [KERNELS] * WRITERS
    assert Counter(records.problems) == {
        Problem(ProblemKind.DROPPED_RECORDS, index, str(writer)): 1
        for writer in range(WRITERS)
        for index in range(0, KERNELS, 1000)
    }


def test_a_full_buffer_is_written_without_a_flush(stress, tmp_path):
    stress("spool_never_flushed", tmp_path, WRITERS, KERNELS)
    (records,) = spools(tmp_path)
    assert not records.finished and sum(kernels_in_order(records)) > WRITERS * KERNELS / 2


@pytest.mark.parametrize(("limit", "keeps_kernels"), [(0, False), (21, False), (600_001, True)])
def test_a_limit_on_file_size_is_reported_once_and_keeps_what_fits(stress, tmp_path, limit, keeps_kernels):
    complaint = "lanescope: the rest of this run cannot be recorded: File too large\n"
    stress("spool_with_flusher", tmp_path, WRITERS, 2000, limit, complaint=complaint)
    (records,) = spools(tmp_path)
    assert [path.stat().st_size for path in tmp_path.iterdir()] == [limit]
    assert not records.finished and any(kernels_in_order(records)) == keeps_kernels


class Reversing:
    def answer(self, question, content):
        if content.endswith(b"stop"):
            raise LanescopeError("told to stop")
        return bytes([question]) + content[::-1]


def test_each_thread_gets_its_own_answer_until_the_server_hangs_up(stress):
    with serving(Reversing()) as socket:
        stress("channel_shared_by_threads", socket)
    stress("channel_without_server", socket)


@pytest.fixture(scope="module")
def symbol():
    (only,) = Cubin(CUBIN.read_bytes()).kernels()
    return only


@pytest.mark.parametrize("lines", [True, False])
def test_a_cubin_is_saved_whole_under_each_crc(stress, tmp_path, symbol, lines):
    image, folder = CUBIN.read_bytes(), tmp_path / "saved"
    image = image if lines else image.replace(b".debug_line", b".debug_none")
    (tmp_path / "loaded").write_bytes(image)
    folder.mkdir()
    assert stress("cubins_from_threads", folder, tmp_path / "loaded", symbol) == f"{lines:d}"
    saved = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert saved == {f"{crc}.cubin": image for crc in (1, 2, 2**64 - 1)}


def test_a_cubin_that_does_not_fit_leaves_no_file(stress, tmp_path, symbol):
    assert stress("cubins_from_threads", tmp_path, CUBIN, symbol, 1000) == "1"
    assert not list(tmp_path.iterdir())


def test_a_damaged_cubin_is_never_read_past_its_end(stress, tmp_path, symbol):
    stress("damaged_cubins", tmp_path / "absent", CUBIN, symbol)


def test_nvtx_ranges_nest_within_each_thread(stress, tmp_path):
    threads, steps = 4, 200
    stress("nvtx_from_threads", threads, steps, spool=tmp_path)
    (records,) = spools(tmp_path)
    found = markers(records)
    outer = np.where(found.parent >= 0, found.name[found.parent], None)
    expected = Counter({("", None): 3, ("whole", None): 1, ("mark", "own"): threads * steps})
    for thread in range(threads):
        path = ["whole", f"step {thread}", "größe €😀", f"registered {thread}", "own"]
        expected.update(dict.fromkeys(zip(path[1:], path, strict=False), steps))
    assert Counter(zip(found.name, outer, strict=True)) == expected
    assert records.finished and not np.isnan(found.duration_ns).any()


def test_each_cycle_completes_a_spool_of_its_own(stress, tmp_path):
    stress("cycles_amid_work", tmp_path, 30)
    cycles = spools(tmp_path)
    assert [set(markers(each).name) - {"work"} for each in cycles] == [{f"cycle {n}"} for n in range(30)]
    assert all(each.finished and not each.problems for each in cycles)
    ranges, launches = cycles[0].table(Kind.RANGE), cycles[0].table(Kind.LAUNCH)
    in_range = launches["range"][launches["range"] > 0]
    assert len(in_range) and np.isin(in_range, ranges["id"]).all()


@pytest.mark.parametrize("failure", ["absent", "taken"])
def test_a_start_that_fails_says_why_and_can_be_repeated(stress, tmp_path, failure):
    stress("cycles_without_cuda", tmp_path, 20, failure)
    outcomes = [(each.finished, each.problems) for each in spools(tmp_path)]
    assert outcomes == [(True, [Problem(ProblemKind.NO_TRACE, 0, failure)])] * 20


@pytest.mark.parametrize("failure", ["", "absent", "taken"])
def test_an_injected_collector_starts_once_and_stops_at_exit(stress, tmp_path, failure):
    stress("injected_amid_work", spool=tmp_path, cupti=failure)
    (records,) = spools(tmp_path)
    assert records.finished and "injected" in markers(records).name
    assert [problem.text for problem in records.problems] == failure.split()


# The thread sanitiser cannot follow a child that starts threads.
@pytest.mark.parametrize("stress", ["address"], indirect=True)
def test_a_forked_child_leaves_its_parents_spool_alone(stress, tmp_path):
    stress("forked_child", spool=tmp_path)
    parent, child = spools(tmp_path)
    assert [list(markers(each).name) for each in (parent, child)] == [["parent"], ["child"]]
    assert parent.finished and child.finished and parent.pid != child.pid
