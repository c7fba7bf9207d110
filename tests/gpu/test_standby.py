"""Captures of a PyTorch server that replays a graph."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from command import lanescope

from lanescope import store

pytestmark = pytest.mark.gpu

LANESCOPE = sys.executable, "-m", "lanescope"
SERVER = Path(__file__).parents[2] / "benchmarks" / "workloads" / "decoding_server.py"


@contextmanager
def standing_by(*launcher):
    command = [*LANESCOPE, "run", "--standby", "--", *launcher, sys.executable, SERVER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield server
        server.communicate(timeout=60)
    assert server.returncode == 0


def answers(server):
    print(file=server.stdin, flush=True)
    return server.stdout.readline()


def capture(server, output):
    done = lanescope("capture", server.pid, "--seconds", 1.5, "-f", "-o", output)
    assert done.returncode == 0, done.stderr


def check_trace(profile):
    launches = profile.launches
    assert launches.graph.all() and (launches.operator >= 0).mean() > 0.9
    # The sampler holds up a few, which then have no time of their own.
    assert (launches.duration_ns[~launches.disturbed] > 0).all() and launches.disturbed.sum() < 20


def test_each_capture_has_the_graphs_operators_and_counters_even_after_one_was_killed(tmp_path):
    output = tmp_path / "p.lsp"
    with standing_by() as server:
        assert answers(server)
        for _ in range(2):
            capture(server, output)
            profile = store.read(output)
            check_trace(profile)
            assert len(profile.metrics["sampled__dram_bytes_read"].values)

            command = [*LANESCOPE, "capture", str(server.pid), "-o", tmp_path / "killed.lsp"]
            with subprocess.Popen(command, stderr=subprocess.PIPE) as killed:
                killed.stderr.readline()
                time.sleep(0.4)
                killed.kill()
            assert answers(server)


def test_a_capture_covers_two_ranks(tmp_path):
    # Each answers a line of its own at once, and then both wait for the end of the input.
    two_ranks = 'exec 3<&0; for rank in 0 1; do (echo; cat <&3) | RANK=$rank "$@" & done; wait'
    with standing_by("sh", "-c", two_ranks, "sh") as server:
        assert server.stdout.readline() and server.stdout.readline()
        capture(server, tmp_path / "rank%r.lsp")
    for rank in 0, 1:
        check_trace(store.read(tmp_path / f"rank{rank}.lsp"))
