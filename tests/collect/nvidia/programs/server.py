"""Replays a graph on the stand-ins for CUDA and PyTorch: `python server.py FOLDER CUBIN SYMBOL`.

It answers each line of its input with what the profiler holds, and ends with its input.
An operator's name has it build the graph again, and a number makes each launch take that many milliseconds.
"""

import ctypes
import json
import os
import queue
import sys
import threading
from pathlib import Path

import lanescope

folder, cubin, symbol = Path(sys.argv[1]), Path(sys.argv[2]).read_bytes(), sys.argv[3].encode()
torch, cuda = (ctypes.CDLL(str(folder / name)) for name in ("libtorch_cpu.so", "libcupti.so.13"))
ahead_ms = int(os.environ.get("STAND_IN_AHEAD_MS", 0))
torch.begin.restype = ctypes.c_void_p
cuda.start(cubin, ctypes.c_size_t(len(cubin)))


def operator(name, kernel, microseconds):
    call = torch.begin(name.encode(), ctypes.c_int64(-1), ctypes.c_int64(8))
    cuda.launch(kernel, -(-microseconds // int(os.environ.get("STAND_IN_SPEED_UP", 1))))
    torch.end(ctypes.c_void_p(call))


def capture_graph(last):
    cuda.begin_graph()
    operator("aten::softmax", symbol, 900)
    operator(last, b"project", 500)
    cuda.end_graph()


def step():
    with lanescope.marker("step"):
        cuda.launch_graph()
        operator("aten::argmax", b"pick", 200)
        cuda.stay_ahead(ahead_ms) if ahead_ms else cuda.synchronise()


def read_lines():
    for line in sys.stdin:
        lines.put(line.strip())
    lines.put(None)


lines = queue.SimpleQueue()
threading.Thread(target=read_lines, daemon=True).start()
capture_graph("aten::linear")
while (line := "" if lines.empty() else lines.get()) is not None:
    if line.startswith("aten::"):
        capture_graph(line)
    if line.isdigit():
        cuda.block_graph_launches(int(line))
    step()
    if line:
        held = {"traced": cuda.traced_kinds(), "samplers": cuda.samplers(), "operators": torch.observed()}
        answer = {"pid": os.getpid(), "held": held, "callbacks_turned_off": cuda.callbacks_turned_off()}
        print(json.dumps(answer | {"leaks": cuda.leaks()}), flush=True)
sys.exit(5)
