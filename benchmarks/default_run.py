"""What `lanescope run` with no flags costs five real workloads. Needs a GPU, PyTorch and transformers.

Importing takes longer than the workloads, and varies by more than lanescope adds. So all runs import at once,
in 40 GB of memory, and are then timed one by one. The time that lanescope takes to start a program is added.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from measuring import HERE, Figures, median
from turns import Job, take_turns

LLAMA = "transformers.models.llama.modeling_llama", "transformers.models.auto.modeling_auto"
# The script, and what it imports.
WORKLOADS = {
    "transformer": ("transformer_step.py", ()),
    "resnet": ("workloads/resnet.py", ("torchvision",)),
    "generation": ("workloads/generation.py", LLAMA),
    "graph": ("workloads/graph_generation.py", ()),
    "ragged": ("workloads/ragged_training.py", LLAMA),
}


def job_of(name: str, tool: str, number: int, folder: Path) -> Job:
    file, imports = WORKLOADS[name]
    script, log = [HERE / file], folder / f"{name}-{tool}-{number}.log"
    if tool == "torch.profiler":
        script = [HERE / "under_torch_profiler.py", folder / "trace.json", *script]
    options = ["-f", "-o", folder / f"{name}-{number}.lsp"] if tool == "lanescope" else None
    return Job(script, log, options, imports=imports)


def seconds_to_start(folder: Path) -> float:
    command = [sys.executable, "-m", "lanescope", "run", "-f", "-o", folder / "start.lsp", "date", "+%s.%N"]
    began = time.time()
    return float(subprocess.run(command, capture_output=True, check=True).stdout.split()[0]) - began


def measure(runs: list[tuple[str, str, int]], folder: Path) -> dict[tuple[str, str], list[Figures]]:
    """By workload and tool."""
    jobs = [job_of(*run, folder) for run in runs]
    turns = take_turns(jobs, whole=True)
    start_s = statistics.median(seconds_to_start(folder) for _ in range(3))
    print(f"lanescope takes {start_s:.2f} s to start a program")
    found = defaultdict(list)
    for (name, tool, _), job, turn in zip(runs, jobs, turns, strict=True):
        if turn.status:
            sys.exit(job.log.read_text())
        figures = json.loads(re.search("{.*loop_s.*}", job.log.read_text())[0])
        found[name, tool].append(figures | {"whole_s": turn.seconds + start_s * (tool == "lanescope")})
    return found


def added(runs: list[Figures], plains: list[Figures]) -> str:
    loop, whole, memory = (
        median(runs, key) - median(plains, key) for key in ("loop_s", "whole_s", "loop_peak_mb")
    )
    return f"{loop:.2f} s to the loop, {whole:.2f} s to the command, {memory:.0f} MB to the program"


def results(runs: list[Figures]) -> list[float]:
    return sorted({run.get("result", run.get("loss")) for run in runs})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--torch-profiler", action="store_true", help="also run each once under it")
    parser.add_argument("--keep", type=Path, help="a folder for the profiles")
    options = parser.parse_args()
    tools = [(tool, number) for number in range(options.runs) for tool in ("plain", "lanescope")]
    tools += [("torch.profiler", 0)] * options.torch_profiler
    with tempfile.TemporaryDirectory() as folder:
        runs = [(name, *tool) for tool in tools for name in options.workloads]
        found = measure(runs, Path(options.keep or folder))
    for name in options.workloads:
        plains = found[name, "plain"]
        print(f"{name}: plain loops take", *(f"{run['loop_s']:.2f}" for run in plains), "s")
        for tool in "lanescope", "torch.profiler":
            if runs := found[name, tool]:
                print(f"  {tool} adds {added(runs, plains)}")
        print(f"  results: {results(found[name, 'lanescope'])}, against {results(plains)}")


if __name__ == "__main__":
    main()
