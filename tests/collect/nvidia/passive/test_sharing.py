"""Sharing samples among the launches that they saw."""

import numpy as np
import pytest
from collect.nvidia.passive.programs import CORE, PEAK_BYTES_PER_NS, US, Job, Program, values_of
from hypothesis import given, settings
from hypothesis import strategies as st

from lanescope.collect.nvidia.passive import estimating, fit, storing
from lanescope.collect.nvidia.passive.samples import stretches_of
from lanescope.model.metric import Origin
from lanescope.model.reasons import Why

STEP = [Job("copy", 30, 2500), Job("sum", 12, 400, 600), Job("gemm_bf16", 50, 900, 150, tensor=0.8)]


def assert_right(profile, jobs, within=0.02):
    found = values_of(profile)
    for job in jobs:
        assert found[job.name].value == pytest.approx(job.bytes_read, rel=within), job.name


def test_fine_samples_give_every_metric():
    program = Program().run(STEP, 10)
    profile = program.counted(program.samples(2))
    gemm = STEP[2]
    busy = gemm.body_ns / (gemm.us * US)
    expected = {
        "dram.bytes_read": gemm.bytes_read,
        "dram.bytes_written": 0,
        "inst.executed": gemm.instructions * gemm.body_ns,
        "occupancy.achieved": 50,
        "pipe.tensor": 80,
        "time.cycles": 100_000,
        "flops.tensor_bf16": 0.8 * 2 * gemm.body_ns * 100 * 4096,
        "sampled__units_active": 100 * busy,
        "sampled__tensor_active": 80 * busy,
        "sampled__dram_read": 100 * busy * gemm.read / PEAK_BYTES_PER_NS,
    }
    found = {name: values_of(profile, name)[gemm.name] for name in expected}
    assert {name: each.value for name, each in found.items()} == pytest.approx(expected, rel=0.01)
    assert {each.origin for each in found.values()} == {Origin.ESTIMATED}
    assert values_of(profile, "flops.tensor_bf16")["copy"].value == 0
    assert not profile.notes


@pytest.mark.parametrize(
    ("name", "precision", "busy_for_work"),
    [
        ("nvjet_sm90_tst_192x128_64x5_1x2_h_bz_coopB_NNT", "bf16", 1),
        ("cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7", "fp16", 1),
        ("cutlass_80_tensorop_bf16_s16816gemm_bf16_128x256_64x3_tn_align2", "bf16", 1.5),
        ("cutlass_75_tensorop_bf16_s1688gemm_bf16_128x128_tn_align1", "bf16", 2),
    ],
)
def test_hoppers_older_products_do_less_in_a_busy_cycle(name, precision, busy_for_work):
    """The ratios are those of these kernels on an H100, against their operators' shapes."""
    job = Job(name, 50, 900, 150, tensor=0.8)
    program = Program().run([job], 10, gap_us=20)
    found = values_of(program.counted(program.samples(2)), f"flops.tensor_{precision}")[name]
    assert found.value * busy_for_work == pytest.approx(0.8 * 2 * job.body_ns * 100 * 4096, rel=0.01)


def test_the_instructions_of_tracing_are_taken_off():
    job = Job("fill", 40, instructions=200, blocks=100_000)
    program = Program().run([job], 3, gap_us=20)
    found = values_of(program.counted(program.samples(4)), "inst.executed")["fill"]
    assert found.value == pytest.approx(200 * job.body_ns, rel=0.001)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(10, 60), st.integers(500, 3000)), min_size=2, max_size=5))
def test_repetitions_part_kernels_that_are_shorter_than_a_sample(kernels):
    jobs = [Job(f"k{index}", us, read) for index, (us, read) in enumerate(kernels)]
    program = Program().run(jobs, 80, gap_us=2)
    assert_right(program.counted(program.samples(25)), jobs, within=0.05)


def test_errors_are_honest_for_uneven_kernels():
    misses = []
    for seed in range(12):
        program = Program(seed)
        sizes = program.random.uniform([8, 100, -0.5], [60, 3000, 0.5], (8, 3))
        jobs = [Job(f"k{index}", us, read, lead=lead) for index, (us, read, lead) in enumerate(sizes)]
        program.run(jobs, 1 + seed % 4 * 5)
        found = values_of(program.counted(program.samples(4 + 8 * (seed % 3))))
        known = [(found[job.name], job) for job in jobs if found[job.name].value is not None]
        misses += [abs(each.value - job.bytes_read) / each.error for each, job in known]
    assert len(misses) > 70
    assert np.mean(np.less(misses, 2)) > 0.93
    assert np.median(misses) > 0.15, "errors this wide would hold for anything"


