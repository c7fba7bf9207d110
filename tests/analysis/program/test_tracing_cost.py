"""A traced program, against the same one simulated without the cost of tracing."""

import pytest
from simulation import GEMM, MS, US, Machine

from lanescope.analysis.summary import Summary
from lanescope.views.program import program_view

COLLECTOR_NS, TRACING_NS = 800.0, 4 * US


def stepping(kernel_ns, cost_ns):
    machine = Machine()

    def step(_):
        for layer in range(20):
            machine.launch(f"{GEMM}_{layer}", kernel_ns, planning=cost_ns)

    return machine.loop(step)


def view_of(machine, collector_ns=COLLECTOR_NS):
    profile = machine.profile()
    profile.info["collector_ns"] = collector_ns
    return program_view(Summary(profile))


def test_a_step_that_the_host_holds_up_is_given_without_it():
    view = view_of(stepping(2 * US, TRACING_NS))
    figures = view.json()
    assert view.step_ns == pytest.approx(20 * 11 * US, rel=0.03)
    assert figures["tracing_ns"] == pytest.approx(20 * TRACING_NS, rel=0.06)
    assert sum(figures["idle"].values()) == pytest.approx(figures["step"]["idle_ns"], abs=5)
    assert "about" in view.headline and "300 µs as traced" in view.headline


def test_a_step_that_the_gpu_holds_up_is_as_measured():
    view = view_of(stepping(MS, TRACING_NS))
    assert view.json()["tracing_ns"] == 0 and "about" not in view.headline


@pytest.mark.parametrize("stated", [None, "800", -1.0, float("nan"), float("inf")])
def test_a_cost_that_is_no_time_is_ignored(stated):
    assert view_of(stepping(2 * US, TRACING_NS), stated).json()["tracing_ns"] == 0


def test_an_absurd_cost_takes_no_more_than_half_of_the_hosts_time():
    assert view_of(stepping(2 * US, TRACING_NS), 1e9).step_ns == pytest.approx(150 * US, rel=0.05)


def replaying(call_ns, waits, work_ns, imported=False):
    machine = Machine()

    def step(number):
        machine.graph([(f"{GEMM}_{layer}", 20 * US) for layer in range(20)], call_ns(number))
        if waits:
            machine.synchronize()
        machine.work(work_ns, 20)

    profile = machine.loop(step).profile()
    profile.launches.graph[:] = True
    profile.info |= {} if imported else {"command": ["serve"]}
    return Summary(profile).program


@pytest.mark.parametrize("call_ns", [lambda _: 700 * US, lambda step: (500 + 400 * (step % 3 == 2)) * US])
@pytest.mark.parametrize(("waits", "work_ns"), [(False, 0), (True, 0), (False, MS), (True, MS)])
def test_a_graph_is_given_without_the_long_call_that_tracing_makes_of_its_launch(call_ns, waits, work_ns):
    traced, plain = (replaying(each, waits, work_ns) for each in (call_ns, lambda _: 5 * US))
    assert plain.tracing_ns == 0 and traced.traced_step.total_ns > 1.3 * plain.step.total_ns
    assert traced.step.total_ns == pytest.approx(plain.step.total_ns, rel=0.05)
    assert [each.cause for each in traced.findings] == [each.cause for each in plain.findings]


def test_another_tools_trace_of_a_graph_is_left_as_it_is():
    assert replaying(lambda _: 700 * US, True, 0, imported=True).tracing_ns == 0
