"""What tells one function's kernels apart."""

from collections import Counter
from collections.abc import Callable, Sequence

from lanescope.analysis.groups import Group
from lanescope.model.profile import Kernel
from lanescope.model.units import short
from lanescope.views.triton import telling_arguments
from lanescope.views.words import shape_words

# In the order in which they are added, while two kernels would still read alike.
_RESOURCES: tuple[Callable[[Kernel], str], ...] = (
    lambda kernel: f"{kernel.registers} registers" if kernel.registers else "",
    lambda kernel: (
        f"{short(size, 'byte')} shared"
        if (size := (kernel.static_shared_bytes or 0) + (kernel.dynamic_shared_bytes or 0))
        else ""
    ),
    lambda kernel: f"build {build_id(kernel)}" if kernel.build else "",
)


def build_id(kernel: Kernel) -> str:
    """NVIDIA's checksums fill only the lower half of their 64 bits."""
    return (kernel.build or "").removeprefix("0" * 8)


def launch_words(kernel: Kernel) -> str:
    sizes = {
        "grid": kernel.grid,
        "block": None if kernel.triton and kernel.triton.num_warps else kernel.block,
    }
    return ", ".join(f"{name} {shape_words(size)}" for name, size in sizes.items() if size)


def build_labels(shapes: Sequence[Group]) -> list[str]:
    """Triton's arguments. Otherwise empty for those that their name, grid and block tell apart."""
    arguments = telling_arguments([shape.members[0].kernel for shape in shapes])
    pairs = zip(arguments, _resource_labels(shapes, arguments), strict=True)
    return [", ".join(filter(None, pair)) for pair in pairs]


def _resource_labels(shapes: Sequence[Group], arguments: Sequence[str]) -> list[str]:
    kernels = [shape.members[0].kernel.kernel for shape in shapes]
    labels = [""] * len(kernels)
    for describe in _RESOURCES:
        keys = [
            (each.name, each.grid, each.block, *said)
            for each, *said in zip(kernels, arguments, labels, strict=True)
        ]
        alike = Counter(keys)
        if len(alike) == len(keys):
            break
        added = {at: describe(kernels[at]) for at, key in enumerate(keys) if alike[key] > 1}
        ways = Counter(key for key, _ in {(keys[at], text) for at, text in added.items()})
        for at, text in added.items():
            if ways[keys[at]] > 1:
                labels[at] = ", ".join(filter(None, [labels[at], text]))
    return labels


def shape_labels(shapes: Sequence[Group]) -> list[str]:
    """Such as "grid 64, block 256, 168 registers"."""
    entries = [shape.members[0].kernel for shape in shapes]
    arguments, sizes = telling_arguments(entries), [launch_words(entry.kernel) for entry in entries]
    # Triton's arguments come first, as a long label is cut at its end.
    parts = zip(arguments, sizes, _resource_labels(shapes, arguments), strict=True)
    return [", ".join(filter(None, each)) or "an unknown shape" for each in parts]
