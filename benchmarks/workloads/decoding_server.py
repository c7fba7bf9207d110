"""Decodes with graph_generation.py's graph until its input ends.

It answers each line with the mean step since the last line, and the memory that it holds. It waits for each
token, or with `ahead` queues the next step first, as servers that overlap their scheduling do. With `eager`
it has no graph.
"""

import json
import resource
import select
import sys
import time
from pathlib import Path

import torch
from graph_generation import build

step = build(in_graph="eager" not in sys.argv)
steps, since = 0, time.perf_counter()
done = torch.cuda.Event()
while True:
    step(steps)
    earlier, done = done, torch.cuda.current_stream().record_event()
    (earlier if "ahead" in sys.argv else done).synchronize()
    steps += 1
    if not select.select([sys.stdin], [], [], 0)[0]:
        continue
    if not sys.stdin.readline():
        break
    step_s = (time.perf_counter() - since) / steps
    resident_mb = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20
    free, total = torch.cuda.mem_get_info()
    print(json.dumps({"step_s": step_s, "mb": resident_mb, "gpu_mb": (total - free) / 2**20}), flush=True)
    steps, since = 0, time.perf_counter()
