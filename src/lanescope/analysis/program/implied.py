"""How near a kernel is to its roof, by the shapes of the operator that launched it. It needs no counters."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lanescope.analysis.peaks import Peak
from lanescope.analysis.program import operands
from lanescope.analysis.program.kernel_kinds import CHEAP, Kind, kind_of
from lanescope.analysis.program.operands import Tensor, Work
from lanescope.model.profile import Profile
from lanescope.model.tables import UNKNOWN, Ints

_MOST_LAUNCHES = 32
# A kernel stands for its operator if it takes this share of that one's time, in this share of its launches.
_DOMINANT = 0.75
# Arithmetic this far above a peak shows that the wrong unit was assumed.
_IMPOSSIBLE = 1.1
# The precisions that a product of each type may run in, the slowest first.
_PRECISIONS = {
    "c10::BFloat16": ("tensor_bf16",),
    "c10::Half": ("tensor_fp16",),
    "c10::Float8_e4m3fn": ("tensor_fp8",),
    "c10::Float8_e5m2": ("tensor_fp8",),
    "signed char": ("tensor_int8",),
    "float": ("fp32", "tensor_fp32"),
    "double": ("tensor_fp64", "fp64"),
}
_ON_TENSOR_UNITS = re.compile("tf32|tensorop|_MX_|fmha_cutlass")
_ONLY_WRITES = re.compile(r"aten::(?:fill|zero|normal|uniform|bernoulli|random)_")
_GIVES_FLAGS = re.compile(r"aten::(?:eq|ne|[lg][te]|is\w+|logical_\w+)")
# These touch a part of a tensor, which its shape does not show.
_PICKS = re.compile("index|gather|scatter|embedding|nll_loss|take|put|masked_select")
# One call of a convolution also changes layouts, and may compute two gradients. Each is timed apart.
_OTHER_WORK, _FORWARD, _GRADIENTS = 0, 1, {"dgrad": 2, "wgrad": 3}
_PARTS = 4
_FOLLOWING_OPERATORS = 4


@dataclass(frozen=True)
class ImpliedRoof:
    """The roof that a kernel is nearest to."""

    peak: Peak
    amount: float  # flop or byte, in a launch
    share: float  # of the peak, up to 1


class ImpliedRoofs:
    def __init__(self, profile: Profile, peaks: Mapping[int, Mapping[str, Peak]]) -> None:
        self._profile, self._peaks = profile, peaks
        launches = profile.launches
        rows = np.flatnonzero((launches.operator != UNKNOWN) & (launches.duration_ns > 0))
        self._rows = rows = rows[np.argsort(launches.kernel[rows], kind="stable")]
        self._kernels = launches.kernel[rows]
        # Every replay of a graph names the operators of its capture.
        replay = np.unique(
            np.where(launches.graph[rows], launches.correlation[rows], -1), return_inverse=True
        )[1]
        kernels, places = np.unique(self._kernels, return_inverse=True)
        parts = np.array([_part_of(profile.kernels[index].name) for index in kernels.tolist()], np.int64)
        calls = replay * len(profile.operators) + launches.operator[rows]
        calls = np.unique(calls * _PARTS + parts[places], return_inverse=True)[1]
        self._call_ns = np.bincount(calls, launches.duration_ns[rows])[calls]

    def of(self, index: int) -> ImpliedRoof | None:
        """None unless the shapes of most of its recorded launches say what it does."""
        kernel, launches = self._profile.kernels[index], self._profile.launches
        peaks, places = self._peaks[kernel.device], self._spread(index)
        amounts: Counter[str] = Counter()
        known, spent_ns = 0, 0.0
        for row, call_ns in zip(self._rows[places].tolist(), self._call_ns[places].tolist(), strict=True):
            if launches.duration_ns[row] >= _DOMINANT * call_ns and (
                work := self._work(int(launches.operator[row]), kernel.name, peaks)
            ):
                amounts.update(work)
                known, spent_ns = known + 1, spent_ns + call_ns
        if not known or known < _DOMINANT * len(places) or not amounts.keys() <= peaks.keys():
            return None
        shares = {key: 1e9 * amount / peaks[key].value / spent_ns for key, amount in amounts.items()}
        key = max(shares, key=shares.__getitem__)
        # Bytes may pass DRAM's peak, since the caches hold some.
        if key != "dram" and shares[key] > _IMPOSSIBLE:
            return None
        return ImpliedRoof(peaks[key], amounts[key] / known, min(shares[key], 1))

    def _spread(self, index: int) -> Ints:
        first, end = np.searchsorted(self._kernels, [index, index + 1])
        return np.linspace(first, end - 1, min(end - first, _MOST_LAUNCHES)).astype(np.int64)

    def _work(self, row: int, kernel: str, peaks: Mapping[str, Peak]) -> dict[str, int] | None:
        """By the key of its peak."""
        table = self._profile.operators
        tensors = operands.arguments_of(table, row)
        if product := operands.product(table.name[row], tensors):
            return _arithmetic(Work(product.left, product.flops, product.elements), kernel, peaks)
        # The launching operator's layout differs from kernel to kernel, and its caller's does not.
        if kind_of(kernel) is Kind.ATTENTION and (caller := int(table.parent[row])) != UNKNOWN:
            inputs = operands.arguments_of(table, caller)
            return _arithmetic(
                operands.attention(table.name[caller], inputs, table.scalars[caller]), kernel, peaks
            )
        if "convolution" in table.name[row]:
            return _arithmetic(self._convolution(row, tensors, _part_of(kernel)), kernel, peaks)
        moved = _bytes_moved(table.name[row], kind_of(kernel), [each for each in tensors if each.shape])
        return {"dram": moved} if moved else None

    def _convolution(self, row: int, tensors: tuple[Tensor, ...], part: int) -> Work | None:
        table = self._profile.operators
        if len(tensors) < 3:
            return None
        if table.name[row] == "aten::convolution_backward" and part in _GRADIENTS.values():
            # Its one flag says that it is transposed, and its input and output then change places.
            output, images = tensors[1::-1] if "True" in table.scalars[row] else tensors[:2]
            return operands.convolution(images, tensors[2], output)
        if table.name[row] != "aten::cudnn_convolution" or part != _FORWARD:
            return None
        # Strides and padding are not recorded, but the output is what the next operator takes.
        following = range(row + 1, min(row + 1 + _FOLLOWING_OPERATORS, len(table)))
        later = (at for at in following if table.parent[at] != row and table.thread[at] == table.thread[row])
        outputs = (tensor for at in later for tensor in operands.arguments_of(table, at))
        return next(
            filter(None, (operands.convolution(tensors[0], tensors[1], each) for each in outputs)), None
        )


def _part_of(kernel: str) -> int:
    # Winograd's method does less arithmetic than the shapes imply.
    if kind_of(kernel) is not Kind.CONVOLUTION or "winograd" in kernel:
        return _OTHER_WORK
    return next((part for word, part in _GRADIENTS.items() if word in kernel), _FORWARD)


def _arithmetic(work: Work | None, kernel: str, peaks: Mapping[str, Peak]) -> dict[str, int] | None:
    if not work or not (precisions := [key for key in _PRECISIONS.get(work.like.type, ()) if key in peaks]):
        return None
    precision = precisions[-1 if _ON_TENSOR_UNITS.search(kernel) and work.like.type == "float" else 0]
    return {precision: int(work.flops), "dram": int(work.elements * work.like.element_bytes)}


def _bytes_moved(operator: str, kind: Kind, tensors: list[Tensor]) -> int:
    """Each input is read once. The output is not recorded, and is taken to be like the largest input."""
    if kind not in CHEAP or not operator.startswith("aten::") or _PICKS.search(operator):
        return 0
    if not tensors or not all(each.type for each in tensors):
        return 0
    # An operator that is given its output lists it last, and does not say so.
    if kind is Kind.ELEMENTWISE and operator.endswith("loss_backward"):
        tensors = tensors[:-1] or tensors
    read = sum(map(_stored_bytes, tensors))
    if kind is Kind.REDUCTION or operator == "aten::copy_" or _ONLY_WRITES.fullmatch(operator):
        return read
    largest = max(tensors, key=lambda each: (each.elements, each.element_bytes))
    return read + largest.elements * (1 if _GIVES_FLAGS.fullmatch(operator) else largest.element_bytes)


def _stored_bytes(tensor: Tensor) -> int:
    """An expanded tensor repeats its elements along the sizes that have no stride."""
    strides = tensor.strides if len(tensor.strides) == len(tensor.shape) else (1,) * len(tensor.shape)
    sizes = (size for size, stride in zip(tensor.shape, strides, strict=True) if stride)
    return math.prod(sizes) * tensor.element_bytes
