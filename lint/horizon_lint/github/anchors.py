"""Finds where in a diff a finding can be shown. One anchor outside the hunks would fail the whole review."""

from collections.abc import Sequence
from typing import NamedTuple

from horizon_lint.engine.findings import RANK, Finding, Fix, fold
from horizon_lint.engine.fixes import edited, edits_of
from horizon_lint.github.hunks import Diff
from horizon_lint.report.escaping import visible
from horizon_lint.sources.text import Span, decode

MAX_SUGGESTION = 10_000


class Anchor(NamedTuple):
    path: str
    first: int
    last: int


class Remark(NamedTuple):
    """Findings with one cause, led by the one that is anchored. `suggestion` replaces the anchor's lines whole."""

    findings: list[Finding]
    anchor: Anchor | None = None
    suggestion: str | None = None

    def concerns(self, path: str) -> bool:
        return any(span.path == path for finding in self.findings for span in _locations(finding))


def remarks(findings: Sequence[Finding], diff: Diff) -> list[Remark]:
    return [_remark(group, diff) for group in fold(sorted(findings, key=lambda finding: -RANK[finding.severity]))]


def _remark(group: list[Finding], diff: Diff) -> Remark:
    def led_by(lead: Finding) -> list[Finding]:
        return sorted(group, key=lambda finding: finding is not lead)

    for finding in group:
        if finding.fix and (suggested := _suggestion(finding.fix, diff)):
            return Remark(led_by(finding), *suggested)
    touches = (
        (line not in hunk.added, finding, Anchor(span.path, line, line))
        for finding in group
        for span in _locations(finding)
        if span.path in diff
        for line in _lines(span)
        for hunk in diff[span.path]
        if line in hunk.lines
    )
    # An added line is best. A context line will do, and is all that a deletion leaves.
    _, lead, anchor = min(touches, key=lambda touch: touch[0], default=(False, group[0], None))
    return Remark(led_by(lead), anchor)


def _locations(finding: Finding) -> list[Span]:
    return [finding.span, *(label.span for label in finding.related), *(edit.span for edit in edits_of([finding]))]


def _lines(span: Span) -> range:
    """As git counts them: unlike an editor, it does not end a line at a lone carriage return."""
    first, last = (span.file.data.count(b"\n", 0, offset) + 1 for offset in (span.start, max(span.start, span.end - 1)))
    return range(first, last + 1)


def _suggestion(fix: Fix, diff: Diff) -> tuple[Anchor, str] | None:
    """Only a whole fix is offered, so all of its edits must lie in one hunk."""
    spans = [edit.span for edit in fix.edits]
    file = spans[0].file
    contents = edited(fix.edits) if file.path in diff else None
    if contents is None or len(contents) > 1:
        return None
    start = file.data.rfind(b"\n", 0, min(span.start for span in spans)) + 1
    tail = file.data[max(span.end for span in spans) :].partition(b"\n")[2]
    lines = _lines(Span(file, start, len(file.data) - len(tail)))
    if not any(lines[0] in hunk.lines and lines[-1] in hunk.lines for hunk in diff[file.path]):
        return None
    content = contents[file.path]
    text = decode(content[start : len(content) - len(tail)]).replace("\r\n", "\n").removesuffix("\n")
    letters = text.replace("\n", "").replace("\t", "")
    # Bytes that a comment cannot carry would be damaged by accepting it.
    if len(text) > MAX_SUGGESTION or visible(letters) != letters:
        return None
    return Anchor(file.path, lines[0], lines[-1]), text
