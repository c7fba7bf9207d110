"""`lanescope run`."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lanescope.cli import options, recording
from lanescope.cli.messages import tell
from lanescope.collect.request import Filters, Replay, Request
from lanescope.model.errors import LanescopeError

if TYPE_CHECKING:
    from lanescope.model.profile import Profile


class MetricSet(StrEnum):
    TRACE = "trace"
    BASIC = "basic"
    FULL = "full"
    LIVE = "live"


def run(
    command: Annotated[list[str] | None, typer.Argument(metavar="-- PROGRAM ARGS...")] = None,
    metric_set: Annotated[
        MetricSet | None, typer.Option("--set", help="What to collect. basic, unless metrics are named.")
    ] = None,
    metrics: options.Metrics = None,
    input_file: Annotated[
        Path | None, typer.Option("-i", "--input", help="Metrics and filters from a file, such as rocprof's.")
    ] = None,
    define: options.Definitions = None,
    replay: Annotated[Replay, typer.Option(help="Where each pass comes from.")] = Replay.AUTO,
    cold_caches: Annotated[
        bool, typer.Option("--cold-caches", help="Empty the caches before each rerun of --replay kernel.")
    ] = False,
    kernel: options.Kernel = None,
    skip: Annotated[int, typer.Option("-s", "--skip", min=0, help="Skip this many matching launches.")] = 0,
    count: Annotated[int | None, typer.Option("-c", "--count", min=1, help="Stop after this many.")] = None,
    gpu: Annotated[list[int] | None, typer.Option(min=0, help="Only this GPU. May be repeated.")] = None,
    marker: Annotated[str | None, typer.Option(metavar="NAME", help="Only launches in this range.")] = None,
    profiler_api: Annotated[
        bool, typer.Option("--profiler-api", help="Only between cudaProfilerStart and cudaProfilerStop.")
    ] = False,
    api_trace: Annotated[bool, typer.Option("--api-trace", help="Time the program's API calls too.")] = False,
    vendor: Annotated[str | None, typer.Option(help="On a machine with GPUs of several vendors.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands and run nothing.")] = False,
    output: options.ProfileOutput = None,
    force: options.Force = False,
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Add at most this much time, spent on the costliest kernels first."
        ),
    ] = None,
    operators: Annotated[
        bool,
        typer.Option("--operators", help="Name the PyTorch operator and Python line behind each launch."),
    ] = False,
    whole_sources: Annotated[
        bool,
        typer.Option("--whole-sources", help="Keep source files whole, not just the lines that are shown."),
    ] = False,
    standby: Annotated[
        bool, typer.Option("--standby", help="Record nothing until `lanescope capture` asks.")
    ] = False,
    form: options.SummaryForm = options.Listing.TEXT,
    brief: options.Brief = False,
) -> None:
    """Profile a program, save the profile and print a summary. Exits with the program's status."""
    from lanescope.collect import vendors
    from lanescope.collect.program import check_program
    from lanescope.model.patterns import KernelPattern

    filters = Filters(kernel, skip, count, tuple(gpu or ()), marker, profiler_api)
    names = options.metric_names(metrics)
    request = Request(tuple(command or ()), None, names, tuple(define or ()), replay, filters, api_trace)
    if input_file:
        request = _with_input_file(request, input_file)
    chosen = metric_set or (MetricSet.TRACE if request.metrics else MetricSet.BASIC)
    request = replace(request, metric_set=None if chosen is MetricSet.TRACE else chosen.value)
    request = replace(
        request,
        budget_s=budget,
        operators=operators,
        whole_sources=whole_sources,
        standby=standby,
        cold_caches=cold_caches,
    )
    if cold_caches and not (replay is Replay.KERNEL and request.wants_counters):
        raise LanescopeError(
            "--cold-caches is for counting by reruns. Give it with --replay kernel, and counters to count."
        )
    if budget is not None and not 0 < budget < float("inf"):
        raise LanescopeError("--budget takes a number of seconds above 0. `--set trace` counts nothing.")
    if request.filters.kernel is not None:
        KernelPattern.parse(request.filters.kernel)
    check_program(request.command)
    if standby:
        _check_standby(
            request, vendor, has_output=bool(output or force or brief or form is not options.Listing.TEXT)
        )
    output = output or recording.default_output(request.command, force)
    if dry_run:
        job = vendors.choose(vendor).prepare(request)
        tell(job.cost())
        print(*job.commands(Path(f"{output}.spool").absolute()), sep="\n")
        return
    if standby:
        raise typer.Exit(_stand_by(request))
    profile, status, saved = profile_program(
        request, output, force, vendor, [input_file] if input_file else []
    )
    recording.show_outcome(profile, form, brief)
    recording.tell_saved(saved)
    raise typer.Exit(status)


def profile_program(
    request: Request, output: Path, force: bool, vendor: str | None, inputs: Sequence[Path] = ()
) -> tuple["Profile", int, list[Path]]:
    from lanescope.collect import vendors

    recording.check_output(output, force, [*request.command, *request.definitions, *inputs])
    job = vendors.choose(vendor).prepare(request)
    tell(job.cost())
    return recording.record(job, output, force)


def _check_standby(request: Request, vendor: str | None, has_output: bool) -> None:
    from lanescope.collect import nvidia, vendors

    if has_output:
        raise LanescopeError(
            "--standby saves nothing. Give -o, -f, --format and --brief to `lanescope capture`."
        )
    if request != Request(
        request.command, MetricSet.BASIC, whole_sources=request.whole_sources, standby=True
    ):
        raise LanescopeError(
            "A capture always records the default set, of every kernel. Leave out --standby, or the other "
            "options. `lanescope report -k NAME` picks kernels afterwards."
        )
    if vendors.choose(vendor) is not nvidia:
        raise LanescopeError("--standby works on NVIDIA GPUs only. Leave it out to profile a whole run.")


def _stand_by(request: Request) -> int:
    from lanescope.collect import nvidia
    from lanescope.collect.nvidia.standby.folder import standby_folder

    job = nvidia.prepare(request)
    with standby_folder() as folder:
        tell(job.cost())
        return job.run(folder, lambda _: None)


def _with_input_file(request: Request, path: Path) -> Request:
    """What the command line says comes first."""
    from lanescope.metrics import read_input

    given, filters = read_input(path), request.filters
    for note in given.notes:
        tell(note)
    filters = replace(
        filters,
        kernel=filters.kernel or given.kernel,
        skip=filters.skip or given.skip,
        count=filters.count or given.count,
        gpus=filters.gpus or tuple(given.gpus),
    )
    return replace(request, metrics=(*request.metrics, *given.metrics), filters=filters)
