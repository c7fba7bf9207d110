"""What the user asks of a run, in the same words for every vendor."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Replay(StrEnum):
    AUTO = "auto"
    STEP = "step"
    KERNEL = "kernel"
    APPLICATION = "application"


@dataclass(frozen=True)
class Filters:
    """Which launches are profiled. `skip` and `count` apply to those that pass the rest, in each process."""

    kernel: str | None = None  # a regular expression, searched for in the demangled name
    skip: int = 0
    count: int | None = None
    gpus: tuple[int, ...] = ()  # as the program numbers them; empty is all
    marker: str | None = None  # the name of a range around the launch
    profiler_api: bool = False  # only between the program's own profiler start and stop calls


@dataclass(frozen=True)
class Request:
    command: tuple[str, ...]
    metric_set: str | None = None  # "basic", "full" or "live"
    metrics: tuple[str, ...] = ()  # names or patterns
    definitions: tuple[str, ...] = ()  # the user's own metrics: NAME=EXPRESSION, or the path of a file
    replay: Replay = Replay.AUTO
    filters: Filters = Filters()
    api_trace: bool = False
    shown_as: tuple[str, ...] = ()  # stands for the command in reports
    budget_s: float | None = None  # the most time that counting may add
    operators: bool = False  # name the PyTorch operator and line behind each launch
    whole_sources: bool = False  # store source files whole, and not just the lines that reports show
    standby: bool = False  # record nothing until `lanescope capture` asks
    cold_caches: bool = False  # empty the caches before each rerun

    @property
    def is_live(self) -> bool:
        return self.metric_set == "live"

    @property
    def names_counters(self) -> bool:
        """The launch__ names take none."""
        others = any(not name.startswith("launch__") for name in self.metrics)
        return others or bool(self.metrics and self.definitions)

    @property
    def wants_counters(self) -> bool:
        return self.names_counters or self.wants_samples

    @property
    def wants_samples(self) -> bool:
        """Of the program counter."""
        return bool(self.metric_set) and not self.is_live

    @property
    def wants_all_exact(self) -> bool:
        """Of libraries' kernels too: the user has named metrics or launches, or set time aside for them."""
        picks_launches = replace(self.filters, gpus=()) != Filters()
        return self.names_counters or self.metric_set == "full" or picks_launches or self.budget_s is not None
