"""What passive counts leave open about matrix products. Libraries' names fill in the precision."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from lanescope.collect.nvidia.passive.estimating import Estimates
from lanescope.model.profile import Device

QUANTITIES = {each: f"tensor_{each}_cycles" for each in ("fp8", "fp16", "bf16", "fp32", "fp64")}

# cuBLAS spells the type of the inputs with the first letter after this.
_CUBLAS = r"nvjet_(sm\d+_)?"
# The narrowest first, since a name also gives the types of sums and results.
_PATTERNS = {
    "int8": r"imma|int8|(?<![a-z])[is]8(?!\d)|_i\d+gemm",
    "fp8": rf"e4m3|e5m2|fp8|float8|{_CUBLAS}[qr]",
    "bf16": rf"bf16|bfloat16|{_CUBLAS}t",
    "fp16": rf"fp?16|half|float16|hgemm|_h\d+gemm|{_CUBLAS}h",
    "fp32": rf"tf32|tfloat32|s1688gemm|{_CUBLAS}s",
    "fp64": r"f64|dmma|_[dz]\d+gemm",
}
# Where a name does not give the precision, 16 bits are assumed. The rate may then be half or twice that.
ASSUMED_PRECISION, ASSUMPTION_ERROR = "fp16", 0.5
# Compilers also use the tensor pipe to move constants. Below this share of the active cycles, only a kernel
# whose name says so is taken to multiply matrices.
LEAST_BUSY = 0.05
_PRODUCT = re.compile("gemm|mma|nvjet|cutlass|matmul|conv[^e]|attention|sdpa|fmha|flash", re.IGNORECASE)
_BY_ONE_WARP = re.compile(r"^HMMA|(cutlass_|sm)[78]\d|16816|1688|wmma|flash_[fb]wd\w*_kernel|fmha_cutlass")
# Of a product's traffic with L2, about this share is writes.
_WRITTEN_SHARE = 0.15


def split_tensor_work(found: Estimates, names: Sequence[str], device: Device) -> None:
    """Adds the useful tensor cycles of each precision that occurs. `names` has each row's kernel."""
    if not found.values.keys() >= {"tensor_cycles", "active_cycles"}:
        return
    cycles, errors = found.values["tensor_cycles"], found.errors["tensor_cycles"]
    busy = cycles >= LEAST_BUSY * found.values["active_cycles"]
    real = cycles > errors
    real[real] = [busy[row] or _is_product(names[row]) for row in np.flatnonzero(real).tolist()]
    named = [
        tensor_precision(name) if used else None for name, used in zip(names, real.tolist(), strict=True)
    ]
    precisions = np.array([each or ASSUMED_PRECISION for each in named])
    assumed = np.array([each is None for each in named], np.bool_)
    errors = np.hypot(errors, ASSUMPTION_ERROR * assumed * cycles)
    for precision, quantity in QUANTITIES.items():
        if (own := real & (precisions == precision)).any():
            useful = np.zeros(len(own))
            useful[own] = [
                useful_share(device, names[row], precision) for row in np.flatnonzero(own).tolist()
            ]
            found.values[quantity] = cycles * useful
            found.errors[quantity] = np.where(own, errors, 0) * useful


def useful_share(device: Device, name: str, precision: str | None) -> float:
    """Of the tensor pipe's busy cycles, by the name of a kernel or an instruction.

    On Hopper, the older products by a single warp keep the pipe busy for longer than their arithmetic needs.
    """
    if device.arch != "GH100" or precision == "fp64" or not _BY_ONE_WARP.search(name):
        return 1
    is_half_as_deep = precision != "fp32" and "1688" in name
    return 1 / 2 if is_half_as_deep else 2 / 3


def allow_for_multicast(found: Estimates) -> None:
    """Reads are counted where they arrive. Products have L2 send one sector to several SMs, which hides how
    much of its traffic is writes."""
    if not found.values.keys() >= {"l2_sectors", "l2_sectors_read"}:
        return
    total, read = found.values["l2_sectors"], found.values["l2_sectors_read"]
    multicast = read > total + 2 * found.errors["l2_sectors_read"]
    found.values["l2_sectors_read"] = np.where(
        multicast, (1 - _WRITTEN_SHARE) * total, np.minimum(read, total)
    )
    found.errors["l2_sectors_read"] = np.where(
        multicast, _WRITTEN_SHARE * total, found.errors["l2_sectors_read"]
    )


@lru_cache(maxsize=4096)
def _is_product(name: str) -> bool:
    return _PRODUCT.search(name) is not None


@lru_cache(maxsize=4096)
def tensor_precision(name: str) -> str | None:
    return next((kind for kind, pattern in _PATTERNS.items() if re.search(pattern, name.lower())), None)
