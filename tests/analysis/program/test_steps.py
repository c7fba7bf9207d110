import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulation import GEMM, H100, MS, POINTWISE, US, Machine

from lanescope.analysis.program import diagnose_program, step_times
from lanescope.analysis.summary import Summary
from lanescope.model.host import Disturbances
from lanescope.model.profile import Kernel, Profile
from lanescope.model.tables import Launches, Transfers
from lanescope.views.program import program_view

ADAM = "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor>"


def run(machine, names, each=50 * US):
    for name in names:
        machine.launch(name, each)


def forward(layers=12):
    return ["embed", *["norm", GEMM, "attend", GEMM, POINTWISE] * layers, "norm", "head", "loss"]


def training():
    return [*forward(), *[GEMM, "norm_backward", GEMM] * 12, ADAM]


def period(machine):
    steps = diagnose_program(Summary(machine.profile())).steps
    return int(np.median(steps.stops - steps.firsts)) if steps.repeats else None


def test_the_step_is_neither_a_layer_nor_an_epoch():
    machine = Machine()
    run(machine, ["initialise"] * 70)
    for _ in range(4):
        run(machine, ["shuffle"] + training() * 10 + forward() * 5)
    assert period(machine) == len(training())


def test_a_step_holds_all_the_batches_whose_gradients_it_accumulates():
    machine = Machine()
    run(machine, ((forward(40) * 4) + [ADAM]) * 5)
    assert period(machine) == 4 * len(forward(40)) + 1


def test_the_step_of_generation_is_a_token_not_a_request():
    machine = Machine()
    run(machine, (["prefill"] * 30 + forward(32) * 20) * 4)
    assert period(machine) == len(forward(32))


def test_logging_every_few_steps_does_not_make_them_one():
    machine = Machine()
    run(machine, (forward() * 5 + ["accuracy"]) * 6)
    assert period(machine) == len(forward())


def test_kernels_may_change_with_the_shapes():
    chance, machine = random.Random(1), Machine()
    for _ in range(20):
        variant, size = chance.randrange(8), chance.uniform(20, 200) * US
        split = ["split_k"] * chance.randrange(6)
        run(machine, [f"{name}_{variant}" if name == GEMM else name for name in forward()] + split, size)
    assert period(machine) in range(len(forward()), len(forward()) + 6)


def test_a_graph_of_like_kernels_is_one_step():
    machine = Machine()
    for _ in range(10):
        machine.graph([(GEMM, 30 * US)] * 16)
    assert period(machine) == 16


def test_a_loop_of_two_kernels_that_each_repeat_is_found():
    machine = Machine()
    run(machine, ["a", "a", "a", "b", "b", "b"] * 9)
    assert period(machine) == 6


def test_marked_steps_come_before_repetition():
    machine = Machine()
    for number in range(5):
        with machine.marked(f"step {number}"):
            run(machine, [GEMM] * 4)
    assert period(machine) == 4


@pytest.mark.parametrize("names", [["only"], [f"kernel_{number}" for number in range(25)]])
def test_without_a_loop_the_span_is_judged(names):
    machine = Machine()
    run(machine, names)
    view = program_view(Summary(machine.profile()))
    assert (view.steps, view.step_ns) == (0, len(names) * 51 * US - US)
    assert len(step_times(machine.profile())) == 0


def test_set_up_warming_up_and_the_profilers_time_are_left_out():
    machine = Machine()
    run(machine, ["initialise"] * 5)
    for number in range(20):
        machine.work({0: 900 * MS, 1: 30 * MS, 2: 5 * MS}.get(number, 0), 3)
        if number in (8, 9):
            with machine.disturbed("counting"):
                machine.work(2 * MS, 3)
                run(machine, forward(), 70 * US)
                machine.synchronize()
        else:
            run(machine, forward())
            machine.synchronize()
    times = step_times(machine.profile())
    assert 13 <= len(times) <= 15
    assert times == pytest.approx(len(forward()) * 51 * US + 17 * US)


def test_without_host_events_there_is_a_budget_and_a_note():
    machine = Machine()
    for _ in range(10):
        run(machine, forward())
        machine.work(9 * MS, 3)
    profile = machine.profile()
    profile.launches.queued_ns[:] = np.nan
    view = program_view(Summary(profile))
    assert [part.key for part in view.idle] == ["unknown"]
    assert view.parts[0].ns == pytest.approx(len(forward()) * 50 * US)
    assert not view.fixes and "lanescope run" in view.notes[0]


def test_a_profile_without_times_has_no_program():
    assert program_view(Summary(Profile())) is None


ACTIONS = st.lists(
    st.tuples(st.sampled_from(range(9)), st.sampled_from([0, US, 30 * US, 2 * MS])), min_size=1, max_size=12
)


@settings(max_examples=60)
@given(ACTIONS, st.sampled_from([1, 2, 7]), st.sampled_from([(), (0,), (3, 4)]))
def test_any_program_has_a_budget_that_adds_up_and_gains_that_fit_in_it(actions, steps, recorded):
    machine = Machine()

    def step(_):
        machine.launch("first", 5 * US)
        for action, time in actions:
            [
                lambda time: machine.launch(GEMM, time),
                lambda time: machine.launch(POINTWISE, time, stream=8),
                lambda time: machine.launch("ncclKernel_AllReduce", time, stream=9),
                lambda time: machine.copy("host-to-device", 10 * time, time),
                lambda time: machine.copy("device-to-host", time, time, blocking=False),
                lambda time: machine.work(time, 5),
                lambda time: machine.call("cuMemFree", time, 6, waits=True),
                lambda time: machine.synchronize(),
                lambda time: machine.graph([(POINTWISE, time)] * 3),
            ][action](time)

    view = program_view(Summary(machine.loop(step, steps, recorded).profile()))
    program = view.json()
    assert sum(program["step"].values()) == program["step_ns"]
    assert min(program["step"].values()) >= 0
    assert all(0 < fix.saved_ns < view.step_ns and fix.speedup >= 1.05 for fix in view.fixes)
    assert view.typical[1] <= view.typical[2] and (view.gaps.duration_ns > 0).all()


