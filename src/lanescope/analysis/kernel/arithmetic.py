"""Estimates the operations of a kernel on NVIDIA from the default's exact counts, which leave them out."""

import math
from collections import Counter
from collections.abc import Iterator

from lanescope.analysis.kernel.case import Case
from lanescope.analysis.kernel.source.listing import ISSUED
from lanescope.analysis.peaks import computed_peaks
from lanescope.assembly.code import Kind
from lanescope.collect.nvidia.passive import tensor_work
from lanescope.model.metric import Origin, Value

# For each thread. A name that ends in 2 works on a pair.
_OPERATIONS = {"ADD": 1, "MUL": 1, "FMA": 2, "ADD2": 2, "MUL2": 2, "FMA2": 4}
_TO_FLOAT = "HADD2.F32"
_PRODUCTS = {"D": "fp64", "H": "fp16", "Q": "fp8"}
_INPUTS = {"BF16": "bf16", "TF32": "fp32"}
_LEAST_ISSUED = 25
# Shares of the value, where the instructions are known and where only their pipe is.
_ERROR, _BLIND_ERROR = 0.05, tensor_work.ASSUMPTION_ERROR

_Estimate = tuple[str, float, float]  # the precision, the operations, and their error as a share


def estimated_operations(case: Case) -> dict[str, Value]:
    """By portable metric, for the precisions that it uses. Empty if any operations are known already."""
    known = (name.startswith("flops.") and value.value is not None for name, value in case.values.items())
    if case.device.vendor != "nvidia" or case.is_sampled or not case.get("inst.executed") or any(known):
        return {}
    found = (*(_from_samples(case) or _from_pipes(case)), *_of_tensor_units(case))
    return {
        f"flops.{precision}": Value(amount, "flop", Origin.ESTIMATED, error=error * amount)
        for precision, amount, error in found
    }


def _from_samples(case: Case) -> list[_Estimate]:
    """An instruction is sampled as it issues in proportion to how often it runs."""
    code, lanes = case.code, case.share("lanes.enabled")
    if code is None or lanes is None or (issued := code.samples(code.everything, ISSUED)) < _LEAST_ISSUED:
        return []
    samples, operations = Counter[Kind](), Counter[Kind]()
    for row in code.rows:
        each = _OPERATIONS.get(row.opcode.partition(".")[0][1:])
        if each and not row.opcode.startswith(_TO_FLOAT):
            samples[row.kind] += row.stalls.get(ISSUED, 0)
            operations[row.kind] += row.stalls.get(ISSUED, 0) * each
    for_each_sample = 32 * lanes * case.need("inst.executed") / issued

    def error(count: int) -> float:
        # Samples do not say in which instructions lanes were idle. They may all be in these.
        return math.hypot(_ERROR, count**-0.5, min((1 - lanes) * issued / count, 1))

    # Of a kind that the code holds and no sample met, nothing is known.
    kinds = [kind for kind in (Kind.FP16, Kind.FP32, Kind.FP64) if samples[kind] or kind not in samples]
    return [(kind, operations[kind] * for_each_sample, error(samples[kind] or 1)) for kind in kinds]


def _from_pipes(case: Case) -> list[_Estimate]:
    """Upper bounds: each instruction is taken for a multiply-add in all lanes."""
    precisions = ("fp32", "fp64") if case.may_compute_floats else ("fp64",)
    return [(key, amount, _BLIND_ERROR) for key in precisions if (amount := _in_pipe(case, key, key))]


def _of_tensor_units(case: Case) -> Iterator[_Estimate]:
    if case.code:
        products = Counter(
            row.opcode for row in case.code.rows if row.kind is Kind.TENSOR and "MMA" in row.opcode
        )
        if not products:
            return
        name = products.most_common(1)[0][0]
        precision, is_sure = _precision_of(name), len(set(map(_precision_of, products))) == 1
    elif (case.share("pipe.tensor") or 0) >= tensor_work.LEAST_BUSY:
        name = case.kernel.name
        named = tensor_work.tensor_precision(name)
        precision, is_sure = named or tensor_work.ASSUMED_PRECISION, bool(named)
    else:
        return
    if amount := _in_pipe(case, "tensor", f"tensor_{precision}"):
        useful = tensor_work.useful_share(case.device, name, precision)
        yield f"tensor_{precision}", amount * useful, _ERROR if is_sure else _BLIND_ERROR


def _precision_of(opcode: str) -> str | None:
    """None for integers and 4-bit floats, which have no metric."""
    name, *modifiers = opcode.removeprefix("UTC").split(".")
    return next((_INPUTS[each] for each in modifiers if each in _INPUTS), _PRODUCTS.get(name[0]))


def _in_pipe(case: Case, pipe: str, precision: str) -> float | None:
    """What the pipe can do in the cycles that it was busy."""
    peak, clock_hz = computed_peaks(case.device).get(precision), case.limit("clock_hz")
    busy, active, cycles = case.share(f"pipe.{pipe}"), case.share("units.active"), case.get("time.cycles")
    if not (peak and clock_hz and busy and active and cycles):
        return None
    return peak.value / clock_hz * busy * active * cycles
