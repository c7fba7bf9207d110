"""Puts one kernel before every rule, and orders what they find."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lanescope.analysis.finding import AT_ROOFLINE, Diagnosis, Finding, Lack
from lanescope.analysis.kernel.case import Case
from lanescope.analysis.kernel.lacks import explain_lack
from lanescope.analysis.kernel.libraries import for_the_caller, library_of
from lanescope.analysis.kernel.measurements import Lacking
from lanescope.analysis.kernel.registry import Rule
from lanescope.analysis.kernel.triton.wording import OF_ARGUMENTS, in_tritons_words

# A cause explains a symptom if curing it brings this part of the symptom's gain, counted in doublings.
_EXPLAINS = 0.45
# A specific cause that gains this much comes before a general one, however much that promises.
_SPECIFIC_GAIN = 1.25
# At a roof, only less work or another roof helps. Any other gain is the model's noise.
_PAST_THE_ROOF = 1.25


def judge(case: Case, rules: Sequence[Rule], fallbacks: Mapping[str, Finding] | None = None) -> Diagnosis:
    """`fallbacks` are by cause, and stand in for what a rule could not find without counters."""
    findings, lacks = {}, []
    for rule in rules:
        try:
            if finding := _answer(rule, case, fallbacks or {}):
                findings[rule.cause] = _completed(finding, rule.cause, case)
        except Lacking as lacking:
            lacks.append(explain_lack(rule.cause, lacking, case))
        except (Exception, SystemExit) as error:
            if rule.plug_in is None:
                raise
            reason = f"its plug-in {rule.plug_in} failed ({type(error).__name__}: {error})"
            lacks.append(Lack(rule.cause, (), reason, "Repair or uninstall that plug-in."))
    if library := library_of(case.kernel.name):
        plug_ins = {rule.cause for rule in rules if rule.plug_in}
        findings = {
            c: each if c in plug_ins else for_the_caller(each, library) for c, each in findings.items()
        }
    elif case.kernel.triton:
        findings = in_tritons_words(findings, case, case.kernel.triton)
    ordered = _with_alternatives(_beside_the_roof(findings), rules) if findings else ()
    limiter = case.model.limiter if case.is_counted else None
    if limiter is None:
        return Diagnosis(ordered, tuple(lacks))
    source = case.source_of(limiter)
    return Diagnosis(
        ordered, tuple(lacks), limiter.value, 100 * case.busy(limiter), source, case.is_estimate(source)
    )


def _answer(rule: Rule, case: Case, fallbacks: Mapping[str, Finding]) -> Finding | None:
    fallback = None if rule.plug_in else fallbacks.get(rule.cause)
    try:
        return rule.check(case) or fallback
    except Lacking:
        if fallback:
            return fallback
        raise


def _completed(finding: Finding, cause: str, case: Case) -> Finding:
    """Made anew, so that a plug-in's odd answer fails here and not in a report."""
    speedup, total, saved = float(finding.speedup), case.timing.total_ns, finding.saved_ns
    if saved is None and total is not None and speedup:
        saved = total * (1 - 1 / speedup)
    if not (1 <= speedup < math.inf and math.isfinite(saved or 0)):
        raise ValueError(f"a speed-up must be finite and at least 1, not {speedup}")
    return Finding(
        cause,
        speedup,
        str(finding.evidence),
        str(finding.advice),
        str(finding.model),
        None if saved is None else float(saved),
        symptom_of=None if finding.symptom_of is None else str(finding.symptom_of),
        file=None if finding.file is None else str(finding.file),
        line=None if finding.line is None else int(finding.line),
        bounded=bool(finding.bounded),
        changes_results=bool(finding.changes_results),
    )


def _beside_the_roof(findings: dict[str, Finding]) -> dict[str, Finding]:
    if AT_ROOFLINE not in findings:
        return findings
    large = {cause: each for cause, each in findings.items() if each.speedup >= _PAST_THE_ROOF}
    # A kernel that only a faster kind of unit would help is still as good as its own kind allows.
    return large if large.keys() - {"tensor-units-idle"} else {**large, AT_ROOFLINE: findings[AT_ROOFLINE]}


def _with_alternatives(findings: dict[str, Finding], rules: Sequence[Rule]) -> tuple[Finding, ...]:
    """A lower precision often gains most, and must not hide the best cure that keeps the results."""
    ordered = _ordered(findings, rules)
    if not any(each.changes_results for each in ordered):
        return ordered
    exact = {cause: each for cause, each in findings.items() if not each.changes_results and each.actionable}
    best = next((each for each in _ordered(exact, rules) if each.speedup > 1), None)
    return tuple(replace(each, instead=best) if each.changes_results else each for each in ordered)


def _ordered(findings: dict[str, Finding], rules: Sequence[Rule]) -> tuple[Finding, ...]:
    """A rule may itself name a cause that it is a symptom of, beside those that it always can be."""
    claimed = {cause: each.symptom_of for cause, each in findings.items()}
    roots = {cause: replace(each, symptom_of=None) for cause, each in findings.items()}
    symptoms: dict[str, Finding] = {}
    for rule in rules:
        if finding := roots.get(rule.cause):
            names = {*rule.explained_by, claimed[rule.cause]} - {rule.cause}
            causes = (
                each for cause, each in roots.items() if cause in names and claimed[cause] != rule.cause
            )
            cause = max(causes, key=lambda each: each.speedup, default=None)
            # Beside a Triton argument, or the cause that it names itself, every cause is a general one.
            is_general = rule.general or (cause and cause.cause in (*OF_ARGUMENTS, claimed[rule.cause]))
            enough = min(finding.speedup**_EXPLAINS, _SPECIFIC_GAIN if is_general else math.inf)
            if cause and (cause.speedup >= enough or (rule.general and cause.cause in OF_ARGUMENTS)):
                symptoms[rule.cause] = replace(roots.pop(rule.cause), symptom_of=cause.cause)
    return tuple(
        each for group in (roots, symptoms) for each in sorted(group.values(), key=lambda f: -f.speedup)
    )
