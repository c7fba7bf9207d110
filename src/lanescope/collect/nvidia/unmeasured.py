"""Why a kernel has no counters, or only estimates, and what would count it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lanescope.collect.nvidia.explanations import CURES, REPLAY_IT, time_share
from lanescope.collect.nvidia.records import Problem, ProblemKind, Refusal
from lanescope.collect.nvidia.trace import Trace
from lanescope.collect.request import Replay
from lanescope.collect.run_info import is_capture
from lanescope.metrics.nvidia.sampling import PREFIX
from lanescope.model.profile import Profile
from lanescope.model.reasons import Reason, Why
from lanescope.model.tables import Flags

_NO_STEP = "It was in no steady step, and"
_REFUSALS = {
    Refusal.MAY_WAIT: (
        f"Its code polls memory, so it may wait for the host or another launch. If it does not, {REPLAY_IT}"
    ),
    Refusal.CODE_UNKNOWN: (
        "It was loaded before profiling began, so nothing shows that it never waits for the host or "
        f"another launch. If it does not, {REPLAY_IT}"
    ),
    Refusal.WRITES_BEYOND_ARGUMENTS: (
        f"{_NO_STEP} may write through pointers that its arguments do not show, so a rerun could not be "
        f"undone. {REPLAY_IT}"
    ),
    Refusal.REACHES_HOST_MEMORY: (
        f"{_NO_STEP} reaches pinned or managed memory, which another thread may write while it is rerun. "
        f"If none does, {REPLAY_IT}"
    ),
    Refusal.MEMORY_IS_SHARED: (
        f"{_NO_STEP} another GPU or process may write its memory during a rerun. If none does, {REPLAY_IT}"
    ),
    Refusal.TOO_MUCH_MEMORY: f"{_NO_STEP} the GPU had no room for a copy of its memory. {REPLAY_IT}",
    Refusal.GPU_NOT_IDLE: "Other work was still running, and may have been waiting for it.",
    Refusal.GPU_PARTITIONED: "Exact counting is not safe under MPS or with green contexts.",
    Refusal.OUT_OF_TIME: f"{_NO_STEP} the time for reruns was spent. {REPLAY_IT}",
}
_USUAL = {
    Replay.AUTO: Reason(
        Why.NOT_SAMPLED, "It did not run while the counters were sampled. `-k NAME` counts it."
    ),
    Replay.STEP: Reason(
        Why.NO_STEADY_STEP, f"It did not repeat in a steady step for long enough. {REPLAY_IT}"
    ),
    Replay.KERNEL: Reason(
        Why.COUNTERS_FAILED, "CUPTI returned nothing for it. `--replay application` may measure it."
    ),
    Replay.APPLICATION: Reason(Why.UNEVEN, f"The program's other runs did not count it. {REPLAY_IT}"),
}
_UNEVEN = Reason(Why.UNEVEN, f"The program launched it a different number of times in each run. {REPLAY_IT}")
_OVER_BUDGET = Reason(
    Why.OUT_OF_BUDGET,
    "The budget went to kernels that take more time, or was too small for any. Raise --budget.",
)
_BUSY = Reason(Why.COUNTERS_BUSY, f"The counters were not free in time. {CURES[26]}")
_TOO_SOON = Reason(
    Why.NOT_SAMPLED,
    "The capture ended before sampling began, which takes about half a second of steady work. Give "
    "--seconds 2 or more.",
)
# No window is opened for shorter ones: kShortestKernelNs in window_planner.cpp.
_SHORTEST_SAMPLED_NS = 5e3
_TOO_BRIEF = Reason(Why.TOO_SHORT, "Samples cannot tell a kernel of under 5 µs from its neighbours.")
_IN_GRAPH = Reason(
    Why.IN_GRAPH,
    "It ran inside a CUDA graph, where counters can only be sampled, and samples gave it no such value. Run "
    "without graphs to count it exactly.",
)
_COLLECTIVE = Reason(Why.COLLECTIVE, "It is a collective, which would hang if it were rerun or serialised.")
_FAILED = Reason(Why.COUNTERS_FAILED, "Counters could not be collected: see the notes.")

# The default leaves brief and rare kernels out on purpose. From this share of the time, a note says so.
_NOTED_SHARE = 0.05
_ON_PURPOSE = (Why.TOO_SHORT, Why.NOT_SAMPLED)


def explain_unmeasured(
    trace: Trace, exact: Flags, replay: Replay, problems: Sequence[Problem], uneven: Collection[int]
) -> Iterator[str]:
    """Also gives each such kernel its reason. `exact` is by kernel."""
    profile, launches = trace.profile, trace.profile.launches
    estimated, withheld = np.zeros(len(exact), np.bool_), dict[int, Reason]()
    for name, metric in profile.metrics.items():
        if name.startswith(PREFIX):
            estimated[profile.kernels_of(metric)] = True
            withheld = metric.missing | withheld
    direct = np.bincount(launches.kernel[~launches.graph], minlength=len(exact)) > 0
    longest_ns = np.full(len(exact), np.nan)
    np.fmax.at(longest_ns, launches.kernel, launches.duration_ns)
    kinds = {problem.kind for problem in problems}
    common = _common_reason(trace, kinds)
    only_sampling_failed = common is _FAILED and ProblemKind.NO_COUNTERS not in kinds

    def reason_of(index: int) -> Reason:
        if index in trace.collectives:
            return _COLLECTIVE
        if index in uneven:
            return _UNEVEN
        if index in trace.refusals and (not common or only_sampling_failed):
            return _reason(trace.refusals[index])
        if common is _TOO_SOON and longest_ns[index] < _SHORTEST_SAMPLED_NS:
            return _TOO_BRIEF
        if not direct[index] and common not in (_FAILED, _BUSY, _TOO_SOON):
            shared = index in withheld and withheld[index].kind is Why.SHARED_GPU
            return withheld[index] if shared else _IN_GRAPH
        return common or (replay is Replay.AUTO and withheld.get(index)) or _USUAL[replay]

    # Estimates do not stand in for the counters that the user named.
    named = [profile.metrics[name] for name in profile.requested or () if name in profile.metrics]
    by_reason, only_estimated = defaultdict(list), defaultdict(list)
    for index in np.flatnonzero(~exact).tolist():
        if not estimated[index]:
            reason = reason_of(index)
            profile.kernels[index] = replace(profile.kernels[index], unmeasured=reason)
            by_reason[reason].append(index)
            continue
        if index in trace.refusals:
            only_estimated[_reason(trace.refusals[index])].append(index)
        for metric in named:
            metric.missing[index] = reason_of(index)
    by_reason.pop(_FAILED, None)

    times = np.bincount(launches.kernel, np.nan_to_num(launches.duration_ns), len(exact))
    for reason, kernels in by_reason.items():
        if reason.kind not in _ON_PURPOSE or times[kernels].sum() >= _NOTED_SHARE * times.sum():
            yield f"No counters for {_with_reason(profile, kernels, reason)}"
    for reason, kernels in only_estimated.items():
        yield f"Only estimates from samples for {_with_reason(profile, kernels, reason)}"


def _with_reason(profile: Profile, kernels: Collection[int], reason: Reason) -> str:
    text = re.sub("^It ", "Each ", str(reason)) if len(kernels) > 1 else reason
    return f"{time_share(profile, kernels)}. {text}"


def _reason(refusal: Refusal) -> Reason:
    return Reason(Why.OUT_OF_BUDGET if refusal is Refusal.OUT_OF_TIME else Why.UNSAFE, _REFUSALS[refusal])


def _common_reason(trace: Trace, kinds: Collection[ProblemKind]) -> Reason | None:
    has_windows = any(process.has_windows for process in trace.processes)
    if not has_windows and (ProblemKind.NO_COUNTERS in kinds or ProblemKind.NO_WINDOWS in kinds):
        return _FAILED
    if not has_windows and (ProblemKind.COUNTERS_BUSY in kinds or ProblemKind.WINDOWS_BUSY in kinds):
        return _BUSY
    if not has_windows and is_capture(trace.profile):
        return _TOO_SOON
    return _OVER_BUDGET if "budget_s" in trace.profile.info else None
