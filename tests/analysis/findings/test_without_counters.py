"""What is found where the counters are refused."""

import importlib
import io
import json
import lzma
import math
from dataclasses import replace
from pathlib import Path

import pytest
from analysis.findings.cases import H100

from lanescope import store
from lanescope.analysis.summary import Summary
from lanescope.model.code import Binary
from lanescope.model.host import Operators
from lanescope.model.profile import Device, Kernel, Profile
from lanescope.model.tables import Launches
from lanescope.report.text import write_text

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/no-counters.md").read_text(encoding="utf-8")
IMAGE = lzma.decompress((Path(__file__).parent / "fixtures/uncounted.cubin.xz").read_bytes())
RTX_4090 = Device(
    0, "nvidia", "RTX 4090", "AD102", {"compute_units": 128, "warp_size": 32, "clock_hz": 2.5e9}
)
ELEMENTWISE, REDUCTION = "at::native::elementwise_kernel", "at::native::reduce_kernel"


@pytest.fixture(scope="module")
def benchmark():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        yield importlib.import_module("no_counters")


@pytest.fixture(scope="module")
def folders(benchmark, unpack, tmp_path_factory):
    recorded, stripped = unpack(benchmark.programs.RECORDINGS), tmp_path_factory.mktemp("stripped")
    benchmark.strip_folder(recorded, stripped)
    return recorded, stripped


def text_of(profile):
    write_text(Summary(profile), out := io.StringIO())
    return " ".join(out.getvalue().split())


def test_the_scores_meet_their_targets_and_are_published(benchmark, folders):
    assert not any(store.read(path).metrics for path in folders[1].glob("*.lsp"))
    totals = benchmark.program_totals(folders[1]) | benchmark.kernel_totals()
    for check, share in ("programs: cause first", 0.8), ("kernels: no wrong cause first", 0.95):
        assert totals[check][0] >= share * totals[check][1] > 20
    table = benchmark.table(totals, benchmark.roof_errors(*folders))
    assert table in MANUAL, "Paste the output of benchmarks/no_counters.py."


def test_the_first_screen_has_the_roofs_and_one_line_on_counters(benchmark, folders):
    text = text_of(store.read(folders[1] / "tuned_encoder.slow.lsp"))
    assert "~63% Tensor" in text and "~95% DRAM" in text and text.count("Found without counters") == 1
    assert "Found without" not in text_of(store.read(folders[0] / "tuned_encoder.slow.lsp"))
    text = text_of(benchmark.stripped(benchmark.findings.recording("sgemm")))
    *fix, line = MANUAL.split("```")[1].splitlines()[1:]
    assert " ".join(" ".join(fix).split()) in text and line in text


def kernel_of(name, duration_ns=1e6, block=(256, 1, 1), **more):
    kernel = Kernel(name, grid=(7680, 1, 1), block=block, registers=32, static_shared_bytes=0, **more)
    launches = Launches(kernel=[0], start_ns=[0], duration_ns=[duration_ns])
    profile = Profile(devices=[RTX_4090], kernels=[kernel], launches=launches, binaries=[Binary(IMAGE, (0,))])
    return Summary(profile).kernels[0]


@pytest.mark.parametrize(
    ("name", "launch", "causes"),
    [
        ("private_histogram", {"local_bytes": 256}, ["local-memory"]),
        ("double_literals", {}, ["double-precision"]),
        ("naive_product", {"block": (32, 8, 1)}, ["pipe-saturated"]),
        ("double_dot", {"dynamic_shared_bytes": 90_000}, ["low-occupancy"]),
        # Its doubles take 9 µs on this GPU, which matters only where the kernel takes little more.
        ("one_double_literal", {"duration_ns": 10e3}, ["double-precision"]),
        ("one_double_literal", {}, []),
        ("double_dot", {}, []),
        ("naive_product", {}, []),
        ("sines", {"local_bytes": 32}, []),
        ("prints_errors", {"local_bytes": 16}, []),
    ],
)
def test_machine_code_shows_a_cause_only_where_it_would_run(name, launch, causes):
    entry = kernel_of(name, **launch)
    assert entry.case.listing().mix
    assert [(each.cause, each.bounded) for each in entry.findings] == [(cause, False) for cause in causes]


def test_code_without_a_fault_does_not_clear_a_kernel():
    assert {"double-precision", "uncoalesced-access"} <= {lack.cause for lack in kernel_of("sines").lacks}


def roof_of(kernel, operator, shapes, types, strides="", durations=(1e6,), graph=False):
    """Its launches all belong to one call of the operator."""
    count = len(durations)
    launches = Launches(
        kernel=[0] * count,
        duration_ns=durations,
        operator=[0] * count,
        correlation=range(count),
        graph=[graph] * count,
    )
    operators = Operators(name=[operator], shapes=[str(shapes)], types=[types], strides=[str(strides)])
    device = replace(H100, attributes={**H100.attributes, "compute_capability": "9.0"})
    profile = Profile(devices=[device], kernels=[Kernel(kernel)], launches=launches, operators=operators)
    roof = Summary(profile).kernels[0].implied_roof
    return roof and (roof.peak.key, roof.amount)


FLOATS, HALVES, SQUARE, N = '["float", "float"]', '["c10::Half", "c10::Half"]', [4096, 4096], 4096**2


