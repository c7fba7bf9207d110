"""num_stages is how many rounds of a loop around tl.dot have their operands in shared memory, or on the way.

Symptom: with fewer than three, warps wait for each round's loads. With more, the buffers can leave room for
only one program, and nothing runs while its warps work between two products.
Gain: by Little's law, from the bytes that are under way and the warps that fit.
"""

from lanescope.analysis.diagnosis import Case, Finding
from lanescope.analysis.kernel.triton.advice import best_of, measured_plan
from lanescope.analysis.kernel.triton.products import FULL_STAGES, ProductPlan
from lanescope.model.triton import STAGES
from lanescope.model.units import short


def check(case: Case) -> Finding | None:
    now = measured_plan(case)
    if not (isinstance(now, ProductPlan) and now.code.can_pipeline):
        return None
    stages = now[STAGES]
    # Triton may have declined to pipeline the loop, and would do so again.
    if stages > 1 and not now.code.pipelined:
        return None
    if stages < FULL_STAGES:
        ahead = "only one round ahead" if stages > 1 else "each round's operands only when it needs them"
        waiting = case.share("stall.memory")
        return best_of(
            (
                now.changed({STAGES: more})
                for more in range(FULL_STAGES, max(stages, 1), -1)
                if more <= now.rounds
            ),
            f"With num_stages={stages}, its loop loads {ahead}."
            + (f" Warps spend {waiting:.0%} of their time waiting for global memory." if waiting else ""),
            "More rounds are under way at once, and share the waits for memory (Little's law).",
        )
    if now.at_once * now.warps > now.measured.limits.schedulers:
        return None
    return best_of(
        (now.changed({STAGES: fewer}) for fewer in range(stages - 1, FULL_STAGES - 1, -1)),
        f"With num_stages={stages}, a program takes {short(now.measured.resources.shared_bytes, 'byte')} of "
        f"shared memory, so each {case.traits.unit} runs only {now.at_once * now.warps} warps.",
        "More programs fit, and their warps share the waits (Little's law).",
    )
