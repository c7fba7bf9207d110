"""The examples' planted causes, in recordings from an H100."""

import io
import re
import runpy
from dataclasses import replace
from pathlib import Path

import pytest

from lanescope.analysis.kernel.rules import CAUSES
from lanescope.analysis.kernel.sections.roofs import roofline_of
from lanescope.analysis.kernel.source.registers import registers_in_use
from lanescope.analysis.kernel.time_model import Resource
from lanescope.analysis.summary import Summary
from lanescope.model.metric import Origin, Value
from lanescope.report.text import write_text

ROOT = Path(__file__).parents[3]
SCRIPT = runpy.run_path(str(ROOT / "benchmarks/findings.py"))


@pytest.fixture(scope="module")
def scores():
    return SCRIPT["scores"](list(map(SCRIPT["recording"], SCRIPT["RECORDED"])))


def test_the_rules_find_the_planted_causes_and_their_gains(scores):
    assert len(scores) == 54
    assert all(met / of >= 0.95 for met, of in SCRIPT["totals"](scores).values())
    assert [each.kernel for each in scores if not each.cured] == ["segments_by_element"]
    unplanted = {"small-blocks", "low-register-reuse", "exposed-loads"}
    assert {each.cause for each in scores if each.named} == set(CAUSES) - unplanted


def test_the_published_table_is_what_the_rules_give(scores):
    published = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
    assert SCRIPT["table"](scores) in published
    assert all(f"{met} of {of}" in published for met, of in SCRIPT["totals"](scores).values())


@pytest.mark.parametrize(
    ("recording", "kernel", "needs_them"),
    [
        ("causes", "mix_with_option", False),
        ("causes", "product_64_per_thread", True),
        ("more_causes", "scores_by_fma", True),
    ],
)
def test_only_registers_that_the_running_code_does_not_need_are_to_be_cut(recording, kernel, needs_them):
    (entry,) = Summary(SCRIPT["recording"](recording), kernel).kernels
    assert (registers_in_use(entry.case.listing()) > 0.8 * entry.registers) == needs_them
    assert (entry.finding("low-occupancy") is None) == needs_them


@pytest.mark.parametrize(
    ("kernel", "cause", "words", "line"),
    [
        ("norm_by_tree", "barrier-wait", "reduction tree", "sums[threadIdx.x + half]"),
        ("invert_byte_by_byte", "narrow-loads", "loads of 1 byte a thread", "~in[i]"),
        ("gram_swizzled_tile", "low-register-reuse", "computes 1 result,", "+="),
        ("hgemm_tensor", "exposed-loads", "only then computes", "="),
    ],
)
def test_the_machine_code_says_which_edit_comes_next(kernel, cause, words, line):
    summary = Summary(SCRIPT["recording"]("causes"), kernel)
    first = summary.kernels[0].findings[0]
    assert first.cause == cause and words in first.evidence
    assert line in summary.profile.sources[first.file].text.split("\n")[first.line - 1]


def test_an_integer_kernels_multiplications_are_not_floating_point_work():
    (entry,) = Summary(SCRIPT["recording"]("more_causes"), "seed_16_matrices").kernels
    assert entry["pipe.fp32"] > 40
    # Only half of that pipe's lanes multiply integers.
    assert entry.case.model.load(Resource.MULTIPLY) == pytest.approx(entry["pipe.fp32"] / 50, rel=0.05)
    assert entry.findings and not [each for each in entry.findings if "FP32" in each.evidence]


def test_the_basic_set_leaves_no_rule_lacking():
    summary = Summary(SCRIPT["recording"]("causes"))
    long_enough = [entry for entry in summary.kernels if entry.timing.mean_ns > 10_000]
    assert len(long_enough) > 50
    assert not [lack for entry in long_enough for lack in entry.diagnosis.lacks]


def test_the_naive_sgemm_is_limited_by_its_loads_far_below_the_roof_that_cublas_nears():
    summary = Summary(SCRIPT["recording"]("sgemm"))
    naive, cublas = map(summary.diagnosis, summary.kernels)
    assert (naive.limiter, naive.findings[0].cause) == ("load/store pipe", "pipe-saturated")
    assert summary.kernels[0].metrics["pipe.fp32"].value < 25
    assert "at-roofline" in [each.cause for each in cublas.findings]

    finding = naive.findings[0]
    assert "sum += a[" in summary.profile.sources[finding.file].text.split("\n")[finding.line - 1]


def test_the_tutorial_shows_what_the_report_prints():
    profile, out = SCRIPT["recording"]("sgemm"), io.StringIO()
    write_text(Summary(profile), out)
    write_text(Summary(profile), out, detail=True)
    printed = " ".join(out.getvalue().split())
    blocks = re.findall(
        "```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.DOTALL
    )
    assert blocks
    assert [block for block in blocks if " ".join(block.split()) not in printed] == []


def test_a_librarys_kernel_is_not_told_to_be_compiled_with_lines():
    (cublas,) = Summary(SCRIPT["recording"]("sgemm"), "cutlass").kernels
    assert cublas.case.listing().notes == ["It has no line information, as it belongs to the BLAS library."]


@pytest.mark.parametrize(("kernel", "precisions"), [("stream_triad", []), ("hgemm_half2", ["fp16"])])
def test_half_precision_instructions_that_only_set_constants_are_no_arithmetic(kernel, precisions):
    (entry,) = Summary(SCRIPT["recording"]("causes"), kernel).kernels
    case = replace(entry.case, values={"flops.fp16": Value(1e9, "flop", Origin.DERIVED)})
    assert [load.key for load in roofline_of(case, entry.duration_ns).done] == precisions
