"""A Triton kernel's launch with some arguments changed: what it would need, and how long it would take."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from lanescope.analysis.kernel.case import Case
from lanescope.analysis.kernel.occupancy import Occupancy
from lanescope.analysis.kernel.occupancy.theoretical import Resources, fit
from lanescope.analysis.kernel.time_model import IN_EACH_UNIT, Model, Resource, Wait
from lanescope.model.triton import WARPS, TritonBuild, TritonCode

_PER_INSTRUCTION = Resource.ISSUE, Resource.INTEGER
_PER_LOADED_BYTE = Resource.L2, Resource.L1, Resource.SHARED


@dataclass(frozen=True)
class Plan(ABC):
    """With no changes, it is the launch that was measured."""

    case: Case
    build: TritonBuild
    code: TritonCode
    measured: Occupancy
    changes: Mapping[str, int] = field(default_factory=dict)

    @property
    @abstractmethod
    def registers(self) -> int:
        """What a thread is likely to have."""

    @property
    @abstractmethod
    def has_registers(self) -> bool:
        """Whether it is safe from spills, even if the estimate is low."""

    @property
    @abstractmethod
    def shared_bytes(self) -> int:
        """At most."""

    @property
    @abstractmethod
    def round_bytes(self) -> float:
        """What a program loads in one round of its loop, or in all if it has none."""

    @property
    @abstractmethod
    def instruction_cost(self) -> float:
        """For the whole problem, in any unit."""

    @property
    def depth(self) -> int:
        """The rounds whose loads a program has under way."""
        return 1

    def __getitem__(self, name: str) -> int:
        value = self.changes.get(name, self.build.arguments[name])
        assert isinstance(value, int)
        return value

    def changed(self, changes: Mapping[str, int]) -> Self:
        given, merged = self.build.arguments, {**self.changes, **changes}
        return replace(
            self,
            changes={name: merged[name] for name in given if merged.get(name, given[name]) != given[name]},
        )

    @cached_property
    def now(self) -> Self:
        return replace(self, changes={}) if self.changes else self

    def growth(self, names: Iterable[str]) -> float:
        return math.prod(self[name] / self.now[name] for name in names)

    @property
    def warps(self) -> int:
        return self[WARPS]

    @property
    def threads(self) -> int:
        return self.warps * self.measured.limits.warp_size

    @property
    def register_limit(self) -> int:
        limits = self.measured.limits
        return min(limits.max_registers, limits.lane_registers // math.ceil(self.warps / limits.schedulers))

    @property
    def programs(self) -> int:
        return math.ceil(self.case.need_grid()[0] / self.growth(self.code.tiles))

    @property
    def units(self) -> int:
        return self.case.need_grid()[1]

    @cached_property
    def at_once(self) -> int:
        """Programs on the busiest unit. 0 if one cannot be launched."""
        needed = Resources(self.threads, min(self.registers, self.register_limit), self.shared_bytes)
        fitting = fit(self.measured.limits, needed) if self.changes else self.measured
        return min(fitting.blocks_per_unit, math.ceil(self.programs / self.units))

    @property
    def is_safe(self) -> bool:
        resizes_freely = self.changes.keys() & self.build.constexprs.keys() <= {*self.code.resizable}
        return resizes_freely and self.has_registers and self.at_once > 0

    @property
    def rounds(self) -> float:
        """At least, as L1 may serve some loads."""
        now = self.now
        return self.case.need("l2.bytes_read") / now.programs / now.round_bytes / self.growth(self.code.steps)

    def extent(self, tile: str) -> int | None:
        """The size of the problem along a tile that has an axis of the grid to itself."""
        axis, grid = self.code.axes.get(tile), self.case.kernel.grid
        return None if axis is None or not grid else grid[axis] * self.now[tile]

    @property
    def traffic(self) -> float:
        """What all programs load, as a share of what they do now."""
        return self.round_bytes / self.now.round_bytes / self.growth((*self.code.tiles, *self.code.steps))

    @property
    def _busiest_share(self) -> float:
        return math.ceil(self.programs / self.units) * self.growth(self.code.tiles)

    @property
    def rounds_under_way(self) -> float:
        """A loop that does not load ahead has nothing under way while it computes."""
        return self.depth if self.depth > 1 else 0.5

    @cached_property
    def model(self) -> Model:
        """By Little's law, waits for memory follow the bytes under way, and other waits the warps."""
        now, instructions = self.now, self.instruction_cost / self.now.instruction_cost
        share = self._busiest_share / now._busiest_share
        under_way = [each.at_once * each.rounds_under_way * each.round_bytes for each in (now, self)]
        warps = now.at_once * now.warps / (self.at_once * self.warps)
        return (
            self.case.model.scale(share, *IN_EACH_UNIT)
            .scale(self.traffic, *_PER_LOADED_BYTE)
            .scale(instructions, *_PER_INSTRUCTION)
            .scale(self.programs / now.programs, Resource.DISPATCH)
            .scale(share * self.traffic * under_way[0] / under_way[1], Wait.MEMORY)
            .scale(share * instructions * warps, Wait.SHARED, Wait.EXECUTION)
        )

    def with_halved_tiles(self, least: int) -> Iterator[Self]:
        """Again and again, the largest first."""
        plan = self
        while names := [
            name for name in self.code.tiles if name in self.code.resizable and plan[name] > least
        ]:
            name = max(reversed(names), key=plan.__getitem__)
            yield (plan := plan.changed({name: plan[name] // 2}))

    def with_doubled(self, most: Mapping[str, float]) -> Iterator[Self]:
        """Again and again, the smallest first, while each stays within its limit."""
        plan = self
        while names := [
            name for name in most if name in self.code.resizable and 2 * plan[name] <= most[name]
        ]:
            name = min(names, key=plan.__getitem__)
            yield (plan := plan.changed({name: 2 * plan[name]}))


def power_of_two(value: float, least: int, most: int) -> int:
    """The largest that is no more than the value, within these bounds."""
    return 1 << int(max(min(value, most), least)).bit_length() - 1
