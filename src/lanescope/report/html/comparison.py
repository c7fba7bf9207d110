"""The data of the page that compares two profiles. Every number in it comes with its words."""

from collections.abc import Sequence

from lanescope.analysis.diff import Change, KernelDiff
from lanescope.analysis.finding import Finding
from lanescope.analysis.groups import Group
from lanescope.analysis.kernel.roofline import Roofline
from lanescope.analysis.kernel.sections.roofs import roofline_of
from lanescope.report.html.details import counters_last
from lanescope.report.html.glossary import Glossary
from lanescope.report.html.labels import short_name, text
from lanescope.report.html.packing import Data, pack, pack_details
from lanescope.views.diff import cells
from lanescope.views.diff.kernel import TIME_COLUMNS, KernelNews, metric_cells, time_cells
from lanescope.views.diff.notes import gpu_names
from lanescope.views.diff.view import DiffView
from lanescope.views.words import gain

_MOST_LISTED = 2500  # functions, and as many shapes
_MOST_DETAILED = 150  # likewise
_MOST_CHIPS = 2  # causes in a row


def comparison_title(view: DiffView) -> str:
    return " → ".join(text(label, 200) for label in view.diff.labels)


def comparison_parts(view: DiffView) -> dict[str, str]:
    diff = view.diff
    whole_functions = set(diff.functions)
    functions = diff.functions[:_MOST_LISTED]
    shapes = [each for each in diff.kernels if each not in whole_functions][:_MOST_LISTED]
    detailed = functions[:_MOST_DETAILED] + shapes[:_MOST_DETAILED]
    ranks = {each: rank for rank, each in enumerate(dict.fromkeys(detailed + functions + shapes))}
    glossaries = [Glossary(diff.before), Glossary(diff.after)]
    diff.locate(detailed)
    parts = pack_details(_detail(KernelNews(kernel), view, glossaries) for kernel in detailed)
    rows = [_row(kernel, view, ranks) for kernel in ranks]
    whole = {
        "title": comparison_title(view),
        "runs": diff.runs,
        "devices": [text(gpu_names(each.profile), 200) for each in (diff.before, diff.after)],
        "headlines": view.headlines,
        "budget": view.budget,
        "causes": view.causes,
        "tally": view.tally,
        "gates": view.gates,
        "columns": TIME_COLUMNS,
        "kernels": rows,
        "lists": [[ranks[each] for each in chosen if each in ranks] for chosen in (functions, diff.kernels)],
        "unlisted": len(diff.kernels) - sum(each in ranks for each in diff.kernels),
        "footnotes": cells.diff_footnotes(
            {mark for row in rows for cell in row["cells"] for mark in cell.marks}
        ),
        "notes": [text(note) for note in view.notes],
        "glossaries": [glossary.terms for glossary in glossaries],
    }
    return {"diff": pack(whole), **parts}


def _row(kernel: KernelDiff, view: DiffView, ranks: dict[KernelDiff, int]) -> Data:
    judged = ranks[kernel] < 2 * _MOST_DETAILED
    return {
        "name": text(kernel.name),
        "short": short_name(kernel.name),
        "shape": view.labels.shape(kernel),
        "match": kernel.match,
        "cells": time_cells(kernel),
        "speed": cells.speed_words(kernel.headline) if kernel.paired else kernel.match,
        "basis": cells.BASES[kernel.headline.basis],
        "totals": [kernel.total.before, kernel.total.after],
        "parts": [ranks[part] for part in kernel.parts if part in ranks],
        "causes": [each for each in KernelNews(kernel).causes if each.is_good is not None][:_MOST_CHIPS]
        if judged
        else [],
    }


def _detail(news: KernelNews, view: DiffView, glossaries: Sequence[Glossary]) -> Data:
    kernel, diff = news.kernel, view.diff
    device = kernel.groups[-1].typical.device
    changes = kernel.resources | kernel.metrics
    for name in kernel.metrics:
        glossaries[bool(kernel.after)].add(device, name)
    findings = {each.cause: each for each in kernel.findings}
    return {
        "device": device,
        "present": [bool(kernel.before), bool(kernel.after)],
        "former": news.former_name and short_name(news.former_name),
        "launch": news.launch_changes,
        "causes": [
            {
                **vars(line),
                "before": findings[line.cause].before,
                "after": _with_gain(findings[line.cause].after),
            }
            for line in news.causes
        ],
        "rooflines": [_roofline(kernel.before), _roofline(kernel.after)],
        "pooled": any(len(group.shapes) > 1 for group in kernel.groups),
        "metrics": [
            _metric(name, changes[name])
            for name in counters_last(changes, diff.before.profile, diff.after.profile)
            if changes[name].before is not None or changes[name].after is not None
        ],
    }


def _with_gain(finding: Finding | None) -> Data | None:
    return vars(finding) | {"gain": gain(finding)} if finding else None


def _metric(name: str, change: Change) -> Data:
    return {
        "name": name,
        "unit": change.unit,
        "cells": metric_cells(change),
        "values": change.values,
        "moved": change.moved,
        "basis": cells.BASES[change.basis],
    }


def _roofline(group: Group | None) -> Roofline | None:
    """That of its longest shape, as the report draws it."""
    if not group:
        return None
    entry = group.shapes[0].typical
    return roofline_of(entry.case, entry.duration_ns)
