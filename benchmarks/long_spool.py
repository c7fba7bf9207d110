"""What lanescope itself takes to save a long trace, made by repeating one recorded launch. Needs no GPU."""

import argparse
import os
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import HERE

from lanescope.collect.nvidia.records import Kind, ProcessRecords
from lanescope.collect.nvidia.wire import FRAME

RECORDINGS = HERE.parent / "tests" / "collect" / "nvidia" / "recordings.tar.xz"
BLOCK, SPACING_NS = 50_000, 7_000


def lengthen(records: Path, launches: int) -> None:
    block = ProcessRecords(records).table(Kind.KERNEL)[-1:].repeat(BLOCK)
    first_call, began = int(block["correlation"][0]) + 1, int(block["end"][0])
    chance = np.random.default_rng(0)
    with records.open("ab") as file:
        for done in range(0, launches, BLOCK):
            numbers = np.arange(done, done + BLOCK)
            block["correlation"], block["start"] = first_call + numbers, began + SPACING_NS * numbers
            block["end"] = block["start"] + chance.integers(1000, 1200, BLOCK, np.uint64)
            file.write(FRAME.pack(Kind.KERNEL, block.nbytes) + block.tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=10_000_000)
    launches = parser.parse_args().launches
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(RECORDINGS) as archive:
            archive.extractall(folder, filter="data")
        spool = Path(folder, "no-wait")
        lengthen(next(spool.glob("run-0/*.records")), launches)
        command = [sys.executable, "-m", "lanescope", "report", str(spool), "-o", f"{folder}/long.lsp"]
        began = time.perf_counter()
        _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, command[0], command), 0)
        if status:
            sys.exit("The spool could not be saved.")
        seconds = time.perf_counter() - began
        print(f"{launches:,} launches: {seconds:.0f} s, {usage.ru_maxrss / 2**20:.1f} GB at most")


if __name__ == "__main__":
    main()
