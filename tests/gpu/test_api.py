"""`lanescope.profile` in this very process, as its users have it."""

import math
import runpy
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import lanescope
from lanescope.collect.nvidia.earlier_sharing import shares_gpu_memory

pytestmark = pytest.mark.gpu

PROGRAM = Path(__file__).parent / "programs" / "operators.py"
EXAMPLES = Path(__file__).parents[2] / "examples" / "python"
WARPS = "smsp__warps_launched.sum"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
SIZE = 1 << 16


@pytest.fixture(scope="module")
def program():
    return SimpleNamespace(**runpy.run_path(str(PROGRAM)))


@pytest.fixture
def values(program):
    program.call_triton(program.torch.zeros(SIZE, device="cuda"))
    return program.torch.zeros(SIZE, device="cuda")


def line(comment):
    return next(
        n for n, text in enumerate(PROGRAM.read_text().split("\n"), 1) if text.endswith(f"# {comment}")
    )


def sites(p):
    found = [site for kernel in p.select() for site in kernel.sites]
    return {(each.operator, each.line, each.backward) for each in found if each.file == str(PROGRAM)}


def eager_sites():
    return {
        ("aten::sin", line("sine"), False),
        ("aten::matmul", line("product"), False),
        ("SinBackward0", line("sine"), True),
        ("MmBackward0", line("product"), True),
        (None, line("triton"), False),
    }


def test_one_launch_is_counted_in_each_of_several_blocks(program, values):
    for size in (SIZE, SIZE // 2, SIZE // 4):
        with lanescope.profile([WARPS, SECTORS]) as p:
            program.call_triton(values[:size])
        values.neg_().neg_()
        kernel = p.kernel()
        assert (kernel.name, kernel[WARPS], kernel[SECTORS]) == ("add_one", size // 1024 * 4, size * 4 // 32)
        assert kernel.timing.mean_ns > 0 and p.devices[0].name
    assert values[[0, SIZE // 4, -1]].tolist() == [3, 2, 1]


def test_a_loop_is_counted_by_steps_and_operators_change_nothing(program, values):
    weight = program.torch.rand(256, 256, device="cuda", requires_grad=True)
    expected, launched = program.step(weight), []
    for operators in (False, True):
        with lanescope.profile(WARPS, replay="step", operators=operators) as p:
            for _ in range(12):
                gradient = program.step(weight)
                program.call_triton(values)
        assert gradient.equal(expected)
        assert all(kernel[WARPS] > 0 for kernel in p.select())
        launched.append([launch.kernel.name for launch in p.iter_launches()])
        assert any(kernel.sites for kernel in p.select()) == operators
    assert launched[0] == launched[1]
    assert sites(p) >= eager_sites()
    assert p.markers.name.tolist() == ["forward"] * 12
    assert {each.operator for each in p.iter_launches() if each.marker} == {"aten::sin", "aten::matmul"}


def test_the_process_is_usable_after_an_exception(program, values):
    with pytest.raises(KeyError), lanescope.profile(WARPS) as p:
        program.call_triton(values)
        raise KeyError
    assert p.kernel()[WARPS] == 256 and "KeyError" in p.notes[-1]
    with lanescope.profile(kernel="add_one") as p:
        program.call_triton(values.neg_())
    assert p.kernel()["inst.executed"] > 0
    assert values.unique().tolist() == [0]


def test_a_block_covers_other_threads_and_may_start_where_cuda_has_not(values):
    p = lanescope.profile(WARPS)
    for action in (p.start, values.neg_, p.stop):
        thread = threading.Thread(target=action)
        thread.start()
        thread.join()
    assert p.kernel()[WARPS] > 0 and p.devices[0].name


def test_a_block_can_be_sampled_live_or_kept_to_a_budget(program):
    values = program.torch.zeros(1 << 26, device="cuda")
    with lanescope.profile(set="live") as p:
        for _ in range(100):
            values.neg_()
    assert p.kernel()["dram.utilization"] > 50 and not p.launches.disturbed.any()
    with lanescope.profile(WARPS, budget=1) as p:
        for _ in range(100):
            values.neg_()
    assert p.kernel()[WARPS] == math.prod(p.kernel().grid) * math.prod(p.kernel().block) // 32


def test_graphs_and_torch_profiler_work_afterwards():
    script = """
import threading, torch, lanescope
values = torch.zeros(8, device="cuda")
with lanescope.profile(set="trace") as p, torch.cuda.nvtx.range("theirs"):
    values.neg_()
assert [launch.marker for launch in p.iter_launches()] == ["theirs"]
with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    values.add_(1)
graph.replay()
with lanescope.profile():
    graph.replay()

def serve():
    while not done.is_set():
        replays.append(graph.replay())
        torch.cuda.synchronize()

done, replays = threading.Event(), []
(server := threading.Thread(target=serve, daemon=True)).start()
with lanescope.profile():  # Detaching CUPTI here would make the traced graph fault.
    pass
done.set()
server.join()
graph.replay()
assert values.tolist() == [3 + len(replays)] * 8
with torch.profiler.profile() as theirs:
    values.neg_().cpu()
    try:
        lanescope.profile().start()
    except lanescope.LanescopeError as error:
        print(error)
assert any("elementwise" in event.name for event in theirs.events())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Another profiler" in done.stdout


def test_the_example_of_a_test_passes():
    example = runpy.run_path(str(EXAMPLES / "test_transpose.py"))
    example["test_each_element_is_read_once"]()
    example["test_padding_removes_the_bank_conflicts"]()


def test_the_example_of_training_names_its_lines(capsys):
    runpy.run_path(str(EXAMPLES / "train.py"))
    assert "AddmmBackward0 at train.py:" in capsys.readouterr().out


def test_run_names_operators_and_compiled_kernels(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_COMPILE_THREADS", "1")  # a pool of workers takes long to start
    output = tmp_path / "operators.lsp"
    flags = ["--set", "trace", "--operators", "-f", "-o", output]
    subprocess.run(
        [sys.executable, "-m", "lanescope", "run", *flags, "--", sys.executable, PROGRAM], check=True
    )
    p = lanescope.load(output)
    assert sites(p) >= eager_sites()
    # The earlier ones are the autotuner's.
    *_, fused = (each for each in p.iter_launches() if "fused" in each.kernel.name)
    assert (fused.operator, fused.file, fused.line) == ("torch.compile", str(PROGRAM), line("compiled"))
    assert set(p.markers.name) == {"before CUDA", "forward"}


def test_a_triton_kernel_that_was_loaded_before_the_block_has_its_lines(program):
    values = program.torch.zeros(1 << 26, device="cuda")
    program.call_triton(values)
    kept = []
    for _ in range(2):
        with lanescope.profile(kernel="add_one") as p:
            program.call_triton(values)
        assert p.kernel().finding("uncoalesced-access") is None
        kept.append((len(p.samples) > 0, len(p.binaries), str(PROGRAM) in p.sources, p.notes))
    assert [each[:3] for each in kept] == [(True, 1, True)] * 2, kept


def test_another_process_on_the_gpu_may_share_its_memory(values):
    holder = "import cupy; cupy.zeros(1); print(flush=True); input()"
    assert not shares_gpu_memory()
    with subprocess.Popen(
        [sys.executable, "-c", holder], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        assert shares_gpu_memory()
        other.communicate(b"\n")
