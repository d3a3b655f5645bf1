"""Proves fixes: the edited text is analysed in memory, and a fix stands only if its finding goes and none appears."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from horizon_lint.engine.analysis import Analysis, new_findings
from horizon_lint.engine.findings import Edit, Finding, Fix, listed
from horizon_lint.sources.text import SourceFile, encode
from horizon_lint.sources.tree import MemoryTree, is_env_file

MAX_TRIALS = 24


def edited(edits: Iterable[Edit]) -> dict[str, bytes] | None:
    """The new content of each file, or None if the edits overlap."""
    by_file: dict[SourceFile, list[Edit]] = {}
    for edit in dict.fromkeys(edits):
        by_file.setdefault(edit.span.file, []).append(edit)
    contents = {}
    for file, own in by_file.items():
        own.sort(key=lambda edit: (edit.span.start, edit.span.end))
        if is_env_file(file.path) or any(first.span.end > second.span.start for first, second in pairwise(own)):
            return None
        data = file.data
        # From the end, so that the earlier offsets stay true.
        for span, text in reversed(own):
            data = data[: span.start] + encode(text) + data[span.end :]
        contents[file.path] = data
    return contents


def edits_of(findings: Iterable[Finding]) -> list[Edit]:
    return [edit for finding in findings if finding.fix for edit in finding.fix.edits]


def _sharing_a_fix(findings: Iterable[Finding]) -> list[list[Finding]]:
    sharing: dict[tuple[Edit, ...], list[Finding]] = {}
    for finding in findings:
        if finding.fix:
            sharing.setdefault(finding.fix.edits, []).append(finding)
    return list(sharing.values())


def _edits_config(group: list[Finding]) -> bool:
    return all("config" in edit.span.path.split("/") for edit in edits_of(group))


def prove(analysis: Analysis, findings: Iterable[Finding]) -> tuple[list[Finding], Analysis]:
    """The findings whose fixes hold together, and the analysis of the application with those fixes made."""
    proved: list[Finding] = []
    result = analysis
    # Edits to config are cheap to try and the likeliest to fail, so they go first and apart from edits to code.
    # A batch that fails is halved until the bad ones stand alone.
    shared = _sharing_a_fix(findings)
    batches = ([group for group in shared if _edits_config(group) == wanted] for wanted in (False, True))
    waiting = list(filter(None, batches))
    for _ in range(MAX_TRIALS):
        if not waiting:
            break
        groups = waiting.pop()
        candidates = [*proved, *(finding for group in groups for finding in group)]
        if isinstance(after := _trial(analysis, candidates), Analysis):
            proved, result = candidates, after
        elif len(groups) > 1:
            waiting += groups[len(groups) // 2 :], groups[: len(groups) // 2]
        else:
            result.refuted[frozenset(edits_of(groups[0]))] = after
    return proved, result


def objections(analysis: Analysis, findings: Iterable[Finding]) -> Iterator[tuple[Fix, str]]:
    """Each fix that does not hold, and why."""
    for group in _sharing_a_fix(findings)[:MAX_TRIALS]:
        if (fix := group[0].fix) and isinstance(objection := _trial(analysis, group), str):
            yield fix, objection


def _trial(analysis: Analysis, findings: list[Finding]) -> Analysis | str:
    """The application with these findings' fixes made, or why they do not hold."""
    edits = frozenset(edits_of(findings))
    outcome = analysis.refuted.get(edits) or _analyse_fixed(analysis, findings)
    if isinstance(outcome, str):
        analysis.refuted[edits] = outcome
    return outcome


def _analyse_fixed(analysis: Analysis, findings: list[Finding]) -> Analysis | str:
    contents = edited(edits_of(findings))
    if contents is None:
        return "the edit cannot be made safely"
    after = analysis.of(MemoryTree(contents, analysis.tree))
    remaining = {finding.identity for finding in after.findings}
    if any(finding.identity in remaining for finding in findings):
        return "the finding would remain"
    # A fix must not cause a fault of a rule that --select or --ignore leaves out, either.
    if caused := new_findings(after.unfiltered.findings, analysis.unfiltered.findings):
        return f"{listed(finding.rule for finding in caused)} would then be reported"
    return after
