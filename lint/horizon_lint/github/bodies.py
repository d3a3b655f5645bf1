"""The Markdown of review comments and of the summary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from horizon_lint.engine.findings import Finding, listed
from horizon_lint.github.anchors import Remark
from horizon_lint.github.change import Change
from horizon_lint.github.moves import Destination, Move
from horizon_lint.report import text
from horizon_lint.report.escaping import code_span, markdown
from horizon_lint.report.github import names_of
from horizon_lint.sources.text import Span, encode

# GitHub refuses a body of more than 65,536 characters. Each part has a share of that.
ROOM_FOR_FINDINGS = 40_000
ROOM_FOR_MOVES = 15_000
ROOM_FOR_ASSUMPTIONS = 3_000
MAX_SENTENCE = 600
MAX_NAMES = 12
REVIEW = "horizon-lint's comments on this change. Its summary comment always shows the latest state."
RESOLVED = "**Resolved.** horizon-lint no longer reports this:"


def comment(remark: Remark) -> str:
    body = "\n\n".join(_explanation(remark.findings, None))
    if remark.suggestion is None:
        return body
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", remark.suggestion))])
    return f"{body}\n\n{fence}suggestion\n{remark.suggestion}\n{fence}"


def resolved(body: str) -> str:
    """What is left of a comment that people have answered."""
    return body if body.startswith(RESOLVED) else f"{RESOLVED}\n\n> {body.partition('\n')[0]}"


def summary(change: Change, commented: Sequence[Remark], others: Sequence[Remark], files_url: str | None) -> str:
    report = change.report
    compared = f"{change.head[:12] if change.head else 'the work tree'} with {change.base[:12]}"
    parts = ["## horizon-lint", f"{_sentence(text.summary(report))} Compared {compared}."]
    explained = ["- " + "\n\n".join(_explanation(r.findings, files_url)).replace("\n", "\n  ") for r in others]
    brief = [
        f"- {_headline(r.findings[0])} (see the comment on {code_span(r.anchor.path)})" for r in commented if r.anchor
    ]
    parts.append(_fitting([*explained, *brief], ROOM_FOR_FINDINGS, "`horizon-lint check --since` lists them"))
    if change.moves:
        lines = (_move(move, named=len(report.applications) > 1) for move in change.moves)
        parts += "### How work moves", _fitting(list(lines), ROOM_FOR_MOVES, "`horizon-lint routes` shows every route")
    assumptions = [f"- Assumed: {_sentence(assumption)}" for assumption in report.assumptions]
    if assumptions:
        parts += "### Assumptions", _fitting(assumptions, ROOM_FOR_ASSUMPTIONS, "`horizon-lint check` lists them")
    return "\n\n".join(filter(None, parts))


def _explanation(findings: Sequence[Finding], files_url: str | None) -> Iterator[str]:
    finding, *others = findings
    yield _headline(finding)
    labels = [finding.primary, *(label for label in finding.related if label.text)]
    yield "\n".join(f"- {_place(label.span, files_url)} {_sentence(label.text)}".rstrip() for label in labels)
    if others:
        yield f"And {len(others):,} more with the same cause: {_sentence(names_of(others, MAX_NAMES))}"
    yield f"**Help:** {_sentence(finding.help)}"
    if finding.fix:
        yield f"**Fix** (`horizon-lint check --fix`): {_sentence(finding.fix.description)}"


def _headline(finding: Finding) -> str:
    return f"**{finding.severity}** `{finding.rule}`: {_sentence(finding.message)}"


def _sentence(words: str) -> str:
    return markdown(words if len(words) <= MAX_SENTENCE else words[:MAX_SENTENCE] + "...")


def _place(span: Span, files_url: str | None) -> str:
    name = code_span(str(span))
    return f"[{name}]({files_url}{quote(encode(span.path))}#L{span.line})" if files_url else name


def _move(move: Move, *, named: bool) -> str:
    work = _names(cls.rpartition("\\")[2] for cls in move.classes)
    where = _names(move.environments) + (f" of {code_span(move.application)}" if named else "")
    before, after = (listed(map(_destination, side), MAX_NAMES) or "not queued" for side in (move.before, move.after))
    return f"- {work} in {where}: {before} → {after}"


def _destination(destination: Destination) -> str:
    nobody = "**nothing reads it**" if destination.is_unread else "its worker is not known"
    readers = f"read by {_names(destination.workers)}" if destination.workers else nobody
    return f"{_names([destination.queue])} ({readers})"


def _names(names: Iterable[str]) -> str:
    return listed((code_span(name[:MAX_SENTENCE]) for name in names), MAX_NAMES)


def _fitting(items: Sequence[str], room: int, where_else: str) -> str:
    for count, item in enumerate(items):
        if (room := room - len(item.encode()) - 1) < 0:
            return "\n".join([*items[:count], f"- {len(items) - count:,} more do not fit here; {where_else}."])
    return "\n".join(items)
