"""The ladders and the badly tuned Triton kernels, as recorded on an H100 with default flags."""

import re
import runpy
from pathlib import Path

import pytest

from lanescope.analysis.kernel.registry import causes

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "benchmarks")
    SCRIPT = runpy.run_path(str(ROOT / "benchmarks/ladders.py"))


def test_every_step_has_its_programs_and_a_known_cause():
    steps = SCRIPT["rows"]("ladders.csv")
    cuda = "".join(path.read_text() for path in (ROOT / "examples/ladders").glob("*.cu"))
    triton = re.findall(r'^    "(\w+)": \(', (ROOT / "examples/triton/run.py").read_text(), re.MULTILINE)
    assert {row["rung"] for row in steps if row["rung"] not in triton} == {
        *re.findall(r"EXAMPLE\((\w+)", cuda)
    }
    assert all(row["next"] in triton or f" {row['next']}(" in cuda for row in steps)
    assert {cause for row in steps for cause in row["causes"].split()} <= set(causes())
    ladders = [row["ladder"] for row in steps]
    assert len(set(ladders)) == 9 and min(map(ladders.count, ladders)) >= 2
    assert all(ladders.count(each) >= 3 for each in ("product", "sum", "norm", "stencil", "attention"))
    assert {row["example"] for row in SCRIPT["rows"]("triton/mistuned.csv")} <= set(triton)


@pytest.fixture(scope="module")
def recorded(unpack):
    return unpack(SCRIPT["RECORDINGS"])


def test_the_scores_meet_their_targets_and_are_published(recorded):
    stepped, tuned = list(SCRIPT["steps"](recorded)), list(SCRIPT["tunings"](recorded))
    for met, of, target in SCRIPT["totals"](stepped, tuned).values():
        assert met >= target * of > 0
    for page, found in ("findings.md", stepped), ("triton.md", tuned):
        manual = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert SCRIPT["table"](found) in manual, "Paste the output of benchmarks/ladders.py."


def causes_of(entry):
    return [finding.cause for finding in entry.diagnosis.findings]


@pytest.mark.parametrize(
    "launch",
    [
        ("layer_norm_many_warps", "num_warps=4"),  # Its wide loads of the weights each use half a sector.
        ("add_small_block", "BLOCK=256"),
        ("softmax_one_warp", "num_warps=16"),
        ("matmul_one_stage", "num_stages=3"),
    ],
)
def test_a_tuned_triton_kernel_is_left_at_its_roof(recorded, launch):
    assert causes_of(SCRIPT["in_triton"](recorded, *launch)) == ["at-roofline"]


def test_the_top_rung_is_not_told_to_do_what_it_does(recorded):
    assert causes_of(SCRIPT["in_cuda"](recorded, "product_double_buffered")) == ["tensor-units-idle"]
    findings = SCRIPT["in_triton"](recorded, "attention_pipelined").diagnosis.findings
    assert not any("num_stages=3" in finding.advice for finding in findings)


def test_a_tree_that_picks_threads_by_a_modulo_still_hears_of_shuffles(recorded):
    first, *others = SCRIPT["in_cuda"](recorded, "sum_interleaved").diagnosis.findings
    assert "modulo" in first.evidence and any("shuffles" in finding.advice for finding in others)


def test_a_block_that_sends_one_atomic_is_not_told_to(recorded):
    def advice(rung):
        return SCRIPT["in_cuda"](recorded, rung).finding("atomic-contention").advice

    assert "fewer blocks" in advice("dot_by_tree") and "shuffles" not in advice("dot_by_tree")
    assert "shuffles" in advice("dot_atomic_each")


def test_waits_at_a_barrier_for_others_loads_are_a_symptom(recorded):
    assert (
        SCRIPT["in_cuda"](recorded, "transpose_padded").finding("barrier-wait").symptom_of == "narrow-loads"
    )


def test_a_rung_that_is_slower_than_the_last_is_told_why(recorded):
    assert causes_of(SCRIPT["in_cuda"](recorded, "softmax_in_registers")) == ["local-memory"]


def test_advice_counts_only_if_its_value_is_faster():
    tuned = [SCRIPT["Score"]("", "", True, 2, gain) for gain in (2, 1)]
    assert list(SCRIPT["totals"]([], tuned).values())[-1][:2] == (1, 2)


def test_only_steps_that_gain_are_scored():
    cases = (True, 2, 3), (True, 2, 5), (False, 2, 2), (False, 1, 1.05)
    named, close, _ = SCRIPT["totals"]([SCRIPT["Score"]("", "", *each) for each in cases], []).values()
    assert (named[:2], close[:2]) == ((2, 3), (1, 3))
