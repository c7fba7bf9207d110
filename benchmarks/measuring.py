"""Runs a workload with or without lanescope, and measures both from outside.

As a script, it is the wrapper that notes when the workload exits and how much memory it took.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Figures = dict[str, Any]


def python(script: str, *arguments: object) -> list[str]:
    return [sys.executable, str(HERE / script), *map(str, arguments)]


def plain(workload: Sequence[str]) -> Figures:
    """The JSON that the workload prints, with `peak_mb`, `exited_at` and `all_done_at`."""
    return _measure(python("measuring.py", *workload))


def profiled(workload: Sequence[str], output: Path, *flags: str) -> Figures:
    """Also `lanescope_peak_mb`, and `summary_s` from the workload's exit to lanescope's."""
    run = [sys.executable, "-m", "lanescope", "run", *flags, "-f", "-o", str(output), "--"]
    figures = _measure([*run, *python("measuring.py", *workload)])
    figures["lanescope_peak_mb"] = figures["outer_peak_mb"]
    figures["summary_s"] = figures["all_done_at"] - figures["exited_at"]
    return figures


def median(runs: Iterable[Figures], key: str) -> float:
    return statistics.median(run[key] for run in runs)


def report(profile: Path) -> Figures:
    command = [sys.executable, "-m", "lanescope", "report", str(profile), "--format", "json"]
    return json.loads(subprocess.check_output(command))


def time_share(kernels: Sequence[Figures], chosen: Callable[[Figures], object]) -> float:
    """Per cent of the GPU time of a report's kernels."""
    times = [kernel["duration_ns"]["total"] or 0 for kernel in kernels]
    return 100 * sum(ns for ns, kernel in zip(times, kernels, strict=True) if chosen(kernel)) / sum(times)


def value(kernel: Figures, metric: str) -> float | None:
    return kernel["metrics"].get(metric, {}).get("value")


def _measure(command: Sequence[str]) -> Figures:
    peak_kb = 0
    with tempfile.TemporaryFile("w+") as output:
        with subprocess.Popen(command, stdout=output) as process:
            # The system's own account of a process would include its children.
            while process.poll() is None:
                with suppress(OSError, TypeError):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
                time.sleep(0.01)
        figures = {"all_done_at": time.time(), "outer_peak_mb": peak_kb / 1024}
        if process.returncode:
            sys.exit(f"{' '.join(command)} exited with {process.returncode}")
        output.seek(0)
        for line in output:
            if line.startswith("{"):
                figures |= json.loads(line)
    print(json.dumps(figures), file=sys.stderr)  # so that an interrupted benchmark keeps its runs
    return figures


if __name__ == "__main__":
    _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
    print(json.dumps({"exited_at": time.time(), "peak_mb": usage.ru_maxrss / 1024}))
    sys.exit(os.waitstatus_to_exitcode(status))
