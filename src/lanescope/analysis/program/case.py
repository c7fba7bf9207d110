"""What a rule is given: a few typical steps, on the GPU and on the host."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lanescope.analysis.program import operands
from lanescope.analysis.program.activities import Activity
from lanescope.analysis.program.kernel_kinds import KINDS_BY_OPERATOR, Kind
from lanescope.analysis.program.lane import Lane
from lanescope.analysis.program.modelling import StepModel
from lanescope.analysis.program.operands import Product, Rates, Tensor
from lanescope.analysis.program.origins import Origins
from lanescope.analysis.program.replay import LONGEST_PASSING_NS, Edit
from lanescope.analysis.program.window import Window
from lanescope.analysis.program.work import Part
from lanescope.model.host import through
from lanescope.model.tables import UNKNOWN, Flags, Ints
from lanescope.model.units import short

if TYPE_CHECKING:
    from lanescope.analysis.kernel.results import KernelResults

# A download of up to this size is a single value, such as a loss or a flag.
VALUE_BYTES = 64


class Case:
    """Items, pieces and waits are numbered within the window, as in its replay."""

    def __init__(
        self,
        lane: Lane,
        window: Window,
        model: StepModel,
        step_ns: float,
        elsewhere_ns: Mapping[Activity, float],
        results: "Mapping[int, KernelResults]",
    ) -> None:
        """`elsewhere_ns` is the idle time of a mean step, by cause, beyond what the window's steps had."""
        self.results = results  # by kernel
        self.lane, self.window, self.step_ns = lane, window, step_ns
        self.replay, self.pieces, self.waits = model.replay, model.pieces, model.waits
        self.repeats, self.has_host = model.replay.repeats, window.has_host
        rows = np.arange(window.first, window.stop)
        self.work, self.kernels, self.bytes = lane.work.take(rows), lane.kernels[rows], lane.bytes[rows]
        like = lane.recorded_like(rows)
        self.work.operator = lane.work.operator[like]
        self.uploads, self.downloads = lane.uploads[rows], lane.downloads[rows]
        self.pageable, self.kinds = lane.pageable[rows], lane.kinds[rows]
        for kind, pattern in KINDS_BY_OPERATOR.items():
            launched = through(self.work.operator, lane.lanes.stacks.operators_named(pattern), False)
            self.kinds[launched & (self.kinds == Kind.OTHER) & (self.work.part == Part.COMPUTE)] = kind
        self.origins = Origins(lane, self.work, lane.made_by[like], self.pieces, model.all_pieces)
        self.duration_ns = model.replay.duration_ns
        self.explained_by = np.full(len(self.work), "", object)  # the first finding's cause that covers it
        self.cured: set[Activity] = set()  # by the findings so far
        self.replayed_ns = model.replay.time_ns(self.edit()) / window.steps
        # Occasional pauses explain no more than what the replay lacks of the measured step.
        share = min(max(step_ns - self.replayed_ns, 0) / max(sum(elsewhere_ns.values()), 1), 1)
        self.unreplayed_ns = {cause: time * share for cause, time in elsewhere_ns.items()}
        self._stacks, self._operators = lane.lanes.stacks, lane.profile.operators

    @cached_property
    def rates(self) -> Rates:
        return Rates(self.lane.device)

    @property
    def unexplained(self) -> Flags:
        unexplained: Flags = self.explained_by == ""
        return unexplained

    @property
    def has_operators(self) -> bool:
        return bool((self.work.operator != UNKNOWN).any() or len(self.lane.profile.sites))

    @cached_property
    def backward(self) -> Flags:
        return through(self.work.operator, self._stacks.backward, False)

    @cached_property
    def brief_gaps(self) -> Flags:
        """Items before which the GPU only passes from one kernel to the next, and waits for nothing else."""
        return self.replay.gap_ns < LONGEST_PASSING_NS

    # Words.

    def time(self, total_ns: float) -> str:
        """A time in the window, as that in one step."""
        return short(min(total_ns / self.window.steps, self.step_ns), "ns")

    def count(self, total: float, one: str, many: str = "") -> str:
        each = max(round(total / self.window.steps), 1)
        return f"{each:,} {one if each == 1 else many or f'{one}s'}"

    def spent(self, items: Ints, noun: str) -> str:
        """Such as "12 kernels take 3 ms a step"."""
        count = self.count(len(items), noun)
        verb = "takes" if count.startswith("1 ") else "take"
        return f"{count} {verb} {self.time(self.duration_ns[items].sum())} {self.a_step}"

    @property
    def a_step(self) -> str:
        return "a step" if self.repeats else "in all"

    @property
    def in_pytorch(self) -> bool:
        """Whether advice can be given as PyTorch code."""
        profile = self.lane.profile
        return len(profile.operators) > 0 or any("at::native" in kernel.name for kernel in profile.kernels)

    # Items.

    def kernel_name(self, item: int) -> str:
        return "" if self.kernels[item] == UNKNOWN else self.lane.profile.kernels[self.kernels[item]].name

    def operator_name(self, item: int) -> str:
        """Of the innermost operator."""
        row = self.work.operator[item]
        return "" if row == UNKNOWN else str(self._operators.name[row])

    def operator_names(self, item: int) -> Iterator[str]:
        """From the innermost operator outwards."""
        row, seen = int(self.work.operator[item]), set()
        while row != UNKNOWN and row not in seen:
            seen.add(row)
            yield self._operators.name[row]
            row = int(self._operators.parent[row])

    def arguments(self, item: int) -> tuple[Tensor, ...]:
        row = self.work.operator[item]
        return () if row == UNKNOWN else operands.arguments_of(self._operators, row)

    def product(self, item: int) -> Product | None:
        return operands.product(self.operator_name(item), self.arguments(item))

    def alike(self, chosen: Flags) -> Iterator[Ints]:
        """The chosen items, in groups that share their kernel and their operator's shapes and types."""
        groups: dict[tuple[object, ...], list[int]] = {}
        items = np.flatnonzero(chosen)
        rows, table = self.work.operator[items], self._operators
        columns = [
            self.kernels[items],
            *(through(rows, each, "") for each in (table.name, table.shapes, table.types)),
        ]
        for item, *key in zip(items.tolist(), *(column.tolist() for column in columns), strict=True):
            groups.setdefault(tuple(key), []).append(item)
        return map(np.array, groups.values())

    # Edits.

    def edit(self) -> Edit:
        return self.replay.no_edit()

    def after_earlier_cures(self) -> Edit:
        """For a general rule, which is not to claim time that a specific one has explained."""
        edit = self.edit()
        edit.host[self.doing(*self.cured)] = 0
        return edit

    @cached_property
    def awaited_items(self) -> Ints:
        """The last item that was issued before each wait."""
        return (self.waits.issued - 1) % len(self.work)

    @cached_property
    def needed_waits(self) -> Flags:
        """Those for a download in bulk that the host then works on."""
        last = self.awaited_items
        then_works = np.isin(self.waits.issued, self.pieces.before[self.doing(Activity.WORK)])
        needed: Flags = self.downloads[last] & (self.bytes[last] > VALUE_BYTES) & then_works
        return needed

    def doing(self, *activities: Activity) -> Flags:
        """Pieces."""
        return np.isin(self.pieces.activity, activities)

    def time_doing(self, activity: Activity) -> float:
        """In the window, with its share of the pauses that came only in other steps."""
        own = self.replay.host_ns[self.doing(activity)].sum()
        return float(own + self.unreplayed_ns.get(activity, 0) * self.window.steps)

    def issuing(self, items: Ints | Flags) -> Flags:
        """The pieces in which the host dispatches these items."""
        chosen = np.zeros(len(self.work) + 1, np.bool_)
        chosen[:-1][items] = True
        pieces: Flags = chosen[self.pieces.before] & (self.pieces.activity == Activity.DISPATCH)
        return pieces

    def remove_items(self, edit: Edit, items: Ints | Flags) -> None:
        edit.duration[items] = 0
        edit.host[self.issuing(items)] = 0

    def remove_waits(self, edit: Edit, waits: Flags) -> None:
        edit.waits &= ~waits
        edit.host[through(self.pieces.wait, waits, False)] = 0

    def fuse(self, edit: Edit, items: Ints, fused_ns: float) -> None:
        """The longest of the items takes this long, and the others go."""
        longest = items[self.duration_ns[items].argmax()]
        edit.duration[items] = 0
        edit.duration[longest] = min(fused_ns, self.duration_ns[items].sum()) / max(
            self.duration_ns[longest], 1
        )

    def drop_dispatch_of_removed(self, edit: Edit) -> None:
        edit.host[self.issuing(edit.duration == 0)] = 0
