"""A spool to a profile."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from lanescope.assembly.sources import add_python_sources
from lanescope.collect.nvidia import explanations
from lanescope.collect.nvidia.calibration_store import with_calibration
from lanescope.collect.nvidia.code import add_code
from lanescope.collect.nvidia.held_up import void_held_up_times
from lanescope.collect.nvidia.host_context import add_host_context
from lanescope.collect.nvidia.merging import CountedLaunches, Group, across_runs
from lanescope.collect.nvidia.passive import add_passive_counts
from lanescope.collect.nvidia.plan import WORK_SHARE, Description, PlanReader
from lanescope.collect.nvidia.records import Capture, Kind, Problem, ProblemKind, ProcessRecords
from lanescope.collect.nvidia.spool_folder import Manifest, record_files, run_folder
from lanescope.collect.nvidia.trace import Trace
from lanescope.collect.nvidia.unmeasured import explain_unmeasured
from lanescope.collect.nvidia.wire import ALL_PASSES
from lanescope.collect.request import Replay
from lanescope.metrics.nvidia.chip import open_chip
from lanescope.metrics.nvidia.libraries import OVERRIDE, cupti_version, find_cupti, major_of
from lanescope.model.errors import LanescopeError
from lanescope.model.metric import Metric
from lanescope.model.profile import Profile
from lanescope.model.reasons import Reason, Why

_NOT_A_NUMBER = Reason(
    Why.NOT_COMPUTABLE,
    "CUPTI gave no value (NaN): this GPU withholds the counter, or a ratio divides by zero.",
)
_IMAGES_HELD, _FEWEST_OWN_TIMES = 64, 5


def read_spool(spool: Path, own: bool = False, pids: Collection[int] | None = None) -> Profile:
    """`own` says that this process made it, and so may open the libraries and files that it names."""
    try:
        manifest = Manifest.read(spool)
    except (ValueError, KeyError) as error:
        raise LanescopeError(f"The spool {spool} is damaged ({error}). Profile the program again.") from None
    runs = [0, *takewhile(lambda run: run_folder(spool, run).is_dir(), count(1))]
    traces = [Trace(each, manifest.filters) for each in _processes(spool, runs, pids)]
    trace, profile = traces[0], traces[0].profile
    _describe_run(trace, manifest, own)
    problems = [problem for each in traces for process in each.processes for problem in process.problems]
    notes = [*manifest.notes, *explanations.explain_trace(trace, manifest.filters)]
    void_held_up_times(trace)
    replay = Replay(manifest.info["replay"] or Replay.AUTO)
    groups, uneven = _add_counters(traces, replay, problems, own) if manifest.counts else ([], set())
    exact = np.zeros(len(profile.kernels), np.bool_)
    exact[profile.launches.kernel[[group.row for group in groups]]] = True
    add_code(trace, traces[-1], run_folder(spool, runs[-1]), own)
    notes += add_passive_counts(trace, exact)
    if manifest.counts:
        notes += explain_unmeasured(trace, exact, replay, problems, uneven)
        notes += explanations.explain_doubts(profile, groups, replay)
    add_host_context(trace, own)
    if own:
        add_python_sources(profile)
    profile.notes = list(dict.fromkeys([*explanations.explain_problems(problems, profile), *notes]))
    return profile


def _processes(spool: Path, runs: list[int], pids: Collection[int] | None) -> list[list[ProcessRecords]]:
    """For each run of the program. In later ones a process is known by its rank."""
    first, *later = ([*map(ProcessRecords, record_files(spool, run))] for run in runs)
    if pids is None:
        return [first, *later]
    first = [each for each in first if each.pid in pids]
    ranks = {each.rank for each in first}
    return [first, *([each for each in run if each.rank in ranks and each.used_gpu] for run in later)]


def _describe_run(trace: Trace, manifest: Manifest, own: bool) -> None:
    profile = trace.profile
    profile.requested = manifest.requested
    profile.info = {
        **manifest.info,
        "start_unix_ns": trace.origin_ns,
        "partial": explanations.is_partial(trace),
    }
    if size := max((each.world_size for each in trace.processes), default=0):
        profile.info["world_size"] = size
    own_ns = [ns for each in trace.processes for ns in each.table(Kind.OWN_TIME)["ns"].tolist()]
    if len(own_ns) >= _FEWEST_OWN_TIMES:
        profile.info["collector_ns"] = float(np.median(own_ns))
    used = {each.pid: each.process for each in trace.processes if each.used_gpu}
    profile.processes = [replace(used[pid], host=manifest.host or None) for pid in sorted(used)]
    if own:
        profile.devices = [with_calibration(device) for device in profile.devices]


def _add_counters(
    traces: Sequence[Trace], replay: Replay, problems: list[Problem], own: bool
) -> tuple[list[Group], set[int]]:
    """Gives the counted launches, and the kernels that runs launched unevenly. Adds to `problems`."""
    trace, profile = traces[0], traces[0].profile
    groups: list[Group] = []
    uneven: set[int] = set()
    try:
        open_plan = cache(partial(_open_plan, own=own))
        runs = [CountedLaunches(each, open_plan) for each in traces]
    except LanescopeError as error:
        problems.append(Problem(ProblemKind.NO_COUNTERS, 0, str(error)))
    else:
        problems += [Problem(ProblemKind.DROPPED_RANGES, run.unmatched, "") for run in runs]
        groups, uneven = (
            across_runs(trace, runs[1:]) if replay is Replay.APPLICATION else (runs[0].groups(), uneven)
        )
        for later in traces[1:2]:
            trace.adopt_kernels(later)
        for row, counted in runs[0].by_row.items():
            profile.launches.duration_ns[row] = counted.duration_ns
        _add_metrics(profile, groups, replay)
    if groups and not profile.info["passes"]:
        # The default plans its passes only when a kernel needs them, and has one more for the lines.
        profile.info["passes"] = groups[0].first.reader.passes + 1
    return groups, uneven


def _open_plan(text: str, own: bool) -> PlanReader:
    description = Description(**json.loads(text))
    # A spool may have come from anyone, so the library that it names is not loaded on its word.
    named = own and Path(description.cupti).exists()
    cupti = Path(description.cupti) if named else find_cupti(major_of(description.cupti_version))
    if not named and cupti_version(cupti) != description.cupti_version:
        raise LanescopeError(
            f"Another version of CUPTI recorded them. To read them, set {OVERRIDE}={description.cupti}"
        )
    return PlanReader(description, open_chip(description.chip, cupti))


def _add_metrics(profile: Profile, groups: Sequence[Group], replay: Replay) -> None:
    image_of = lru_cache(_IMAGES_HELD)(Capture.image)
    found: dict[str, list[tuple[int, float, bool]]] = defaultdict(list)
    missing: dict[str, dict[int, Reason]] = defaultdict(dict)
    units: dict[str, str] = {}
    chips: dict[int, str] = {}
    for group in sorted(groups, key=lambda each: each.row):
        reader, suspect, kernel = group.first.reader, group.suspect, int(profile.launches.kernel[group.row])
        ranges = {number: (image_of(each.capture), each.index) for number, each in group.passes.items()}
        values = reader.replayed(ranges[ALL_PASSES]) if ALL_PASSES in ranges else reader.merged(ranges)
        chips[profile.kernels[kernel].device] = reader.chip.name
        for name, value in zip(reader.metrics, values.tolist(), strict=True):
            if name not in units:
                units[name] = reader.chip.unit(name)
            if not np.isnan(value):
                found[name].append((group.row, value, suspect or _impossible(name, value)))
            else:
                missing[name][kernel] = (
                    _NOT_A_NUMBER
                    if group.complete
                    else Reason(Why.PASSES_MISSING, explanations.short_of_passes(group, replay))
                )
    for name, unit in units.items():
        rows, numbers, doubts = np.array(found[name], np.float64).reshape(-1, 3).T
        metric = Metric(name, unit, rows.astype(np.int64), numbers, doubts > 0)
        has_value = set(profile.kernels_of(metric).tolist())
        metric.missing = {kernel: why for kernel, why in missing[name].items() if kernel not in has_value}
        profile.metrics[name] = metric
    profile.devices = [
        replace(device, arch=chips.get(device.index, device.arch)) for device in profile.devices
    ]


def _impossible(metric: str, value: float) -> bool:
    """A part and its whole may come from different passes, each with its own noise."""
    percent = metric.endswith("hit_rate.pct") or ".pct_of_peak_" in metric
    return value > (1 + WORK_SHARE) * (100 if percent else 1 if metric.endswith("hit_rate.ratio") else np.inf)