@pytest.mark.parametrize("offset_ns", [-3000, 1500])
def test_the_clocks_offset_is_found_for_each_window(offset_ns):
    jobs = [Job("burst", 8, 3000), Job("quiet", 8, 300)]
    program = Program().run(jobs, 40, gap_us=1)
    middle = program.now / 2
    windows = program.samples(2, 0, middle, offset_ns), program.samples(2, middle + 50 * US, None, -offset_ns)
    assert_right(program.counted(*windows), jobs, within=0.04)


def test_one_name_and_shape_can_do_different_work():
    small, large = Job("gemm", 20, 2000), Job("gemm", 600, 500)
    program = Program().run([small, STEP[1]] * 24 + [large], 5)
    # A window of more than a step holds too many of the small ones.
    profile = program.counted(program.samples(4, 0, program.now * 0.31))
    expected = (24 * small.bytes_read + large.bytes_read) / 25
    assert values_of(profile)["gemm"].value == pytest.approx(expected, rel=0.02)
    metric = profile.metrics["sampled__dram_bytes_read"]
    of_large = metric.values[profile.launches.duration_ns[metric.rows] == large.us * US]
    assert len(of_large) and of_large == pytest.approx(large.bytes_read, rel=0.01)


def test_a_far_shorter_kernel_is_withheld_and_spoils_no_other():
    program = Program().run([STEP[0], Job("tiny", 1.5, 100), STEP[2]], 30)
    profile = program.counted(program.samples(20))
    assert_right(profile, [STEP[0], STEP[2]])
    reason = values_of(profile)["tiny"].reason
    assert reason.kind is Why.TOO_SHORT and "20" in reason


@pytest.mark.parametrize("steps", [1, 2])
def test_a_small_kernel_that_its_neighbours_drown_out_is_withheld(steps):
    large, small = Job("large", 30, 2000, 400), Job("small", 2.5, 1, 1, blocks=2)
    program = Program().run([large, small, large], steps)
    assert (
        values_of(program.counted(program.samples(13)), "inst.executed")["small"].reason.kind is Why.TOO_SHORT
    )


@pytest.mark.parametrize("traced_as", ["fill", "kernel 0"])
def test_fills_and_filtered_launches_keep_their_own_counts(traced_as):
    program = Program()
    for _ in range(40):
        program.run([STEP[1]]).run([Job("other", 9, 3000)], traced_as=traced_as)
    profile = program.counted(program.samples(10))
    assert_right(profile, [STEP[1]], within=0.1)
    assert not profile.notes


def test_launches_that_overlap_are_withheld():
    program = Program().run(STEP, 10)
    for start, job, _, _ in list(program.events):
        if job.name == "gemm_bf16":
            program.at(start + 10 * US, Job("beside", 20, 1000, blocks=20))
    profile = program.counted(program.samples(4))
    assert_right(profile, STEP[:2])
    assert {values_of(profile)[name].reason.kind for name in ("gemm_bf16", "beside")} == {Why.OVERLAPPED}


def test_a_kernel_that_sometimes_runs_alone_has_the_counts_of_those_launches():
    program = Program().run(STEP, 10)
    for start, _, _, _ in program.events[:15:3]:
        program.at(start + 5 * US, Job("beside", 20, 400))
    assert_right(program.counted(program.samples(4)), STEP)


def test_a_copy_to_the_host_is_no_overlap_and_its_bytes_are_taken_off():
    program = Program().run(STEP, 10)
    program.at(100 * US, Job("copy out", 900, 200, instructions=0, blocks=0), "device-to-host")
    assert_right(program.counted(program.samples(4)), STEP)


@pytest.mark.parametrize("hidden", [False, True])
def test_another_process_spoils_only_its_own_window(hidden):
    program = Program().run([Job("early", 300, 1000)], 5)
    # It takes its turn between the launches, or in the middle of one.
    program.at(
        150 * US if hidden else program.now + 50 * US, Job("theirs", 200, 1500, blocks=5000), "untraced"
    )
    program.now += 400 * US
    split = program.now
    program.run(STEP, 10)
    profile = program.counted(program.samples(4, 0, split - 50 * US), program.samples(4, split - 20 * US))
    assert_right(profile, STEP)
    assert values_of(profile)["early"].reason.kind is Why.SHARED_GPU
    assert "another process" in profile.notes[0]


