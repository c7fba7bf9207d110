"""Reductions that halve their values in shared memory, with a barrier at each level."""

from itertools import accumulate, groupby

from lanescope.analysis.kernel.patterns.code import Code
from lanescope.assembly.code import Kind

_COMBINING = "FADD", "DADD", "HADD2", "IADD3", "IADD", "FMNMX", "HMNMX2", "IMNMX", "VIMNMX"
# Code that is not in a loop has to repeat a level this often to be a tree.
_FEWEST_LEVELS = 3


def tree_rows(code: Code) -> list[int]:
    """The instructions of every level, with the barrier that ends it. Empty if there is no tree."""
    barriers = set(code.named(code.everything, "BAR"))
    passed = list(accumulate((at in barriers for at in code.everything), initial=0))
    looped, unrolled = set(), []
    for (loop, _), group in groupby(code.everything, lambda at: (code.innermost[at], passed[at])):
        if not _is_level(code, rows := list(group)):
            continue
        if loop and not barriers.isdisjoint(loop) and not code.named(loop, "LDG", "LDGSTS", "STG"):
            looped.update(loop)
        else:
            unrolled.append(rows)
    levels = unrolled if len(unrolled) >= _FEWEST_LEVELS else []
    return sorted(looped.union(*levels))


def picks_by_modulo(code: Code, rows: list[int]) -> bool:
    """Whether a tree's levels divide by a variable, as `tid % (2 * stride) == 0` does."""
    return any(code.rows[at].opcode.startswith("MUFU.RCP") for at in rows)


def _is_level(code: Code, rows: list[int]) -> bool:
    """Some of the threads combine two values into one. A sort keeps both, and a stencil scales its sum."""
    loads, stores = code.named(rows, "LDS"), code.named(rows, "STS")
    if not (stores and loads) or len(loads) > 2 * len(stores):
        return False
    combined: list[int] = []
    for store in stores:
        makers = code.sources(store)
        sums = [
            *code.named(makers, *_COMBINING),
            *(at for at in makers if code.rows[at].opcode == "IMAD.IADD"),
        ]
        operands = [load for at in sums for load in code.sources(at) if load in loads]
        if not (operands and _is_guarded(code, rows, store)):
            return False
        combined += operands
    return len(combined) == len(set(combined))


def _is_guarded(code: Code, rows: list[int], store: int) -> bool:
    branches = [at for at in rows if at < store and code.rows[at].kind is Kind.CONTROL]
    return any((each := code.rows[at].instruction) and each.predicated for at in (store, *branches))
