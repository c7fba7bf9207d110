"""Real frameworks and launchers: right counts, unchanged results and no hang.

With LANESCOPE_RECORD naming a folder, the profiles are kept there. Those in workloads.tar.xz get the same
checks without a GPU.
"""

import json
import re
import socket
import sys
from pathlib import Path

import pytest
from command import lanescope
from gpu.runs import (
    COUNTING,
    PART,
    RUN,
    SECTORS,
    TRACING,
    Report,
    results,
    sectors_of,
    value,
)

STEPS = 30
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1")


@pytest.fixture(scope="module")
def recordings(unpack):
    return unpack(Path(__file__).with_name("workloads.tar.xz"))


def listed(report, pattern, part):
    done = lanescope("source", report.path, "-k", pattern, "--format", "json")
    assert done.returncode == 0, done.stderr
    return [each for kernel in json.loads(done.stdout)["kernels"] for each in kernel[part]]


def hottest_line(report, pattern):
    line = max(listed(report, pattern, "lines"), key=lambda each: each["samples"] or 0)
    assert line["samples"]
    return line


def check_hottest_line(report, pattern, file, text):
    line = hottest_line(report, pattern)
    assert line["file"].endswith(file) and re.search(text, line["text"])


def check_bump(report, index, launches=STEPS):
    assert report.timed(f"bump<{index}>") == launches
    assert report.sectors(f"bump<{index}>") == {sectors_of((index + 1) * PART)}


def launch_kinds(report):
    for index in range(3):
        check_bump(report, index)
    assert len({launch["stream"] for launch in report.launches("bump")}) == 3
    assert report.timed("cooperative") == report.timed("clustered") == STEPS
    assert report.sectors("clustered") == {sectors_of(PART)}
    # The grid's barrier polls memory, which is what a kernel that waits for the host does.
    assert report.sectors("cooperative") == set() and "polls memory" in report.notes


def graph(report):
    check_bump(report, 2)
    for index in (0, 1):
        assert report.timed(f"bump<{index}>") == STEPS
        (brief,) = report.named(f"bump<{index}>")
        assert "CUDA graph" in (brief["unmeasured"] or brief["metrics"][SECTORS]["reason"])
    (long,) = report.named("naive_sgemm")
    assert long["metrics"]["units.active"]["origin"] == "estimated"
    check_hottest_line(report, "naive_sgemm", "workloads.cu", r"sum \+= a")


def sgemm(report):
    # In each step of k, a warp loads one sector of a and four of b.
    assert report.sectors("naive_sgemm") == {1024**3 // 32 * 5}
    check_hottest_line(report, "naive_sgemm", "workloads.cu", r"sum \+= a")
    blamed = max(listed(report, "naive_sgemm", "instructions"), key=lambda each: each["caused"] or 0)
    assert "LDG" in blamed["text"] and blamed["line"] == hottest_line(report, "naive_sgemm")["line"]


def full_memory(report):
    check_bump(report, 0)
    assert report.timed("bump<1>") == 1


def children(report):
    for index, launches in enumerate((2 * STEPS, STEPS, STEPS)):
        check_bump(report, index, launches)


def compiled(report):
    assert report.timed("triton_poi.*_sin") >= STEPS
    assert report.sectors("triton_poi.*_sin") == {sectors_of(1 << 22)}
    assert report.counted_share() > 0.9
    check_hottest_line(report, "triton_poi.*_sin", ".py", "tmp")


def compiled_into_graphs(report):
    assert report.timed("triton_poi.*_sin") >= STEPS
    assert report.sectors("triton_poi.*_sin") <= {sectors_of(1 << 22)}
    check_hottest_line(report, "triton_poi.*_sin", ".py", "tmp")


def autotuned(report):
    assert {kernel["block"][0] for kernel in report.named("advance")} == {64, 128, 256}
    assert [value(kernel, SECTORS) for kernel in report.named("advance")] == [sectors_of(1 << 24)] * 3
    check_hottest_line(report, "advance", "triton_autotune.py", "tl.load|tl.store")


def tokens(report):
    shapes = sorted(report.named("erf"), key=lambda kernel: kernel["grid"])
    assert [kernel["launches"] for kernel in shapes] == [1] * 40
    assert report.sectors("erf")
    for step, kernel in enumerate(shapes, 1):
        assert value(kernel, SECTORS) in (None, sectors_of(step * PART))
    assert report.timed("ArgMax") == 40 and report.sectors("ArgMax")


def jax(report):
    assert report.timed("tanh") == STEPS
    assert report.sectors("tanh") == {sectors_of(1 << 22)}


def cupy(report):
    for name in ("triple", "cupy_negative"):
        assert (report.timed(name), report.sectors(name)) == (STEPS, {sectors_of(1 << 22)})
    assert hottest_line(report, "triple")["line"] == 3


def numba(report):
    assert (report.timed("triple"), report.sectors("triple")) == (STEPS, {sectors_of(1 << 22)})
    check_hottest_line(report, "triple", "numba_kernel.py", "% 1009")


WORKLOADS = {
    "compile": (compiled, "torch_compile.py", "default"),
    "reduce-overhead": (compiled_into_graphs, "torch_compile.py", "reduce-overhead"),
    "triton": (autotuned, "triton_autotune.py"),
    "tokens": (tokens, "token_generation.py"),
    "jax": (jax, "jax_training.py"),
    "cupy": (cupy, "cupy_kernels.py"),
    "numba": (numba, "numba_kernel.py"),
    "launch-kinds": (launch_kinds, "workloads.cu", "launch-kinds"),
    "graph": (graph, "workloads.cu", "graph"),
    "sgemm": (sgemm, "workloads.cu", "sgemm"),
    "full-memory": (full_memory, "workloads.cu", "full-memory"),
    "children": (children, "workloads.cu", "children"),
}


def check_workload(name, report):
    report.check_every_kernel()
    assert not report.partial, report.notes
    WORKLOADS[name][0](report)


@pytest.mark.gpu
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name, runner):
    program = runner.program(*WORKLOADS[name][1:])
    if name == "full-memory":
        # A plain run would take the memory while it is another test's turn.
        done = runner.run(*RUN, *COUNTING, "-o", "p.lsp", "--", *program)
        assert (done.returncode, results(done)) == (0, [str(STEPS * PART)])
        check_workload(name, Report(runner.folder / "p.lsp"))
    else:
        check_workload(name, runner.profile_like_plain(program))