def test_a_process_of_the_same_job_is_named_as_the_cause():
    program = Program().run([STEP[2]], 3)
    for start, _, _, _ in list(program.events):
        program.at(start + 10 * US, STEP[0], process=2)
    assert values_of(program.counted(program.samples(4)))["gemm_bf16"].reason.kind is Why.SHARED_GPU


def test_lost_and_spoilt_samples_are_left_out():
    program = Program().run(STEP, 30)
    start, end, values = program.samples(4)
    values[100:103, 0], values[300] = np.nan, -1
    start[0] -= 1e9
    kept = np.r_[0:200, 231 : len(start)]
    profile = program.counted((start[kept], end[kept], values[kept]))
    assert_right(profile, STEP)
    assert len(profile.activity) == len(kept) - 5


def test_a_counter_that_the_gpu_withholds_spoils_no_other():
    program = Program().run(STEP, 10)
    start, end, values = program.samples(4)
    values[:, 6] = np.nan
    profile = program.counted((start, end, values))
    assert_right(profile, STEP)
    assert "sampled__tensor_cycles" not in profile.metrics


def test_a_displays_steady_reads_are_taken_off():
    program = Program().run(STEP, 10, gap_us=20)
    start, end, values = program.samples(4)
    values[:, 0] += 100 * 4 * US
    assert_right(program.counted((start, end, values)), STEP)


def test_a_launch_that_outlasts_the_window_has_a_wide_error():
    job = Job("long", 10_000, 1000, lead=0.2)
    program = Program().run([job])
    found = values_of(program.counted(program.samples(10, 0, 3000 * US)))["long"]
    assert found.value == pytest.approx(1.2 * job.bytes_read, rel=0.01)
    assert found.error > (found.value - job.bytes_read) / 2


def test_kernels_with_exact_counts_get_none_and_still_take_their_share():
    program = Program().run(STEP, 20)
    profile = program.counted(program.samples(10), exact=["copy"])
    metric = profile.metrics["sampled__dram_bytes_read"]
    assert 0 not in {*profile.kernels_of(metric).tolist(), *metric.missing}
    assert_right(profile, STEP[1:], within=0.05)


def test_windows_with_different_lists_are_joined():
    program = Program().run(STEP, 20)
    profile, unselected = program.trace()
    start, end, values = program.samples(4)
    half, lists = len(start) // 2, ([0, 3, 4], [2, 3, 4])
    stretches = [
        each
        for rows, columns in zip((slice(half), slice(half, None)), lists, strict=True)
        for each in stretches_of([CORE[c] for c in columns], start[rows], end[rows], values[rows, columns])
    ]
    storing.add_estimates(profile, {0: stretches}, unselected, np.ones(3, bool))
    assert_right(profile, STEP)
    assert values_of(profile, "inst.executed")["sum"].value == pytest.approx(600 * STEP[1].body_ns, rel=0.03)


def test_solving_in_batches_gives_the_same_counts(monkeypatch):
    program = Program()
    jobs = [Job(f"k{n}", *program.random.uniform([10, 500], [40, 3000])) for n in range(40)]
    window = program.run(jobs, 6).samples(12)
    whole = values_of(program.counted(window))
    monkeypatch.setattr(fit, "_SOLVING_EFFORT", 1)
    monkeypatch.setattr(fit, "_LEAST_BATCH", 7)
    for name, found in values_of(program.counted(window)).items():
        assert found.value == pytest.approx(whole[name].value, abs=whole[name].error / 2)


def test_a_long_run_is_thinned_without_losing_a_rare_kernel(monkeypatch):
    monkeypatch.setattr(estimating, "_MOST_FITTED", 1000)
    monkeypatch.setattr(storing, "_MOST_STORED_SAMPLES", 500)
    steady, rare = Job("steady", 3000, 1500), Job("rare", 5000, 600)
    program = Program().run([steady], 60).run([rare]).run([steady], 60)
    profile = program.counted(program.samples(100))
    assert_right(profile, [steady, rare])
    activity = profile.activity
    assert len(activity) <= 500
    read = (activity.dram_read / 100 * PEAK_BYTES_PER_NS * activity.duration_ns).sum()
    assert read == pytest.approx(120 * steady.bytes_read + rare.bytes_read, rel=0.001)


def test_a_window_in_which_nothing_ran_explains_itself():
    program = Program().run(STEP)
    found = values_of(program.counted(program.samples(4, program.now + 100 * US, program.now + 900 * US)))
    assert {each.reason.kind for each in found.values()} == {Why.NOT_SAMPLED}