def test_a_rare_kernel_that_comes_at_even_distances_does_not_mark_the_step():
    machine = Machine()
    for number in range(40):
        run(machine, [*forward(3), "rare" if number % 9 == 0 else "usual"])
    assert period(machine) == len(forward(3)) + 1


def test_a_kernel_that_comes_in_every_other_long_step_does_not_join_them():
    machine, step = Machine(), [f"kernel_{number}" for number in range(200)]
    for number in range(9):
        run(machine, [*step, "odd" if number % 2 else "even"])
    assert period(machine) == 201


def test_an_autotuners_trials_are_no_steps():
    chance, machine = random.Random(2), Machine()
    for _ in range(8):
        machine.work(300 * MS, 41)
        machine.call("cuModuleLoadData", MS, 41)
        run(machine, ["flush", "trial"] * chance.randrange(30, 400) + [GEMM] * 3)
    view = program_view(Summary(machine.profile()))
    assert view.step_ns == pytest.approx(320 * MS, rel=0.1)
    assert (view.fixes[0].cause, view.fixes[0].file) == ("recompilation", None)


def test_a_tuners_trials_go_with_the_compilation():
    machine, clear = Machine(), "void at::native::vectorized_elementwise_kernel<4, FillFunctor<int>>"
    for _ in range(8):
        run(machine, [GEMM] * 3)
        machine.work(30 * MS, 41)
        machine.call("cuModuleLoadData", MS, 41)
        run(machine, ["tuned", *[clear, "tuned"] * 100, "tuned"])
    fixed = Machine()
    fixed.loop(lambda _: run(fixed, [GEMM] * 3 + ["tuned"]))
    view = program_view(Summary(machine.profile()))
    assert view.step_ns / view.fixes[0].speedup == pytest.approx(fixed.step_ns(), rel=0.3)


def test_a_brief_pause_of_the_profilers_does_not_spoil_a_long_step():
    machine = Machine()
    for _ in range(8):
        run(machine, forward(3))
        machine.work(300 * MS, 41)
        with machine.disturbed("pause"):
            machine.work(MS, 41)
    assert not any("slowed" in note for note in program_view(Summary(machine.profile())).notes)


def test_pauses_that_keep_coming_are_part_of_the_step():
    machine = Machine()
    for number in range(120):
        machine.work(100 * MS if number % 30 == 20 else 0, 41)
        run(machine, forward(2), 200 * US)
        machine.synchronize()
    view = program_view(Summary(machine.profile()))
    assert view.step_ns == pytest.approx(machine.now / 120, rel=0.05)
    assert view.fixes[0].cause == "host-work"


@pytest.mark.parametrize(("counted_start", "last_start"), [(1000, 2000), (np.nan, 9000)])
def test_all_gaps_around_a_counted_launch_are_the_profilers(counted_start, last_start):
    profile = Profile(
        [H100],
        [Kernel(name) for name in "abcd"],
        Launches(
            kernel=range(4),
            start_ns=[0, 30, counted_start, last_start],
            duration_ns=[10] * 4,
            disturbed=[False, False, True, False],
        ),
        transfers=Transfers(kind=["fill"] * 2, start_ns=[100, 500], duration_ns=[10, 10]),
    )
    assert program_view(Summary(profile)).json()["step"]["idle_ns"] == 20


def test_a_graph_whose_kernels_are_not_listed_is_compute():
    machine = Machine()
    for _ in range(10):
        machine.launch("sample", 10 * US)
        machine.graph([("hidden", 2 * MS)])
    profile = machine.profile()
    hidden = profile.launches.take(profile.launches.graph)
    profile.launches = profile.launches.take(~profile.launches.graph)
    times = {"start_ns": hidden.start_ns, "duration_ns": hidden.duration_ns, "process": hidden.process}
    profile.disturbances = Disturbances(kind=["untraced"] * 10, **times)
    view = program_view(Summary(profile))
    assert view.steps > 5 and view.parts[0].ns == 2010 * US and not view.fixes


def test_a_compilers_trials_before_the_loop_are_set_up_even_if_they_were_the_steps_recorded():
    machine = Machine()
    with machine.marked("XlaCompile:#module=jit_train#"):
        run(machine, ["check", "trial", "compare"] * 100)
        with machine.disturbed("context"):
            run(machine, ["check", "trial", "compare"] * 3)
    for _ in range(12):
        run(machine, ["first", "second"])
        machine.synchronize()
        machine.work(MS, 41)
    assert period(machine) == 2
    assert program_view(Summary(machine.profile())).fixes[0].cause == "host-work"


def test_of_two_recordings_the_later_is_examined():
    machine = Machine()
    for recorded in range(1, 9), range(5, 8):
        machine.loop(lambda _: run(machine, training()), 12, recorded)
    window = diagnose_program(Summary(machine.profile())).window
    assert window.has_host and window.first >= 17 * len(training())
