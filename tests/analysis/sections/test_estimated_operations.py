"""The default profile's roofline points, in recordings from an H100, against the kernels' sizes."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest

import lanescope
from lanescope.analysis.kernel.arithmetic import estimated_operations
from lanescope.analysis.summary import Summary
from lanescope.model.metric import Origin

ROOT = Path(__file__).parents[3]
recording = runpy.run_path(str(ROOT / "benchmarks/findings.py"))["recording"]
SQUARE, FLAT, HEADS = 2 * 4096**3, 2 * 4096**2 * 512, 4 * 64 * 2048**2


@pytest.fixture(scope="module")
def kernel(unpack):
    ladders = unpack(ROOT / "tests/examples/ladders.tar.xz")

    def find(file, name):
        path = ladders / f"{file}.lsp"
        return Summary(lanescope.load(path) if path.exists() else recording(file), name).kernels[0]

    return find


def chart_of(entry):
    return next(section for section in entry.sections if section.key == "roofline").parts[0].roofline


@pytest.mark.parametrize(
    ("file", "name", "precision", "operations"),
    [
        ("ladders", "product_naive", "fp32", SQUARE),  # Half of its FP32 pipe's work is addresses.
        ("ladders", "product_shared", "fp32", SQUARE),
        ("ladders", "product_double_buffered", "fp32", SQUARE),
        ("causes", "hgemm_half2", "fp16", FLAT),
        ("causes", "mixed_gemm_fma", "fp32", FLAT),  # It turns halves into floats with an addition.
        ("causes", "hgemm_tensor", "tensor_fp16", FLAT),
        ("more_causes", "scores_by_mma", "tensor_bf16", 2 * 3072**2 * 256),
        ("matmul_one_stage", "^matmul", "tensor_fp16", SQUARE),
        ("matmul_small_tiles", "^matmul", "tensor_fp16", SQUARE),
        ("attention_thin_tiles", "^attention", "tensor_fp16", HEADS * 64),
        ("attention_many_stages", "^attention", "tensor_fp16", HEADS * 128),
    ],
)
def test_the_point_has_the_operations_of_the_sizes(kernel, file, name, precision, operations):
    chart = chart_of(kernel(file, name))
    work = chart.points[0].work
    assert (work.key, work.origin) == (precision, Origin.ESTIMATED)
    assert work.amount == pytest.approx(operations, rel=0.06)
    assert abs(work.amount - operations) < 2 * work.error < 0.2 * operations
    assert len(chart.done) == 1 + name.startswith("^attention")


def test_additions_in_idle_lanes_are_within_the_error(kernel):
    found = estimated_operations(kernel("ladders", "sum_sequential").case)["flops.fp32"]
    assert abs(found.value - (64 << 20)) < found.error


def test_an_integer_kernel_has_no_operations(kernel):
    assert {each.value for each in estimated_operations(kernel("ladders", "sum_strided").case).values()} == {
        0
    }


def test_without_code_the_pipes_give_wider_estimates(kernel):
    def blind(file, name):
        return estimated_operations(replace(kernel(file, name).case, listing=lambda: None))

    assert SQUARE < blind("ladders", "product_shared")["flops.fp32"].value < 1.05 * SQUARE
    found = blind("matmul_one_stage", "^matmul")["flops.tensor_fp16"]
    assert (found.value, found.error) == pytest.approx((SQUARE, SQUARE / 2), rel=0.06)


def test_counted_operations_are_not_replaced(kernel):
    work = chart_of(kernel("sgemm", "naive")).points[0].work
    assert (work.amount, work.origin) == (2 * 2048**3, Origin.DERIVED)
