"""Runs PyTorch scripts one at a time, having started them all at once, since the import takes longest.

As a script, it is the wrapper that waits for its turn.
"""

import importlib
import os
import runpy
import select
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

LONGEST_TURN_S = 60
IMPORTS = ("torch._dynamo",)  # Optimisers import it.


@dataclass(frozen=True)
class Job:
    script: Sequence[str | Path]  # with its arguments
    log: Path
    run_options: Sequence[str | Path] | None = None  # for `lanescope run`; None runs it plainly
    variables: Mapping[str, str] = field(default_factory=dict)
    imports: Sequence[str] = ()  # slow ones, beside PyTorch

    @property
    def command(self) -> list[str | Path]:
        program = [sys.executable, __file__, ",".join([*IMPORTS, *self.imports]), *self.script]
        if self.run_options is None:
            return program
        return [sys.executable, "-m", "lanescope", "run", *self.run_options, "--", *program]


@dataclass(frozen=True)
class Turn:
    status: int
    seconds: float


def take_turns(jobs: Sequence[Job], whole: bool = False) -> list[Turn]:
    """A turn ends when the GPU is free for the next, or with `whole` when its command has exited."""
    with ExitStack() as stack:
        processes, times = [], []
        for job in jobs:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            log = stack.enter_context(job.log.open("w"))
            started = subprocess.Popen(job.command, stderr=log, env=os.environ | job.variables, **pipes)
            processes.append(stack.enter_context(started))
        # lanescope goes on to save its profile after the program has left the GPU.
        pids = [int(process.stdout.readline()) for process in processes]
        programs = [*map(os.pidfd_open, [process.pid for process in processes] if whole else pids)]
        for job, following, process, program in zip(
            jobs, [*jobs[1:], None], processes, programs, strict=False
        ):
            began = time.monotonic()
            process.stdin.close()
            # The counters are held until the program exits, which takes a while after its script ends.
            needs_counters = following and None not in (job.run_options, following.run_options)
            awaited = program if whole or needs_counters else process.stdout
            if not select.select([awaited], [], [], LONGEST_TURN_S)[0]:
                process.terminate()
            os.close(program)
            times.append(time.monotonic() - began)
            print(f"{job.log.stem}: {times[-1]:.2f} s", file=sys.stderr, flush=True)
        for job, process in zip(jobs, processes, strict=True):
            summary = process.stdout.read()
            with job.log.open("ab") as log:
                log.write(summary)
    return [Turn(process.returncode, seconds) for process, seconds in zip(processes, times, strict=True)]


if __name__ == "__main__":
    for module in sys.argv[1].split(","):
        importlib.import_module(module)
    print(os.getpid(), flush=True)
    sys.stdin.read()
    sys.stdout = sys.stderr
    del sys.argv[:2]
    sys.path[0] = str(Path(sys.argv[0]).parent)
    runpy.run_path(sys.argv[0], run_name="__main__")
    print(file=sys.__stdout__, flush=True)
