"""Tracing that begins and ends while the program runs on."""

import subprocess
import sys

import pytest
from command import lanescope
from gpu.runs import RUN, TRACING

from lanescope import store

pytestmark = pytest.mark.gpu

# Each kernel takes microseconds. With the end of a later launch of its graph, it has over this.
MOST_NS = 300e3

BLOCKS = """
import threading, time, torch, lanescope

def serve():
    while not done.is_set():
        with lanescope.marker("step"):
            graph.replay()
        torch.cuda.synchronize()

with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
    for _ in range(100):
        torch.cuda._sleep(40_000)
done = threading.Event()
(server := threading.Thread(target=serve, daemon=True)).start()
for _ in range(30):
    with lanescope.profile(set="trace", operators=True, api_trace={api_trace}) as p:
        time.sleep(0.05)
    assert any(launch.marker for launch in p.iter_launches())
    right = (p.launches.duration_ns < {most_ns}) & (p.launches.start_ns > 0)
    assert right.all(), (len(right), (~right).nonzero(), p.launches.take(~right).duration_ns, p.notes)
done.set()
server.join()
"""


@pytest.mark.parametrize("api_trace", [False, True])
def test_blocks_begin_and_end_beside_a_thread_that_is_in_a_call(api_trace):
    script = BLOCKS.format(api_trace=api_trace, most_ns=MOST_NS)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_a_graph_keeps_its_times_when_it_runs_on_after_the_profiler_stops(runner):
    program = runner.program("graph_server.cu", "regions")
    profile = store.read(runner.profile_like_plain(program, (*TRACING, "--profiler-api")).path)
    assert len(profile.launches) == 3 * 250 and (profile.launches.duration_ns < MOST_NS).all()
    assert (profile.transfers.duration_ns < MOST_NS).all()


@pytest.mark.parametrize("queued", ["1", "4"])
def test_captures_keep_their_times_and_counters_and_take_no_more_gpu_memory(runner, queued):
    output, used_mb = runner.folder / "p.lsp", []
    program = runner.program("graph_server.cu", "serve", queued)
    with runner.started(*RUN, "--standby", "--", *program) as server:
        for _ in range(5):
            print(file=server.stdin, flush=True)
            used_mb.append(int(server.stdout.readline()))
            done = lanescope("capture", server.pid, "--seconds", 2, "-f", "-o", output)
            assert done.returncode == 0, done.stderr
            profile = store.read(output)
            launches = profile.launches
            assert len(launches) % 250 == 0 and "sampled__dram_bytes_read" in profile.metrics
            assert (launches.duration_ns[~launches.disturbed] < MOST_NS).all()
        assert runner.finish(server).returncode == 0
    assert used_mb[-1] == used_mb[1], used_mb


def test_a_server_outlives_captures_that_end_while_its_queue_is_full(runner):
    """CUPTI 12 is the one that could deadlock: name it in LANESCOPE_CUPTI."""
    with runner.started(*RUN, "--standby", "--", *runner.program("graph_server.cu", "flood")) as server:
        print(file=server.stdin, flush=True)
        server.stdout.readline()
        for _ in range(3):
            done = lanescope("capture", server.pid, "--seconds", 4, "-f", "-o", runner.folder / "p.lsp")
            assert done.returncode == 0, done.stderr
            launches = store.read(runner.folder / "p.lsp").launches
            assert len(launches) and (launches.start_ns > 0).all()
        assert runner.finish(server).returncode == 0


def test_a_million_kernels_of_a_graph_take_no_more_gpu_memory(runner):
    done = runner.run(*RUN, "-o", "p.lsp", "--", *runner.program("graph_server.cu", "many"))
    assert done.returncode == 0 and "result: 0\n" in done.stdout, done.stdout
