"""Runs a made-up program on a made-up GPU, event by event, and gives the profile that it would leave."""

import json
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

from lanescope.model.host import Disturbances, Operators, PythonSpans, StackTree
from lanescope.model.host_links import link_host
from lanescope.model.profile import Device, Kernel, Process, Profile
from lanescope.model.tables import UNKNOWN, Calls, Launches, Markers, Transfers

US, MS = 1_000, 1_000_000
GEMM = "nvjet_sm90_tst_128x256_64x4"
POINTWISE = "void at::native::vectorized_elementwise_kernel<4>"
H100 = Device(0, "nvidia", "NVIDIA H100", "GH100", {"compute_units": 132, "compute_capability": "9.0"})

DISPATCH_NS, CALL_NS, LATENCY_NS, PASSING_NS, QUEUE = 8 * US, 3 * US, 4 * US, 1 * US, 1024
RECORDING_SLOWDOWN = 3
STEPS = 40


class Machine:
    """As in a default run, operators, launch calls and stacks are kept only while `recording`."""

    def __init__(self, process=1):
        self.now, self.process, self.recording = 0.0, process, False
        self._free = defaultdict(float)
        self._ends, self._kernels, self._stacks = [], {}, StackTree()
        self._rows = defaultdict(list)

    def launch(
        self,
        name,
        duration,
        line=10,
        operator="aten::mm",
        shapes=(),
        type="c10::BFloat16",
        stream=7,
        planning=0,
    ):
        began = self.now
        self.now += planning + DISPATCH_NS * (RECORDING_SLOWDOWN if self.recording else 1)
        called = self.now
        self.now = max(self.now + CALL_NS, self._ends[-QUEUE] if len(self._ends) >= QUEUE else 0)
        if self.recording:
            self._call("cuLaunchKernel", called, len(self._ends))
        self._run(
            "launches", called, duration, stream, kernel=self._kernels.setdefault(name, len(self._kernels))
        )
        self._operator(operator, began, line, shapes, type)

    def graph(self, kernels, call_ns=10 * US):
        called, correlation = self.now, len(self._ends)
        self.now += call_ns
        self._call("cuGraphLaunch", called, correlation)
        for name, duration in kernels:
            self._run(
                "launches", called, duration, 7, kernel=self._kernels.setdefault(name, len(self._kernels))
            )
            self._rows["launches"][-1]["correlation"] = correlation

    def copy(self, kind, size, duration, line=11, blocking=True, operator="aten::to"):
        began, correlation = self.now, len(self._ends)
        self.now += CALL_NS
        self._run("transfers", began, duration, 7, kind=kind, bytes=size, pageable=blocking, device=0)
        self.now = self._ends[-1] + US if blocking else self.now
        self._call("cuMemcpyAsync", began, correlation)
        self._operator(operator, began, line)

    def read_value(self, line):
        self.copy("device-to-host", 4, 2 * US, line, operator="aten::item")

    def call(self, name, duration, line, waits=False):
        began = self.now
        self.now = max([self.now, *self._free.values()] if waits else [self.now]) + duration
        self._call(name, began, UNKNOWN)
        self._sample(began, line)

    def synchronize(self, line=12):
        self.call("cuCtxSynchronize", 3 * US, line, waits=True)

    def wait_unseen(self):
        self.now = max(self.now, *self._free.values()) + 20 * US

    def join(self, stream, other):
        self._free[stream] = max(self._free[stream], self._free[other])

    def work(self, duration, line, function="main", inside=None):
        began = self.now
        self.now += duration
        self._sample(began, line, function, inside)

    @contextmanager
    def marked(self, name):
        began = self.now
        yield
        self._add("markers", began, name=name, thread=1)

    @contextmanager
    def disturbed(self, kind):
        began, self.recording = self.now, kind == "context"
        yield
        self.recording = False
        self._add("disturbances", began, kind=kind)

    def loop(self, step, steps=STEPS, recorded=(12, 13)):
        for number in range(steps):
            if number not in recorded:
                step(number)
            elif number == recorded[0]:
                with self.disturbed("context"):
                    for each in recorded:
                        step(each)
        return self

    def step_ns(self):
        """The true mean, over the usual loop."""
        return max(self.now, *self._free.values()) / STEPS

    def profile(self, rank=None):
        kinds = {"launches": Launches, "transfers": Transfers, "calls": Calls, "markers": Markers}
        kinds |= {"operators": Operators, "python_spans": PythonSpans, "disturbances": Disturbances}
        tables = {
            name: kinds[name](**{key: np.array([row[key] for row in rows]) for key in rows[0]})
            for name, rows in self._rows.items()
        }
        kernels = [Kernel(name) for name in self._kernels]
        processes = [Process(self.process, rank)]
        profile = Profile([H100], kernels, frames=self._stacks.frames(), processes=processes, **tables)
        link_host(profile)
        profile.check()
        return profile

    def _run(self, table, called, duration, stream, **columns):
        start = max(self.now + LATENCY_NS, self._free[stream] + PASSING_NS)
        self._free[stream] = start + duration
        times = {"start_ns": start, "duration_ns": duration, "queued_ns": start - called}
        own = {"process": self.process, "stream": stream, "correlation": len(self._ends)}
        self._rows[table].append(times | own | columns)
        self._ends.append(start + duration)

    def _add(self, table, began, **columns):
        self._rows[table].append(
            {"start_ns": began, "duration_ns": self.now - began, "process": self.process} | columns
        )

    def _call(self, name, began, correlation):
        self._add("calls", began, name=name, thread=1, correlation=correlation)

    def _stack(self, line, function="main", inside=None):
        frames = [("/project/train.py", line, 1, function)]
        return self._stacks.add(frames + [(f"/env/site-packages/{inside}", 1, 1, "run")] * bool(inside))

    def _sample(self, began, *place):
        if self.recording:
            self._add("python_spans", began, thread=1, stack=self._stack(*place))

    def _operator(self, name, began, line, shapes=(), type=""):
        if self.recording and name:
            inputs = {"shapes": json.dumps(shapes), "types": json.dumps([type] * len(shapes))}
            self._add("operators", began, name=name, thread=1, stack=self._stack(line), **inputs)
