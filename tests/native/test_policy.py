"""The collector's policies, compiled on their own and played made-up and recorded programs."""

import subprocess
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.collect.nvidia.records import Refusal

NATIVE = Path(__file__).parents[2] / "native" / "src"
USER, COMPILER, FRAMEWORK = range(3)
WAITS, WRITES_BEYOND, UNKNOWN_CODE = 1, 2, 7
# The launch calls in a step of each program in sequences.npz, which benchmarks/default_run.py recorded.
STEP_CALLS = {"transformer": 517, "resnet": 350, "generation": 750, "graph": 1, "ragged": 2200}


class Kernel(NamedTuple):
    function: int
    author: int = USER
    hazards: int = 0
    host_memory: bool = False
    ns: float = 100_000


class Decisions(defaultdict):
    """By word: the numbers on each of its lines, of which the first is the kernel's index."""

    def at(self, *words):
        return [int(numbers[0]) for word in words for numbers in self[word]]


@pytest.fixture(scope="module")
def play_lines(tmp_path_factory):
    program = tmp_path_factory.mktemp("native") / "simulator"
    sources = [Path(__file__).with_name("policy_simulator.cpp"), *NATIVE.glob("policy/**/*.cpp")]
    flags = "-std=c++17 -O1 -Wall -Wextra -Werror -D_GLIBCXX_ASSERTIONS"
    flags += " -fsanitize=undefined -fno-sanitize-recover"
    subprocess.run(["c++", *flags.split(), "-I", NATIVE, *sources, "-o", program], check=True)

    def run(rows, all_exact=False, in_block=False, counters=True, partitioned=False, can_sample=True):
        lines = [(all_exact, in_block, counters, partitioned, can_sample), *rows]
        text = "".join(" ".join(str(int(number)) for number in line) + "\n" for line in lines)
        done = subprocess.run([program], input=text, stdout=subprocess.PIPE, text=True, check=True)
        decisions = Decisions(list)
        for word, *numbers in map(str.split, done.stdout.splitlines()):
            decisions[word].append([float(number) for number in numbers])
        return decisions

    return run


@pytest.fixture(scope="module")
def play(play_lines):
    def run(kernels, **options):
        starts = np.cumsum([0, *(kernel.ns + 2000 for kernel in kernels)])
        rows = [
            (k.function, k.function, k.author, 0, k.hazards, k.host_memory, start, k.ns)
            for k, start in zip(kernels, starts, strict=False)
        ]
        return play_lines(rows, **options)

    return run


def library(first, count):
    return [Kernel(function, FRAMEWORK) for function in range(first, first + count)]


def recorded(name):
    """The simulator's rows."""
    functions, shapes, graph_launches, gaps_us, durations_us = np.load(
        Path(__file__).with_name("sequences.npz")
    )[name]
    # The loop's longest gap is where the collector that recorded it opened its counters.
    loop_start = len(gaps_us) // 10
    pause = loop_start + np.argmax(gaps_us[loop_start:])
    gaps_us[pause] = durations_us[pause - 1]
    starts, durations = 1000.0 * np.cumsum(gaps_us), 1000.0 * durations_us
    zeros = np.zeros(len(starts))
    return np.array([functions, shapes, zeros + FRAMEWORK, graph_launches, zeros, zeros, starts, durations]).T


@pytest.mark.parametrize("name", STEP_CALLS)
def test_a_recorded_program_is_only_sampled_and_its_windows_see_nearly_all(play_lines, name):
    rows = recorded(name)
    functions, *_, starts, durations = rows.T
    decisions = play_lines(rows.tolist())
    assert not decisions.at("count", "rerun", "inspect", "sample", "lines", "stall")
    assert 1 <= len(decisions["core"]) <= (20 if name == "ragged" else 3) and len(decisions["glance"]) <= 3

    seen = np.zeros(len(starts), bool)
    for _, start, end in decisions["core"]:
        seen |= (start <= starts) & (starts < end)
    in_loop = (np.arange(len(starts)) > len(starts) / 2) & (durations >= 10_000)
    covered = np.isin(functions, functions[seen])
    assert durations[in_loop & covered].sum() > (0.7 if name == "ragged" else 0.97) * durations[in_loop].sum()
    # The last recording holds a whole step wherever it begins, and few more.
    assert 1 <= len(decisions["host"]) <= 2
    assert 2 * STEP_CALLS[name] <= decisions["host"][-1][1] <= 6 * STEP_CALLS[name]


