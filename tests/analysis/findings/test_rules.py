"""Each rule, on kernels whose gain follows from arithmetic."""

import re
from dataclasses import replace

import pytest
from analysis.findings.cases import (
    DRAM_BYTES_AT_PEAK,
    DURATION_NS,
    H100,
    QUIET,
    UNITS,
    diagnose,
    gains,
    lacking,
    streaming,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.analysis.kernel.rules import CAUSES
from lanescope.analysis.kernel.traits import traits_of
from lanescope.metrics.builtin import data_file
from lanescope.model.metric import Origin, Value
from lanescope.model.profile import Device, Timing

COMPUTING = {"pipe_issue": 100, "pipe_fp32": 100, "stall_memory": 0}
TILED = {"shared_conflict_rate": 0, "shared_utilization": 95, "l1_data_utilization": 95}
WAITING_FOR_TILES = {"shared_utilization": 10, "l1_data_utilization": 10, "stall_memory": 50}
SLOW = {
    "uncoalesced-access": (
        {**streaming(93), "l1_bytes_delivered": 0.93 * 3e9 / 8, "global_requests": 0.93 * 3e9 / 1024},
        {},
        8,
    ),
    "bank-conflicts": (
        {
            "shared_bank_conflicts": 1,
            "shared_conflict_rate": 75,
            "shared_utilization": 100,
            "l1_data_utilization": 100,
        },
        {},
        4,
    ),
    "divergence": ({**COMPUTING, "lanes_enabled": 25}, {}, 4),
    "partial-warps": (
        {**COMPUTING, "lanes_enabled": 25},
        {"block": (8, 1, 1), "grid": (UNITS * 320, 1, 1)},
        4,
    ),
    "small-grid": ({**COMPUTING, "units_balance": 25, "units_active": 25}, {"grid": (UNITS // 4, 1, 1)}, 4),
    "tail-wave": (
        {**COMPUTING, "units_balance": 50.4, "units_active": 50.4},
        {"grid": (UNITS + 1, 1, 1), "block": (1024, 1, 1), "registers": 64},
        2,
    ),
    "low-occupancy": ({"occupancy_achieved": 25}, {"dynamic_shared_bytes": 100_000}, 4),
    "local-memory": ({"inst_local": 3000, "l1_data_utilization": 100}, {"local_bytes": 64}, 4),
    "double-precision": ({"pipe_fp64": 100, "pipe_issue": 50}, {}, 2),
    "atomic-contention": ({**streaming(9.3), "l2_atomic_utilization": 33.3, "l2_atomic_balance": 1}, {}, 10),
    "barrier-wait": ({"stall_barrier": 75, "stall_memory": 20}, {}, 4),
    "poor-cache-reuse": (streaming(93), {"attributes": {"reachable_bytes": int(0.93 * 3e9 / 5)}}, 5),
    "pipe-saturated": ({"pipe_special": 100, "pipe_issue": 20}, {}, 4),
    "latency-bound": (streaming(10), {}, 4),
    "tensor-units-idle": ({**COMPUTING, "l1_data_utilization": 100}, {}, 3.6),
    "launch-overhead": ({}, {"timing": Timing(1000, 3e6), "pacing": (6000, 10)}, 1 / (0.5 + 0.5 / 10)),
    "small-blocks": (streaming(10), {"grid": (1_500_000, 1, 1)}, 4),
    "narrow-loads": (streaming(10), {"code": "sum_shuffled"}, 4),
    "low-register-reuse": (TILED, {"code": "product_shared"}, 3.5),
    "exposed-loads": (WAITING_FOR_TILES, {"code": "product_vectorised"}, 2),
    "at-roofline": (streaming(90), {}, 1),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_first_finding_names_the_cause_and_its_gain(cause):
    metrics, shape, gain = SLOW[cause]
    diagnosis = diagnose(metrics, **shape)
    first = diagnosis.findings[0]
    assert (first.cause, first.symptom_of) == (cause, None)
    assert first.speedup == pytest.approx(gain, rel=0.1)
    assert first.evidence and first.advice and (first.model or gain == 1)
    assert not diagnosis.lacks


@pytest.mark.parametrize("cause", ["uncoalesced-access", "bank-conflicts", "divergence", "double-precision"])
def test_waste_does_not_matter_where_dram_is_full_of_needed_bytes(cause):
    needed = streaming(93)
    metrics = {
        "uncoalesced-access": {
            "global_bytes_moved": 3 * needed["global_bytes_moved"],
            "l1_data_utilization": 30,
        },
        "bank-conflicts": {"shared_bank_conflicts": 1, "shared_conflict_rate": 90, "shared_utilization": 30},
        "divergence": {"lanes_enabled": 25, "pipe_issue": 30},
        "double-precision": {"pipe_fp64": 30},
    }[cause]
    assert gains(diagnose(needed | metrics)) == {"at-roofline": 1}


def test_wide_loads_and_broadcasts_are_not_uncoalesced():
    wide = {**streaming(40), "global_requests": 0.4 * DRAM_BYTES_AT_PEAK / 512}
    broadcast = {"global_bytes_moved": 32e6, "l1_bytes_delivered": 4e6, "global_requests": 1e6}
    assert all("uncoalesced-access" not in gains(diagnose(metrics)) for metrics in (wide, broadcast))


def test_shared_memorys_loads_do_not_hide_scattered_accesses():
    scattered = {**streaming(93), "global_requests": 0.93 * DRAM_BYTES_AT_PEAK / 1024}
    assert gains(diagnose(scattered))["uncoalesced-access"] == pytest.approx(2, rel=0.05)


def test_a_symptom_follows_its_cause_although_it_promises_more():
    metrics = {"shared_bank_conflicts": 1, "shared_conflict_rate": 60, "shared_utilization": 100}
    cause, symptom = diagnose({**metrics, "l1_data_utilization": 100}).findings
    assert (cause.cause, symptom.cause, symptom.symptom_of) == (
        "bank-conflicts",
        "pipe-saturated",
        cause.cause,
    )
    assert symptom.speedup > cause.speedup


def test_a_tensor_kernel_is_not_told_to_raise_its_occupancy():
    metrics = {"pipe_tensor": 45, "occupancy_achieved": 12, "stall_barrier": 40, "stall_memory": 30}
    assert gains(diagnose(metrics, registers=255)).keys() == {"latency-bound"}


def test_arithmetic_with_no_operands_to_load_is_no_matrix_product():
    assert gains(diagnose(COMPUTING)) == {"at-roofline": 1}


def test_a_short_kernel_between_long_ones_has_nothing_to_be_batched_with():
    assert "launch-overhead" not in gains(diagnose(timing=Timing(1000, 2e6), pacing=(1000, 1)))


def test_one_partial_warp_would_be_no_faster_for_being_full():
    assert "partial-warps" not in gains(diagnose(grid=(1, 1, 1), block=(1, 1, 1)))


def test_without_counters_shapes_still_count_and_every_other_rule_says_what_it_lacks():
    diagnosis = diagnose(base={}, block=(4, 4, 1))
    (finding,) = diagnosis.findings
    assert (finding.cause, round(finding.speedup)) == ("partial-warps", 2)
    assert not finding.bounded
    needless = {"launch-overhead", "partial-warps", "small-grid", "tail-wave", "barrier-wait", "small-blocks"}
    assert lacking(diagnosis).keys() == set(CAUSES) - needless
    assert all("--set basic" in lack.cure for lack in diagnosis.lacks)


@pytest.mark.parametrize(
    "cause", sorted(set(CAUSES) - {"launch-overhead", "partial-warps", "small-grid", "tail-wave"})
)
def test_suspect_counters_give_no_advice(cause):
    metrics, shape, _ = SLOW[cause]
    diagnosis = diagnose(metrics, suspect={**QUIET, **metrics}, **shape)
    assert cause not in gains(diagnosis)
    assert "suspect" in lacking(diagnosis)[cause].reason


def test_what_a_gpu_cannot_count_is_not_to_be_collected():
    lack = lacking(diagnose(base={}, device=Device(0, "amd", arch="gfx942")))["barrier-wait"]
    assert (lack.metrics, lack.curable) == (("stall.barrier",), False)


@pytest.mark.parametrize("cause", sorted(set(CAUSES) - {"at-roofline"}))
def test_a_librarys_kernel_gets_only_advice_that_its_caller_can_follow(cause):
    metrics, shape, _ = SLOW[cause]
    name = "void at::native::elementwise_kernel<128, 4>(int)"
    for finding in diagnose(metrics, name=name, **shape).root_causes:
        assert finding.library == "PyTorch"
        assert not re.search("regist|block|grid|thread|warp|shared", finding.advice)
        assert finding.actionable or re.search("torch.compile|batch", finding.advice)


def test_registers_are_not_to_be_cut_without_knowing_what_they_hold():
    diagnosis = diagnose({"occupancy_achieved": 12}, registers=168, code=None)
    assert "low-occupancy" not in gains(diagnosis)
    assert "-k NAME" in lacking(diagnosis)["low-occupancy"].cure
    tiled = diagnose({"occupancy_achieved": 12, "pipe_fp32": 50, "pipe_issue": 55}, registers=168)
    assert "low-occupancy" not in {*gains(tiled), *lacking(tiled)}


def test_tiles_that_keep_the_arithmetic_busy_are_not_to_be_cut():
    busy = {"occupancy_achieved": 25, "pipe_fp32": 40, "shared_utilization": 40, "l1_data_utilization": 40}
    assert "low-occupancy" not in gains(diagnose(busy, dynamic_shared_bytes=100_000))


@pytest.mark.parametrize("metrics", [streaming(10), TILED])
def test_a_thread_that_has_no_registers_left_is_not_given_more_to_hold(metrics):
    (general,) = (
        each
        for each in diagnose(metrics, registers=200).findings
        if each.cause in ("latency-bound", "pipe-saturated")
    )
    assert "registers have no room" in general.advice


@pytest.mark.parametrize("cause", ["narrow-loads", "low-register-reuse", "exposed-loads"])
def test_without_machine_code_its_patterns_give_no_advice(cause):
    metrics, shape, _ = SLOW[cause]
    diagnosis = diagnose(metrics, **shape | {"code": None})
    assert cause not in gains(diagnosis)
    assert "-k NAME" in lacking(diagnosis)[cause].cure


@pytest.mark.parametrize("code", ["product_prefetched", "product_double_buffered"])
@pytest.mark.parametrize("metrics", [TILED, WAITING_FOR_TILES, streaming(10)])
def test_a_tuned_product_is_not_told_to_do_what_it_does(code, metrics):
    found = gains(diagnose(metrics, code=code))
    assert found and not found.keys() & {"narrow-loads", "low-register-reuse", "exposed-loads"}


@pytest.mark.parametrize(
    ("code", "blocks", "tile"),
    [("product_shared", 80, "4 × 4"), ("product_8x1", 80, "8 × 8"), ("product_shared", 8, "2 × 2")],
)
def test_a_larger_tile_leaves_enough_threads_to_fill_the_gpu(code, blocks, tile):
    first = diagnose(TILED, code=code, grid=(UNITS * blocks, 1, 1)).findings[0]
    assert first.cause == "low-register-reuse" and tile in first.advice


@pytest.mark.parametrize(("size", "cramped"), [(8_000, False), (24_000, True)])
def test_a_second_buffer_takes_no_blocks_off_a_unit(size, cramped):
    first = diagnose(WAITING_FOR_TILES, code="product_vectorised", static_shared_bytes=size).findings[0]
    assert first.cause == "exposed-loads" and ("half as deep" in first.advice) == cramped


def test_figures_measured_on_an_h100_are_not_applied_to_other_chips():
    a100 = replace(H100, name="A100", arch="GA100")
    assert (traits_of(H100).launch_ns, traits_of(H100).cycles_per_block) == (1500, 1.2)
    assert (traits_of(a100).launch_ns, traits_of(a100).cycles_per_block) == (2500, 1)
    assert [traits_of(a100, shortest).launch_ns for shortest in (10, 1800, 1e6)] == [1000, 1800, 2500]


def test_a_change_of_precision_comes_with_the_best_cure_that_keeps_the_results():
    first = diagnose({"pipe_fp32": 50, "pipe_issue": 55, "l1_data_utilization": 40}, name="gemm").findings[0]
    assert (first.cause, first.changes_results) == ("tensor-units-idle", True)
    assert (first.instead.cause, first.instead.symptom_of) == ("latency-bound", None)
    assert 1 < first.instead.speedup < first.speedup


def test_a_specific_cause_comes_before_a_general_one_that_promises_much_more():
    metrics = {"shared_bank_conflicts": 1, "shared_conflict_rate": 25, "shared_utilization": 100}
    specific, general = diagnose({**metrics, "l1_data_utilization": 100}).findings
    assert (specific.cause, general.cause) == ("bank-conflicts", "pipe-saturated")
    assert general.speedup > 2 * specific.speedup


def test_an_integer_kernel_is_not_told_about_its_fp32_pipe():
    (finding,) = diagnose({"pipe_integer": 95, "pipe_fp32": 20, "pipe_issue": 60}, code=None).findings
    assert finding.evidence == "The integer pipe is 95% busy."


def test_the_evidence_names_the_limiter():
    diagnosis = diagnose(streaming(10), grid=(700_000, 1, 1))
    assert (diagnosis.limiter, round(diagnosis.limiter_percent)) == ("block dispatcher", 42)
    assert "the busiest, the block dispatcher, is at 42%" in diagnosis.findings[0].evidence


@pytest.mark.parametrize(("stated", "cause"), [(92, "at-roofline"), (96, "pipe-saturated")])
def test_no_gain_passes_a_stated_roof_unless_loads_are_what_fills_it(stated, cause):
    counted = {"dram_utilization": 30, "l1_utilization": 96, "pipe_issue": 16}
    named = {"sm__throughput.avg.pct_of_peak_sustained_elapsed": Value(stated, "%", Origin.MEASURED)}
    assert list(gains(diagnose(counted, base={}, others=named))) == [cause]


@pytest.mark.parametrize(("error", "trusted"), [(2, True), (30, False)])
def test_a_rough_estimate_gives_no_advice(error, trusted):
    sampled = {"inst.executed": Value(1e6, "inst", Origin.ESTIMATED)}
    sampled["lanes.enabled"] = Value(25, "%", Origin.ESTIMATED, error=error)
    diagnosis = diagnose({**COMPUTING, "dram_bytes_read": None}, others=sampled)
    assert ("divergence" in gains(diagnosis)) == trusted
    assert trusted or "-k NAME" in lacking(diagnosis)["divergence"].cure


NUMBERS = st.sampled_from([0, -1, 1e-300, 0.5, 1, 30, 100, 250, 1e9, 1e300]) | st.floats(0, 100)
SIZES = st.none() | st.tuples(st.integers(0, 2048), st.sampled_from([0, 1, 4, 65535]), st.just(1))
DEVICES = [
    H100,
    replace(H100, vendor="amd", arch="gfx942"),
    Device(0, "intel", arch="PVC"),
    Device(0, "other"),
]


@settings(max_examples=400)
@given(
    metrics=st.dictionaries(
        st.sampled_from([name.replace(".", "_") for name in data_file("portable")]), NUMBERS
    ),
    base=st.sampled_from([{}, QUIET, *({**QUIET, **metrics} for metrics, _, _ in SLOW.values())]),
    device=st.sampled_from(DEVICES),
    timing=st.builds(Timing, st.integers(0, 100), st.sampled_from([None, 0, 1, 3e3, DURATION_NS])),
    grid=SIZES,
    block=SIZES,
    registers=st.none() | st.integers(0, 300),
    local_bytes=st.none() | st.integers(0, 4096),
)
def test_any_numbers_give_ordered_findings_with_finite_gains(**kernel):
    findings = diagnose(**kernel).findings
    assert all(1 <= each.speedup < 1e12 and "nan" not in each.evidence.split() for each in findings)
    order = [(each.symptom_of is not None, -each.speedup) for each in findings]
    assert order == sorted(order)


@given(
    st.sampled_from(sorted(set(SLOW) - {"uncoalesced-access", "poor-cache-reuse", "launch-overhead"})),
    st.floats(5, 90),
)
def test_no_gain_passes_the_dram_roof(cause, percent):
    metrics, shape, _ = SLOW[cause]
    found = gains(diagnose({**metrics, **streaming(percent), "inst_local": 0}, **shape))
    assert all(gain <= 100 / percent for gain in found.values())


def test_address_arithmetic_beside_many_loads_is_no_matrix_product():
    assert "tensor-units-idle" not in gains(
        diagnose({"pipe_issue": 35, "pipe_fp32": 15, "l1_data_utilization": 60})
    )


def test_the_runtimes_own_copies_are_not_told_to_launch_more_blocks():
    (finding,) = diagnose(base={}, name="__amd_rocclr_copyBuffer", grid=(1, 1, 1)).root_causes
    assert (finding.cause, finding.actionable) == ("small-grid", False) and "blocks" not in finding.advice