@pytest.mark.gpu
def test_an_autotuners_builds_have_their_arguments(runner):
    report = runner.profile_like_plain(runner.program(*WORKLOADS["triton"][1:]))
    builds = [kernel["triton"] for kernel in report.named("advance")]
    assert {(each["constexprs"]["size"], each["num_warps"]) for each in builds} == {
        (256, 2),
        (1024, 4),
        (4096, 8),
    }


@pytest.mark.parametrize("name", ["compile", "triton", "cupy", "numba", "graph"])
def test_recorded_workload(name, recordings):
    check_workload(name, Report(recordings / f"test_workload-{name}" / "p.lsp"))


def check_two_ranks(folder):
    ranks = [Report(folder / f"rank-{rank}.lsp") for rank in (0, 1)]
    for rank, report in enumerate(ranks):
        report.check_every_kernel()
        assert report.timed("cos") == STEPS and not report.partial
        assert report.sectors("cos") <= {sectors_of((1 + 3 * rank) << 22)}
        assert report.sectors("cos") or "counters" in report.notes
    assert any(report.sectors("cos") for report in ranks)
    assert Report(folder).timed("cos") == 2 * STEPS


@pytest.mark.gpu
@pytest.mark.parametrize("outermost", ["lanescope", "torchrun"])
def test_two_ranks_share_a_gpu(outermost, runner):
    run = (*RUN, *COUNTING, "-o", "rank-%r.lsp", "--")
    torchrun = (*TORCHRUN, "--nproc-per-node", "2", "--no-python")
    launchers = (*run, *torchrun) if outermost == "lanescope" else (*torchrun, *run)
    done = runner.run(*launchers, *runner.program("ranks.py", "gloo"))
    assert (done.returncode, results(done)) == (0, ["0.7391 31.0"] * 2)
    check_two_ranks(runner.folder)


def test_recorded_ranks(recordings):
    check_two_ranks(recordings / "test_two_ranks_share_a_gpu-lanescope")


@pytest.mark.gpu
def test_one_rank_of_nccl(runner):
    torchrun = (*TORCHRUN, "--nproc-per-node", "1", "--no-python")
    done = runner.run(*RUN, *COUNTING, "-o", "p.lsp", "--", *torchrun, *runner.program("ranks.py", "nccl"))
    assert (done.returncode, results(done)) == (0, ["0.7391 31.0"])
    report = Report(runner.folder / "p.lsp")
    report.check_every_kernel()
    assert report.sectors("cos") == {sectors_of(1 << 22)}
    assert report.timed("(?i)nccl|oneRank") == STEPS


@pytest.mark.gpu
def test_mpirun(runner):
    # Open MPI's settings; other implementations ignore them.
    allowed = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    run = (*RUN, *TRACING, "-o", "rank-%r.lsp", "--")
    done = runner.run("mpirun", "-n", "2", *run, *runner.program("workloads.cu", "loop"), env=allowed)
    assert (done.returncode, results(done)) == (0, [str(STEPS * PART)] * 2)
    assert [Report(runner.folder / f"rank-{rank}.lsp").timed("bump") for rank in (0, 1)] == [STEPS] * 2


@pytest.mark.gpu
@pytest.mark.parametrize("variable", ["SLURM_PROCID", "OMPI_COMM_WORLD_RANK"])
def test_the_output_is_named_by_rank_host_and_process(variable, runner):
    program = runner.program("workloads.cu", "loop")
    done = runner.run(*RUN, *TRACING, "-o", "%r_%h_%p.lsp", "--", *program, env={variable: "5"})
    assert done.returncode == 0
    (path,) = runner.folder.iterdir()
    assert re.fullmatch(rf"5_{re.escape(socket.gethostname())}_\d+\.lsp", path.name)
    assert Report(path).timed("bump") == STEPS
