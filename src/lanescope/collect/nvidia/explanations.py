"""What went wrong in a run, or is in doubt, and the cure."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from lanescope.collect.nvidia.attributes import capability_of
from lanescope.collect.nvidia.merging import Group
from lanescope.collect.nvidia.records import Kind, Problem, ProblemKind, ProcessRecords
from lanescope.collect.nvidia.trace import Trace
from lanescope.collect.request import Filters, Replay
from lanescope.collect.run_info import is_capture
from lanescope.metrics.nvidia.chip import CHIP_BY_CAPABILITY
from lanescope.model.identity import base_name
from lanescope.model.metric import Origin
from lanescope.model.profile import Device, Profile
from lanescope.model.tables import Floats

NOT_PERMITTED = (
    "This user may not read the GPU's counters (ERR_NVGPUCTRPERM). Run as root (in a container, with "
    "--cap-add SYS_ADMIN), or have `options nvidia NVreg_RestrictProfilingToAdminUsers=0` put in "
    "/etc/modprobe.d and reboot."
)
_OTHER_TOOL = "Another profiler holds CUPTI in the program. Turn that one off."
# By CUptiResult.
CURES = {
    8: "There was too little free memory. Free some, or ask for fewer metrics.",
    26: "Something else has this GPU's counters: another profiler, another process of the program, "
    "or DCGM (dcgmi profile --pause).",
    27: "CUPTI does not support that on this GPU with this driver. A later release of either may.",
    33: "This virtual GPU has no counters. Use a physical GPU, or one passed through.",
    35: NOT_PERMITTED,
    36: _OTHER_TOOL,
    39: _OTHER_TOOL,
    40: "Profiling is off for this virtual GPU. Ask the host's administrator to enable it.",
    41: "Counters are off under confidential computing.",
    43: "CUPTI cannot count on this MIG device. Use a whole GPU.",
    45: "Under WSL, allow access to the GPU's counters in the NVIDIA Control Panel.",
}
REPLAY_IT = "`--replay kernel -k NAME` measures it."
# The measured launches do not stand for the rest when their mean time is off by this factor and this much.
_UNTYPICAL_FACTOR, _UNTYPICAL_NS = 1.5, 10_000


_FAILURES = {
    ProblemKind.NO_TRACE: "The trace is incomplete.",
    ProblemKind.NO_COUNTERS: "Counters could not be collected.",
    ProblemKind.NO_SAMPLES: "Sampling failed, so some kernels have no stall reasons or hot lines.",
    ProblemKind.NO_WINDOWS: "The GPU's counters could not be sampled.",
}
_MOST_SUSPECTS = 4
_NOTED_QUEUED_SHARE = 0.1
# By CUresult: what the kernel did.
_FAULTS = {
    700: "read or wrote an illegal address",
    702: "ran for longer than the display's watchdog allows",
    710: "failed an assertion",
    714: "overflowed its stack",
    715: "ran an illegal instruction",
    716: "read or wrote a misaligned address",
    717: "used an address in the wrong memory space, such as an atomic on local memory",
    718: "jumped to an invalid address",
    719: "trapped, or read or wrote outside its shared or local memory",
}


def unknown_gpu_note(gpu: Device) -> str | None:
    if gpu.arch or not (capability := capability_of(gpu)):
        return None
    subject = f"This GPU, of compute capability {gpu.attributes['compute_capability']},"
    if capability < min(CHIP_BY_CAPABILITY):
        return f"{subject} is older than Volta, so it is traced but not counted."
    return (
        f"{subject} is not in lanescope's tables. It is traced, but counters, peaks and occupancy may be "
        "missing. Upgrade lanescope."
    )


def explain_problems(problems: Sequence[Problem], profile: Profile) -> Iterator[str]:
    if faults := [problem for problem in problems if problem.kind is ProblemKind.GPU_FAULT]:
        yield _explain_fault(faults[0], profile)
        # Every call fails after a fault, for no reason of its own.
        problems = [problem for problem in problems if problem.kind not in _FAILURES]
    failures = dict(_FAILURES)
    origins = {metric.origin for metric in profile.metrics.values() if len(metric.rows)}
    if not origins:
        for kind in ProblemKind.COUNTERS_BUSY, ProblemKind.WINDOWS_BUSY, ProblemKind.NO_WINDOWS:
            failures[kind] = _FAILURES[ProblemKind.NO_COUNTERS]
        del failures[ProblemKind.NO_SAMPLES]
        # Exact counts were to take the place of samples, so their failure is the one to cure.
        if any(problem.kind is ProblemKind.NO_COUNTERS for problem in problems):
            del failures[ProblemKind.NO_WINDOWS]
    elif Origin.ESTIMATED in origins:
        failures[ProblemKind.NO_COUNTERS] = "Exact counting failed, so counters were sampled instead."
    counts: Counter[ProblemKind] = Counter()
    for problem in problems:
        counts[problem.kind] += problem.status
        if problem.kind in failures:
            cure = CURES.get(problem.status, f"{problem.text}. Run `lanescope doctor`.")
            yield f"{failures[problem.kind]} {cure if problem.status else problem.text}"
    if ProblemKind.NO_INSTRUCTION_COUNTS in counts:
        yield "CUPTI gave no counts by instruction. Release 13.5 gives none; 13.0 and 13.2 do."
    if count := counts[ProblemKind.LOST_WINDOW]:
        yield (
            f"The samples of {count} window{'s' * (count > 1)} overflowed their buffer and were lost, so "
            "fewer kernels may have counters. The trace is whole."
        )
    if count := counts[ProblemKind.FELL_BEHIND]:
        yield (
            f"The host fell behind the samples, so they have {count} gap{'s' * (count > 1)} and a lower "
            "rate. The trace is whole."
        )
    if count := counts[ProblemKind.DROPPED_RECORDS]:
        yield f"CUPTI dropped {count:,} trace records, so totals are too low. Profile less, with -k or -c."
    if count := counts[ProblemKind.DROPPED_RANGES]:
        yield f"CUPTI dropped counter ranges, so {count:,} counted launches were discarded. Run it again."


def _explain_fault(fault: Problem, profile: Profile) -> str:
    """A fault takes the times of the launches that had not been read yet, so it lies in one of those."""
    launches = profile.launches
    untimed = np.flatnonzero(~(launches.duration_ns > 0))[::-1]
    # The GPU was idle and sound before a launch that ran alone.
    if len(untimed) and launches.disturbed[untimed[0]]:
        untimed = untimed[:1]
    kernels = dict.fromkeys(launches.kernel[untimed].tolist())
    names = list(dict.fromkeys(base_name(profile.kernels[kernel].name) for kernel in kernels))
    subject = f"The kernel {names[0]}" if len(names) == 1 else "A kernel"
    suspects = ", ".join(names[:_MOST_SUSPECTS]) + ", and others" * (len(names) > _MOST_SUSPECTS)
    return (
        f"{subject} {_FAULTS.get(fault.status, 'failed')} ({fault.text or 'CUDA error'}, {fault.status}). "
        + f"It is among the last to be launched, the latest first: {suspects}. " * (len(names) > 1)
        + "Nothing ran after it, so this profile is partial. compute-sanitizer finds the line."
    )


def explain_trace(trace: Trace, filters: Filters) -> Iterator[str]:
    launches, whole_capture = trace.profile.launches, is_capture(trace.profile) and not is_partial(trace)
    if not trace.processes:
        yield "The program launched no kernel: it never started CUDA."
    elif whole_capture and (queued := _share_left_queued(trace)) >= _NOTED_QUEUED_SHARE:
        yield (
            f"The job queues its work far ahead: that of the last {queued:.0%} of launch calls had not run "
            "when the capture ended. Give more --seconds."
        )
    elif not len(launches) and whole_capture:
        yield "The job launched no kernel during the capture. Capture it while it is busy."
    elif not len(launches) and is_partial(trace):
        yield "No kernel was recorded."
    elif not len(launches) and filters == Filters():
        yield "The program launched no kernel."
    elif not len(launches):
        yield "The program launched no kernel that the filters select. Leave them out to see what it runs."
    if unfinished := [str(each.pid) for each in trace.processes if _is_cut_short(each)]:
        yield (
            f"This profile is partial: the last records of process {', '.join(unfinished)} are missing. "
            "It was killed or left without its exit handlers, or the disk was full or the file too large."
        )
    if untimed := int((np.isnan(launches.duration_ns) & ~launches.disturbed).sum()):
        cause = (
            "the capture ended first"
            if is_capture(trace.profile)
            else "the program ended first, or another profiler in it took the records"
        )
        yield f"{untimed:,} launch{'es have' if untimed > 1 else ' has'} no time: {cause}."
    if any(map(_lost_witnesses, trace.processes)):
        yield "Launches are missing: another profiler in the program took their records. Turn that one off."


def _share_left_queued(trace: Trace) -> float:
    queued = made = 0
    for process in trace.processes:
        calls = process.table(Kind.LAUNCH)
        traced = [process.table(kind)["correlation"] for kind in (Kind.KERNEL, Kind.TRANSFER)]
        ran = np.isin(calls["correlation"], np.concatenate(traced))
        queued += int((calls["time"] > calls["time"][ran].max(initial=0)).sum())
        made += len(calls)
    return queued / max(made, 1)


def is_partial(trace: Trace) -> bool:
    return any(
        _is_cut_short(each) or any(problem.kind is ProblemKind.GPU_FAULT for problem in each.problems)
        for each in trace.processes
    )


def _is_cut_short(process: ProcessRecords) -> bool:
    return bool(process.devices) and not process.finished


def _lost_witnesses(process: ProcessRecords) -> bool:
    witnesses = process.table(Kind.WITNESS)["correlation"]
    if not len(witnesses) or not process.finished or process.problems:
        return False
    return not np.isin(witnesses, process.table(Kind.KERNEL)["correlation"]).all()


def explain_doubts(profile: Profile, groups: Sequence[Group], replay: Replay) -> Iterator[str]:
    kernel_of = profile.launches.kernel
    if partial := [group for group in groups if not group.complete]:
        longest = max(partial, key=lambda group: np.nan_to_num(group.first.duration_ns))
        share = time_share(profile, {kernel_of[group.row] for group in partial})
        yield f"Some passes are missing for {share}. {short_of_passes(longest, replay)}"
    unsteady = {kernel_of[group.row] for group in groups if group.suspect}
    if kernels := {k for m in profile.metrics.values() for k in kernel_of[m.rows[m.suspect]]} - unsteady:
        yield (
            f"A rate over 100% is suspect for {time_share(profile, kernels)}: its two sides need different "
            "passes, and the kernel is too short to outweigh the noise between them."
        )
    if unsteady:
        yield (
            f"Values are suspect for {time_share(profile, unsteady)}, whose work differed between passes. "
            "`--replay kernel -k NAME` takes every pass from one launch."
        )
    if kernels := _untypical(profile, groups):
        yield (
            f"The counted launches are not typical of {time_share(profile, kernels)}, whose launches vary. "
            "`--replay kernel -k NAME` measures them all."
        )


def short_of_passes(group: Group, replay: Replay) -> str:
    counted = f"Only {len(group.passes)} of {group.first.reader.passes} passes were counted"
    if replay is Replay.APPLICATION:
        return f"{counted}, as a run of the program differed. {REPLAY_IT}"
    return f"{counted} before the step stopped repeating. Run more steps, or use `--replay kernel -k NAME`."


def _untypical(profile: Profile, groups: Sequence[Group]) -> set[int]:
    launches, size = profile.launches, len(profile.kernels)
    measured = np.isin(np.arange(len(launches)), [group.row for group in groups])
    timed = ~np.isnan(launches.duration_ns)

    def mean(rows: np.ndarray) -> Floats:
        kernels = launches.kernel[rows]
        with np.errstate(invalid="ignore"):
            return np.bincount(kernels, launches.duration_ns[rows], size) / np.bincount(
                kernels, minlength=size
            )

    low, high = np.sort([mean(measured & timed), mean(timed)], axis=0)
    return set(np.flatnonzero((high > _UNTYPICAL_FACTOR * low) & (high - low > _UNTYPICAL_NS)).tolist())


def time_share(profile: Profile, kernels: Collection[int]) -> str:
    launches = profile.launches
    total, own = (
        np.nansum(d)
        for d in (launches.duration_ns, launches.duration_ns[np.isin(launches.kernel, [*kernels])])
    )
    count = f"{len(kernels):,} kernel{'s' * (len(kernels) > 1)}"
    return f"{count} ({own / total:.1%} of GPU time)" if total else count
