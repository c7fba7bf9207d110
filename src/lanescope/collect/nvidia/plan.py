"""A pass plan as the collector receives it, and as its images are read afterwards."""

import json
import struct
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from lanescope.collect.nvidia.wire import block
from lanescope.metrics.nvidia.chip import Chip
from lanescope.metrics.nvidia.images import Evaluator, combine
from lanescope.metrics.nvidia.passes import DURATION, PassPlan
from lanescope.model.tables import Floats

# By how much two counts of the same work may differ. Kernels that spin on a barrier vary by a share,
# and each SM reports its instructions in fours.
WORK_SHARE, WORK_SLACK = 0.05, 32

Range = tuple[bytes, int]  # an image, and an index into it


@dataclass(frozen=True)
class Description:
    """Kept in the spool: all that is needed to read its images."""

    chip: str
    cupti: str
    cupti_version: int
    metrics: list[str]
    counters: list[list[str]]  # by pass
    sentinels: list[str | None]  # by pass
    prefix: str  # in hex

    @classmethod
    def of(cls, plan: PassPlan, chip: str, cupti: Path, cupti_version: int) -> "Description":
        counters = [list(each.counters) for each in plan.passes]
        sentinels = [each.sentinel for each in plan.passes]
        return cls(
            chip, str(cupti), cupti_version, list(plan.metrics), counters, sentinels, plan.prefix.hex()
        )


def encode_plan(number: int, description: Description, plan: PassPlan) -> bytes:
    """The answer to the collector's question, after an empty refusal."""
    images = block(plan.prefix) + block(plan.replay_config)
    passes = b"".join(struct.pack("=I", each.may_patch_code) + block(each.config) for each in plan.passes)
    head = block(b"") + block(json.dumps(asdict(description)).encode())
    return head + struct.pack("=IIdd", number, plan.replay_passes, WORK_SHARE, WORK_SLACK) + images + passes


class PlanReader:
    def __init__(self, description: Description, chip: Chip) -> None:
        self.chip = chip
        self.metrics = description.metrics
        self.passes = len(description.counters)
        self._description = description
        self._samplers = [
            Evaluator(chip, [sentinel or DURATION, DURATION]) for sentinel in description.sentinels
        ]
        self._all = Evaluator(chip, self.metrics)
        self.timer = Evaluator(chip, [DURATION])

    def samples(self, pass_index: int, image: bytes, ranges: Sequence[int]) -> Floats:
        """Instructions and nanoseconds for each range."""
        samples = self._samplers[pass_index](image, ranges)
        if self._description.sentinels[pass_index] is None:
            samples[:, 0] = np.nan
        return samples

    def replayed(self, source: Range) -> Floats:
        return np.asarray(self._all(source[0], [source[1]])[0])

    def merged(self, by_pass: dict[int, Range]) -> Floats:
        """Every metric, from whichever passes there are."""
        values = np.full(len(self.metrics), np.nan)
        for pass_index, (columns, evaluate) in self._by_source.items():
            if pass_index is None:
                prefix = bytes.fromhex(self._description.prefix)
                values[columns] = evaluate(combine(self.chip, prefix, list(by_pass.values())), [0])[0]
            elif pass_index in by_pass:
                image, index = by_pass[pass_index]
                values[columns] = evaluate(image, [index])[0]
        return values

    @cached_property
    def _by_source(self) -> dict[int | None, tuple[list[int], Evaluator]]:
        """A metric comes from one pass if one has all of it, so that a ratio is of one launch."""
        passes = [set(counters) for counters in self._description.counters]
        columns: dict[int | None, list[int]] = {}
        for column, metric in enumerate(self.metrics):
            needed = self.chip.raw_counters(metric)
            source = next(
                (index for index, counters in enumerate(passes) if counters.issuperset(needed)), None
            )
            columns.setdefault(source, []).append(column)
        return {
            source: (own, Evaluator(self.chip, [self.metrics[column] for column in own]))
            for source, own in columns.items()
        }
