from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up_runs import job
from view_profiles import STEPS, many_shapes, training

from lanescope.analysis.granularity import By
from lanescope.analysis.groups import groups
from lanescope.analysis.summary import Summary
from lanescope.model.errors import LanescopeError
from lanescope.model.host import Operators
from lanescope.model.metric import Metric, Origin
from lanescope.model.patterns import KernelPattern
from lanescope.model.ranks import merge_ranks
from lanescope.views.overview import Overview
from lanescope.views.shapes import shape_labels


def times(profile, by):
    return [(each.name, each.timing.count, each.timing.total_ns) for each in groups(Summary(profile), by)]


def test_a_function_is_ranked_by_all_its_shapes_and_builds():
    stream, softmax, *_ = groups(Summary(training()))
    assert (stream.timing.total_ns, softmax.timing.total_ns) == (STEPS * 1000e3, STEPS * 900e3)
    assert shape_labels(softmax.shapes) == [
        "grid 33, block 256",
        "grid 10560, block 256, 32 registers",
        "grid 10560, block 256, 64 registers",
    ]


@pytest.mark.parametrize(
    ("builds", "shown"),
    [
        (["000000008248abfb", "000000000389edd5"], ["8248abfb", "0389edd5"]),
        (["1024-256-17", "1024-256-18"], ["1024-256-17", "1024-256-18"]),
    ],
)
def test_builds_with_the_same_resources_are_told_apart(builds, shown):
    profile = training()
    twins = [
        at
        for at, kernel in enumerate(profile.kernels)
        if kernel.grid == (10560, 1, 1) and "softmax" in kernel.name
    ]
    for at, build in zip(twins, builds, strict=True):
        profile.kernels[at] = replace(profile.kernels[twins[0]], build=build)
    labels = shape_labels(groups(Summary(profile))[1].shapes)[1:]
    assert sorted(labels) == sorted(f"grid 10560, block 256, build {each}" for each in shown)


def test_ranks_are_pooled_at_every_granularity():
    merged = merge_ranks(job([1e6, 2e6, 3e6]))
    for by in By.FUNCTION, By.SHAPE:
        assert times(merged, by)[0] == ("gemm", 60, 120e6)


def test_a_kernel_is_divided_among_its_operators_and_lines():
    assert times(training(), By.OPERATOR) == [
        ("aten::add", 2 * STEPS, STEPS * 700e3),
        ("aten::softmax", 2 * STEPS, STEPS * 700e3),
        ("aten::mul", 2 * STEPS, STEPS * 520e3),
        ("(no operator)", STEPS, STEPS * 90e3),
    ]
    assert times(training(), By.LINE)[0] == ("/app/train.py:11", 4 * STEPS, STEPS * 1220e3)


@given(st.lists(st.integers(-1, 2), min_size=7 * STEPS, max_size=7 * STEPS))
def test_every_launch_is_in_one_group_however_few_have_a_caller(sites):
    profile = training()
    profile.launches.site[:] = sites
    _, counts, totals = zip(*times(profile, By.OPERATOR), strict=True)
    assert (sum(counts), sum(totals)) == (7 * STEPS, pytest.approx(STEPS * 2010e3))


def test_a_backward_operator_belongs_to_the_module_of_its_forward_one():
    profile = training()
    profile.operators = Operators(
        name=["aten::linear", "aten::addmm", "AddmmBackward0", "aten::mm"],
        parent=[-1, 0, -1, 2],
        forward=[-1, -1, 1, -1],
        module=["Net_0/Linear_1", "", "", ""],
    )
    profile.launches.operator[:] = np.tile([1, 1, 1, 3, 3, -1, -1], STEPS)
    assert times(profile, By.MODULE) == [
        ("Net_0/Linear_1", 5 * STEPS, STEPS * 1900e3),
        ("(no module)", 2 * STEPS, STEPS * 110e3),
    ]


def test_a_profile_without_callers_says_what_records_them():
    assert "which module launched" in Overview(Summary(training()), By.MODULE).notes[-1]


def test_a_share_is_pooled_over_time_and_an_amount_over_launches():
    profile = training()
    profile.metrics = {
        "share": Metric("share", "%", [0, 1, 2], [90, 0, 45]),
        "size": Metric("size", "byte", [0, 1, 2], [3, 6, 9]),
    }
    softmax = groups(Summary(profile))[1]
    assert (softmax.value("share").value, softmax.value("size").value) == pytest.approx((50, 6))
    assert softmax.value("size").origin is Origin.MEASURED


def test_a_value_that_only_some_shapes_have_is_an_estimate_or_missing():
    profile = training()
    profile.metrics = {"most": Metric("most", "byte", [0], [400]), "few": Metric("few", "byte", [2], [1])}
    softmax = groups(Summary(profile))[1]
    assert (softmax.value("most").value, softmax.value("most").origin) == (
        pytest.approx(300),
        Origin.ESTIMATED,
    )
    assert softmax.value("few").reason == "only 22% of its time has a value"


def test_a_functions_gain_is_that_of_the_shapes_that_have_the_cause():
    softmax = groups(Summary(training()))[1]
    (cause,) = softmax.causes
    assert (cause.finding.cause, cause.saved_ns) == ("small-grid", cause.finding.saved_ns)
    assert cause.speedup == pytest.approx(900 / (500 + 400 / cause.finding.speedup))


def test_a_function_of_many_shapes_is_judged_by_a_few_that_stand_for_all():
    summary = Summary(many_shapes(300, functions=1))
    (function,) = groups(summary)
    estimated = {each.finding.cause: each.saved_ns for each in function.causes}["small-grid"]
    assert sum("diagnosis" in vars(entry) for entry in summary.kernels) <= 16
    exact = sum(finding.saved_ns for _, finding in summary.priorities if finding.cause == "small-grid")
    assert estimated == pytest.approx(exact, rel=0.1)


@pytest.mark.parametrize(
    ("pattern", "indices"),
    [("softmax@33", [0]), ("@10560x1/16", [5]), ("@/16", [5]), ("max@10560×1×1/256", [1, 2]), ("a@?l", [4])],
)
def test_a_pattern_can_pick_a_shape(pattern, indices):
    assert [entry.index for entry in Summary(training(), pattern).kernels] == indices


def test_a_shape_that_no_launch_has_is_told_from_a_wrong_name():
    with pytest.raises(LanescopeError, match="No launch shape"):
        Summary(training(), "softmax@34")


def test_an_at_sign_in_a_name_is_no_shape():
    assert KernelPattern.parse("f@@YAX").matches(replace(training().kernels[0], name="?f@@YAXXZ"))