@pytest.mark.parametrize(
    ("call", "roof"),
    [
        (("nvjet_hsh", "aten::mm", [SQUARE, SQUARE], HALVES), ("tensor_fp16", 2 * 4096**3)),
        (("nvjet_hsh", "aten::mm", [[1, 4096], SQUARE], HALVES), ("dram", 2 * (N + 2 * 4096))),
        (("ampere_sgemm", "aten::mm", [[1024, 4096], SQUARE], FLOATS), ("fp32", 2048 * N)),
        (("sm90_xmma_gemm_tf32", "aten::mm", [SQUARE, SQUARE], FLOATS), ("tensor_fp32", 2 * 4096**3)),
        # No FP32 pipe is that fast.
        (("ampere_sgemm", "aten::mm", [SQUARE, SQUARE], FLOATS), None),
        ((ELEMENTWISE, "aten::add", [SQUARE, SQUARE], FLOATS), ("dram", 12 * N)),
        ((ELEMENTWISE, "aten::add", [SQUARE, SQUARE], FLOATS, [[4096, 1], [0, 0]]), ("dram", 8 * N + 4)),
        ((ELEMENTWISE, "aten::gt", [SQUARE, []], FLOATS), ("dram", 5 * N)),
        ((ELEMENTWISE, "aten::fill_", [SQUARE, []], FLOATS), ("dram", 4 * N)),
        ((ELEMENTWISE, "aten::copy_", [SQUARE, SQUARE], '["c10::Half", "float"]'), ("dram", 6 * N)),
        ((REDUCTION, "aten::sum", [SQUARE, []], FLOATS), ("dram", 4 * N)),
        ((ELEMENTWISE, "aten::index", [SQUARE, []], FLOATS), None),
        ((ELEMENTWISE, "aten::add", [SQUARE, SQUARE], ""), None),
        ((ELEMENTWISE, "aten::add", "[[-1], 7", FLOATS), None),
    ],
)
def test_the_work_that_shapes_imply(call, roof):
    assert roof_of(*call) == roof


@pytest.mark.parametrize("name", ["tuned_encoder.slow", "einsum_attention.fixed", "transformer_step.slow"])
def test_attentions_shapes_imply_the_work_that_was_sampled(folders, name):
    counted, bare = (Summary(store.read(folder / f"{name}.lsp")) for folder in folders)
    pairs = [(entry, counted.by_index[entry.index]) for entry in bare.kernels if "_flash_" in entry.name]
    assert pairs
    for entry, sampled in pairs:
        # A causal kernel also computes the hidden half of each tile on the diagonal.
        assert 0.85 < entry.implied_roof.amount / sampled.case.get("flops.tensor_fp16") < 1.02


@pytest.mark.parametrize("form", ["slow", "fixed"])
def test_a_convolutions_shapes_imply_the_work_that_was_sampled(folders, form):
    counted, bare = (
        Summary(store.read(each / f"channels_first_convolutions.{form}.lsp")) for each in folders
    )
    (entry,) = (each for each in bare.kernels if "fprop" in each.name)
    sampled = counted.by_index[entry.index].case.get("flops.tensor_bf16")
    assert entry.implied_roof.amount == pytest.approx(sampled, rel=0.01)
    assert not any(each.implied_roof for each in bare.kernels if "Nhwc" in each.name)


IMAGES, WEIGHT, SMALLER = [64, 256, 56, 56], [512, 256, 3, 3], [64, 512, 28, 28]


def convolution_roofs(calls, kernels):
    """The first call launches the kernels, of 1 ms each."""
    names, shapes, scalars = zip(*calls, strict=True)
    types = [json.dumps(["c10::Half"] * len(each)) for each in shapes]
    operators = Operators(name=names, shapes=list(map(str, shapes)), types=types, scalars=scalars)
    count = len(kernels)
    launches = Launches(kernel=range(count), duration_ns=[1e6] * count, operator=[0] * count)
    device = replace(H100, attributes={**H100.attributes, "compute_capability": "9.0"})
    profile = Profile([device], list(map(Kernel, kernels)), launches, operators=operators)
    return [each.implied_roof and each.implied_roof.amount for each in Summary(profile).kernels]


def test_a_strided_convolution_takes_its_output_from_the_next_operator():
    forward = "aten::cudnn_convolution", [IMAGES, WEIGHT, []], ""
    following = [("aten::add_", [[], []], ""), ("aten::relu_", [SMALLER], "")]
    work = 2 * math.prod(SMALLER) * 256 * 9
    assert convolution_roofs([forward, *following], ["sm90_fprop"]) == [work]
    assert convolution_roofs([forward, *following], ["winograd_128x128"]) == [None]
    assert convolution_roofs([forward, ("aten::relu_", [IMAGES], "")], ["sm90_fprop"]) == [None]


@pytest.mark.parametrize(("shapes", "transposed"), [([SMALLER, IMAGES], False), ([IMAGES, SMALLER], True)])
def test_each_gradient_of_a_convolution_has_its_own_time(shapes, transposed):
    call = "aten::convolution_backward", [*shapes, WEIGHT], json.dumps([*[""] * 7, str(transposed)])
    work = 2 * math.prod(SMALLER) * 256 * 9
    assert convolution_roofs([call], ["sm90_dgrad", "sm90_wgrad", ELEMENTWISE]) == [work, work, None]


def test_an_operators_work_is_not_given_to_each_of_its_kernels():
    call = REDUCTION, "aten::sum", [SQUARE], FLOATS
    assert roof_of(*call, durations=[1e6, 1e6]) is None
    assert roof_of(*call, durations=[1e6, 1e6], graph=True) == ("dram", 4 * N)