@pytest.mark.parametrize(("name", "share"), [("transformer", 0.9), ("resnet", 0.9), ("generation", 0.8)])
def test_without_samples_a_second_of_exact_counts_goes_to_the_longest_kernels(play_lines, name, share):
    rows = recorded(name)
    decisions = play_lines(rows.tolist(), can_sample=False)
    _, shapes, *_, durations = rows[len(rows) // 2 :].T
    counted = np.isin(shapes, rows[decisions.at("count"), 1])
    assert durations[counted].sum() > share * durations.sum()
    assert len(decisions["count"]) <= 300 and decisions["host"]
    assert not decisions.at("rerun", "inspect")


def test_without_samples_the_users_kernel_is_measured_as_with_them(play):
    step = [*library(10, 300), Kernel(1, ns=2e6)]
    decisions = play(step * 30, can_sample=False)
    assert decisions["rerun"] == [[300, 0]]
    assert sum(index % len(step) == 300 for index in decisions.at("count")) == 5


@pytest.mark.parametrize(("ns", "recorded_at"), [(1e6, [2 * 7]), (10_000, [])])
def test_the_host_is_recorded_early_where_it_can_run_far_ahead(play, ns, recorded_at):
    step = [Kernel(function, FRAMEWORK, ns=ns) for function in range(1, 8)]
    assert play(step * 12).at("early-host") == recorded_at


def test_every_kernel_of_a_one_shot_program_is_rerun_and_sampled(play):
    assert play([Kernel(function) for function in range(1, 26)])["rerun"] == [
        [index, 1] for index in range(25)
    ]


def test_a_function_with_ever_new_shapes_is_rerun_only_a_few_times(play_lines):
    decisions = play_lines([(1, shape, USER, 0, 0, 0, shape * 1e6, 1e5) for shape in range(1, 100)])
    assert decisions.at("rerun") == list(range(12))


def test_a_loop_of_the_users_is_counted_by_steps_and_needs_no_window(play):
    decisions = play([Kernel(1), Kernel(2)] * 2000)
    assert decisions.at("rerun") == [0, 1] and len(decisions["count"]) == 2 * 5
    assert not decisions.at("glance", "core", "detail")


@pytest.mark.parametrize(
    ("kernel", "why", "counted_in_a_loop"),
    [
        (Kernel(1, hazards=WAITS), Refusal.MAY_WAIT, False),
        (Kernel(1, hazards=UNKNOWN_CODE), Refusal.CODE_UNKNOWN, False),
        (Kernel(1, hazards=WRITES_BEYOND), Refusal.WRITES_BEYOND_ARGUMENTS, True),
        (Kernel(1, host_memory=True), Refusal.REACHES_HOST_MEMORY, True),
    ],
)
def test_a_kernel_in_doubt_is_sampled_instead_of_rerun(play, kernel, why, counted_in_a_loop):
    decisions = play([kernel] * 40)
    assert (decisions["refuse"], decisions.at("glance")[0], decisions["rerun"]) == ([[0, why]], 0, [])
    assert bool(decisions["count"]) == counted_in_a_loop


def test_a_program_that_always_waits_loses_little_time_and_nothing_slow_is_done_meanwhile(play):
    decisions = play([Kernel(1, hazards=WAITS), Kernel(2)] * 500)
    assert sum(seconds for _, seconds in decisions["stall"]) < 0.3
    assert not any(waiter_running for _, waiter_running in decisions["inspect"])
    assert all(index % 2 == 0 for index in decisions.at("glance", "sample"))
    assert not decisions.at("count", "rerun")


@pytest.mark.parametrize("options", [{"counters": False}, {"partitioned": True}])
def test_without_exact_counters_the_users_kernels_are_sampled(play, options):
    decisions = play([Kernel(1), Kernel(2)] * 2000, **options)
    assert not decisions.at("count", "rerun")
    assert decisions.at("glance")[0] == 0 and decisions["core"] and decisions["sample"]


@pytest.mark.parametrize(("ns", "counted"), [(2_000_000, True), (5000, False)])
def test_in_a_framework_the_users_kernel_is_counted_by_steps_only_if_it_matters(play, ns, counted):
    step = [*library(10, 300), Kernel(1, ns=ns)]
    decisions = play(step * 20)
    assert {index % len(step) for index in decisions.at("count")} == ({300} if counted else set())
    assert decisions["core"] and decisions["rerun"] == [[300, 0]]


@pytest.mark.parametrize("options", [{"all_exact": True}, {"in_block": True}])
def test_a_librarys_kernel_is_rerun_where_the_user_points_at_it(play, options):
    assert not play(library(1, 1))["rerun"]
    assert play(library(1, 1), **options).at("rerun") == [0]


def test_a_short_loop_of_a_library_gets_a_window_at_once(play):
    assert play(library(1, 1) * 10).at("glance") == [2]


def test_a_new_mix_of_kernels_gets_new_windows_and_the_old_one_none(play):
    training, evaluation = library(1, 300) * 60, library(1000, 200) * 90
    decisions = play(training + evaluation + training)
    for word in "core", "detail", "host":
        assert {index // len(training) for index in decisions.at(word)} == {0, 1}


def test_generated_kernels_get_lines_without_running_alone(play):
    decisions = play([*library(10, 300), Kernel(1, COMPILER, ns=5e6)] * 80)
    assert len(decisions["lines"]) == 1 and not decisions.at("count", "rerun", "inspect")


KINDS = st.tuples(
    st.sampled_from([USER, FRAMEWORK]), st.sampled_from([0, 0, WAITS, WRITES_BEYOND]), st.booleans()
)


@settings(max_examples=60)
@given(
    st.lists(KINDS, min_size=6, max_size=6),
    st.lists(st.tuples(st.lists(st.integers(0, 5), min_size=1, max_size=6), st.integers(1, 30)), max_size=5),
    st.booleans(),
    st.booleans(),
)
def test_nothing_in_doubt_ever_runs_alone_or_again(play, kinds, loops, all_exact, can_sample):
    known = [
        Kernel(n + 1, author, hazards * (author == USER), host)
        for n, (author, hazards, host) in enumerate(kinds)
    ]
    kernels = [known[n] for body, times in loops for n in body * times]
    decisions = play(kernels, all_exact=all_exact, can_sample=can_sample)
    for index in decisions.at("count", "rerun"):
        assert not any(kernel.hazards & WAITS for kernel in kernels[max(index - 1, 0) : index + 1])
    assert not any(kernels[index].hazards or kernels[index].host_memory for index in decisions.at("rerun"))
