"""Puts the step before every rule, and ranks the cures by the time that they would save."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from importlib import import_module

import numpy as np

from lanescope.analysis.program.case import Case
from lanescope.analysis.program.finding import ProgramFinding, Proposal
from lanescope.analysis.program.kernel_causes import LAUNCH_OVERHEAD, KernelCause, proposal_for
from lanescope.analysis.program.rules import CAUSES
from lanescope.model.tables import UNKNOWN, Ints


def ranked_findings(
    case: Case, kernel_causes: Iterable[KernelCause], ignored: Collection[str]
) -> list[ProgramFinding]:
    findings = []
    for cause in CAUSES:
        rule = import_module(f"lanescope.analysis.program.rules.{cause.replace('-', '_')}")
        proposal = None if cause in ignored else rule.check(case)
        if proposal and (finding := _finding(case, cause, rule.TITLE, proposal)):
            findings.append(finding)
            case.explained_by[proposal.items[case.unexplained[proposal.items]]] = cause
            case.cured |= {proposal.cures} if proposal.cures else set()
    # The two say the same of short kernels, and only the program's rule knows the host's time.
    superseded = {LAUNCH_OVERHEAD for finding in findings if finding.cause == "launch-bound"}
    for found in kernel_causes:
        proposal = None if found.cause in {*ignored, *superseded} else proposal_for(case, found)
        if proposal and (finding := _finding(case, found.cause, found.title, proposal)):
            findings.append(replace(finding, place=found.place() or finding.place, in_kernel=True))
    return sorted(findings, key=lambda finding: -finding.saved_ns)


def _saved_ns(case: Case, proposal: Proposal) -> float:
    """The replay gives the share of a step that is saved, and the measurement gives the step."""
    if proposal.saved_ns is not None:
        return proposal.saved_ns
    steps = case.window.steps
    before = case.replay.time_ns(proposal.given) / steps if proposal.given else case.replayed_ns
    gained = before - case.replay.time_ns(proposal.edit) / steps
    gained += case.unreplayed_ns.get(proposal.cures, 0) if proposal.cures else 0
    return case.step_ns * gained / max(case.replayed_ns + sum(case.unreplayed_ns.values()), 1)


def _finding(case: Case, cause: str, title: str, proposal: Proposal) -> ProgramFinding | None:
    saved = _saved_ns(case, proposal)
    speedup = case.step_ns / (case.step_ns - saved) if 0 < saved < case.step_ns else 1
    if speedup < proposal.least_speedup:
        return None
    origin = proposal.origin
    also = f" It also happens at {' and '.join(map(str, origin.others))}." * bool(origin.others)
    return ProgramFinding(
        cause,
        title,
        speedup,
        saved,
        origin.place,
        origin.operator,
        _kernels(case, proposal.items),
        proposal.evidence + also,
        proposal.advice,
        proposal.model,
        proposal.code,
        proposal.changes_results,
    )


def _kernels(case: Case, items: Ints) -> tuple[int, ...]:
    items = items[case.kernels[items] != UNKNOWN]
    kernels, places = np.unique(case.kernels[items], return_inverse=True)
    times = np.bincount(places, case.duration_ns[items])
    return tuple(kernels[np.argsort(-times, kind="stable")].tolist())
