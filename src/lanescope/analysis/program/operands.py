"""The arithmetic and the memory traffic that an operator's shapes imply."""

import json
import math
from dataclasses import dataclass, replace
from functools import lru_cache

from lanescope.analysis.architecture import attribute
from lanescope.analysis.peaks import peaks
from lanescope.model.host import Operators
from lanescope.model.profile import Device

_BYTES = {
    **dict.fromkeys(("double", "long int", "long", "c10::complex<float>"), 8),
    **dict.fromkeys(("float", "int"), 4),
    **dict.fromkeys(("c10::BFloat16", "c10::Half", "short int"), 2),
    "c10::complex<double>": 16,
}
# Where the two matrices stand among a product's arguments.
_PRODUCTS = {
    **dict.fromkeys(("aten::mm", "aten::bmm", "aten::_scaled_mm", "aten::_int_mm"), 0),
    **dict.fromkeys(("aten::addmm", "aten::addmm_", "aten::baddbmm", "aten::_addmm_activation"), 1),
}
# Where `is_causal` stands among the arguments of fused attention.
_ATTENTIONS = {
    "aten::_scaled_dot_product_flash_attention": 4,
    "aten::_scaled_dot_product_efficient_attention": 6,
    "aten::_scaled_dot_product_cudnn_attention": 6,
    "aten::_scaled_dot_product_flash_attention_backward": 11,
    "aten::_scaled_dot_product_efficient_attention_backward": 11,
    "aten::_scaled_dot_product_cudnn_attention_backward": 14,
}
# Data-centre GPUs of the last five years lie within about a third of these. Traces often state neither.
_USUAL_CLOCK_HZ, _USUAL_BYTES_PER_SECOND_AND_UNIT = 1.7e9, 2e10
# The shares of their peaks that good library kernels reach.
_REACHED_ARITHMETIC, _REACHED_BANDWIDTH = 0.7, 0.85
_SHORTEST_KERNEL_NS = 4_000


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    type: str  # as PyTorch's C++ spells it; empty if unknown
    strides: tuple[int, ...]  # empty if unknown

    @property
    def element_bytes(self) -> int:
        return _BYTES.get(self.type, 1)

    @property
    def elements(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Product:
    """Of `batch` pairs of matrices, m × k by k × n."""

    batch: int
    m: int
    k: int
    n: int
    left: Tensor
    right: Tensor

    @property
    def flops(self) -> float:
        return 2.0 * self.batch * self.m * self.k * self.n

    @property
    def elements(self) -> float:
        return float(self.batch * (self.m * self.k + self.k * self.n + self.m * self.n))


@dataclass(frozen=True)
class Work:
    like: Tensor  # an input, whose type is that of the arithmetic
    flops: float
    elements: float


def arguments_of(table: Operators, row: int) -> tuple[Tensor, ...]:
    return arguments(table.shapes[row], table.types[row], table.strides[row])


@lru_cache(maxsize=1 << 12)
def arguments(shapes: str, types: str, strides: str) -> tuple[Tensor, ...]:
    """From the columns of Operators. An argument that is no single tensor has an empty shape."""
    sizes, kinds, steps = _listed(shapes), _listed(types), _listed(strides)
    return tuple(
        Tensor(
            _integers(size),
            str(kinds[place]) if place < len(kinds) else "",
            _integers(steps[place]) if place < len(steps) else (),
        )
        for place, size in enumerate(sizes)
    )


def product(name: str, tensors: tuple[Tensor, ...]) -> Product | None:
    first = _PRODUCTS.get(name)
    if first is None or len(tensors) < first + 2:
        return None
    left, right = tensors[first : first + 2]
    if min(len(left.shape), len(right.shape)) < 2:
        return None
    return Product(math.prod(left.shape[:-2]), left.shape[-2], left.shape[-1], right.shape[-1], left, right)


def attention(name: str, tensors: tuple[Tensor, ...], scalars: str) -> Work | None:
    backward, place, values = name.endswith("_backward"), _ATTENTIONS.get(name), _listed(scalars)
    inputs = tensors[backward : backward + 3]  # after the output's gradient
    if place is None or place >= len(values) or [len(each.shape) for each in inputs] != [4, 4, 4]:
        return None
    query, key, value = inputs
    (batch, heads, queries, width), keys, value_width = query.shape, key.shape[2], value.shape[3]
    pairs = queries * keys
    if values[place] == "True":
        if queries != keys:  # The kernels then differ in where they put the mask.
            return None
        pairs = queries * (queries + 1) // 2
    # Going back, the scores are computed again, and each of the two products has two gradients.
    widths = 3 * width + 2 * value_width if backward else width + value_width
    elements = query.elements + key.elements + value.elements + batch * heads * queries * value_width
    return Work(query, 2.0 * batch * heads * pairs * widths, float(elements * (1 + backward)))


def convolution(images: Tensor, weight: Tensor, output: Tensor) -> Work | None:
    """None unless `output` could be theirs. Each gradient takes the same work."""
    if not len(images.shape) == len(weight.shape) == len(output.shape) > 2:
        return None
    if output.shape[:2] != (images.shape[0], weight.shape[0]):
        return None
    flops = 2.0 * output.elements * math.prod(weight.shape[1:])
    return Work(images, flops, float(images.elements + weight.elements + output.elements))


def _listed(text: str) -> list[object]:
    try:
        value = json.loads(text or "[]")
    except (ValueError, RecursionError):
        return []
    return value if isinstance(value, list) else []


def _integers(value: object) -> tuple[int, ...]:
    numbers = value if isinstance(value, list) and len(value) <= 16 else []
    return tuple(numbers) if all(isinstance(each, int) and 0 <= each < 2**48 for each in numbers) else ()


class Rates:
    """What good kernels reach on a GPU, for estimating those that have not run yet."""

    def __init__(self, device: Device) -> None:
        if not attribute(device, "clock_hz"):
            device = replace(device, attributes={**device.attributes, "clock_hz": _USUAL_CLOCK_HZ})
        self._peaks = {key: peak.value for key, peak in peaks(device).items()}
        if units := attribute(device, "compute_units"):
            self._peaks.setdefault("dram", units * _USUAL_BYTES_PER_SECOND_AND_UNIT)

    def peak(self, key: str) -> float | None:
        """A key of peaks.PRECISIONS, or "dram"."""
        return self._peaks.get(key)

    def product_ns(self, work: Product, precision: str, element_bytes: int) -> float | None:
        arithmetic, bandwidth = self.peak(precision), self.peak("dram")
        if not arithmetic or not bandwidth:
            return None
        seconds = max(
            work.flops / (_REACHED_ARITHMETIC * arithmetic),
            work.elements * element_bytes / (_REACHED_BANDWIDTH * bandwidth),
        )
        return _SHORTEST_KERNEL_NS + 1e9 * seconds
