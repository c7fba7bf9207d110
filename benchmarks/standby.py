"""What `run --standby` and `capture` cost a decoding server that uses a graph. Needs a GPU and PyTorch."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import Figures, median, python, report, time_share

LANESCOPE = [sys.executable, "-m", "lanescope"]


def started(command: list[str]) -> subprocess.Popen[str]:
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    ask(server)
    return server


def ask(server: subprocess.Popen[str]) -> Figures:
    print(file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


def watch(server: subprocess.Popen[str], seconds: float) -> Figures:
    ask(server)
    time.sleep(seconds)
    return ask(server)


def capture(server: subprocess.Popen[str], seconds: float, output: Path) -> Figures:
    command = [*LANESCOPE, "capture", str(server.pid), "--seconds", str(seconds), "-o", str(output)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        process.stderr.readline()  # It says that it has begun.
        figures = watch(server, seconds)
        ended = time.time()
        complaint = process.communicate()[1]
    if process.returncode:
        sys.exit(complaint.decode())
    return figures | {"written_s": output.stat().st_mtime - ended}


def counted(output: Path) -> float:
    return time_share(report(output)["kernels"], lambda kernel: not kernel["unmeasured"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", nargs="*", default=python("workloads/decoding_server.py"))
    parser.add_argument("--captures", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    with started(options.server) as server:
        alone = watch(server, options.seconds)
        server.communicate()
    standing_by = [*LANESCOPE, "run", "--standby", "--", *options.server]
    with started(standing_by) as server, tempfile.TemporaryDirectory() as folder:
        rests, captures = [watch(server, options.seconds)], []
        outputs = [Path(folder, f"{number}.lsp") for number in range(options.captures)]
        for output in outputs:
            captures.append(capture(server, options.seconds, output))
            rests.append(watch(server, 1))
        server.communicate()
        with ThreadPoolExecutor() as pool:
            shares = list(pool.map(counted, outputs))

    print(f"alone: a step takes {1000 * alone['step_s']:.3f} ms, with {alone['mb']:.0f} MB")
    for name, runs in ("at rest, before", rests[:1]), ("at rest, after", rests[1:]), ("captured", captures):
        slower = 100 * (median(runs, "step_s") / alone["step_s"] - 1)
        print(f"{name}: {slower:+.1f} %, with", *(f"{run['mb']:.0f}" for run in runs), "MB")
    print(f"on the GPU: {alone['gpu_mb']:.0f} MB alone; at rest", *(f"{run['gpu_mb']:.0f}" for run in rests))
    print(f"each was written within {max(run['written_s'] for run in captures):.1f} s of its end")
    print("they have counters for", *(f"{share:.0f}" for share in shares), "% of the time")


if __name__ == "__main__":
    main()
