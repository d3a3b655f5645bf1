"""GitHub Actions annotations, and the step summary."""

from collections.abc import Collection, Iterator, Sequence

from horizon_lint.engine.findings import RANK, Finding, fold, listed
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import code_span, markdown, printable, visible
from horizon_lint.report.text import summary
from horizon_lint.sources.text import Span

MAX_MESSAGE = 4000
MAX_SUMMARY_BYTES = 1_000_000
_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def names_of(findings: Sequence[Finding], most: int) -> str:
    return listed((finding.title or str(finding.span) for finding in findings), most)


def annotations(findings: Sequence[Finding], touched: Collection[Span] = ()) -> str:
    """GitHub shows ten of each level, so errors come first and findings with one cause share an annotation."""
    groups = fold(sorted(findings, key=lambda finding: -RANK[finding.severity]))
    return "".join(_annotation(group, touched) for group in groups)


def _annotation(group: list[Finding], touched: Collection[Span]) -> str:
    finding, *others = group
    labels = [finding.primary, *finding.related]
    # Reviewers read the diff, so the annotation stands there if it can.
    anchor = next((label for label in labels if label.span in touched), finding.primary)
    span = anchor.span.first_line()
    properties = {
        "file": span.path,
        "line": span.line,
        "endLine": span.line,
        "col": span.column,
        "endColumn": span.end_column,
        "title": finding.rule,
    }
    lines = [finding.message]
    lines += [f"{label.span}: {label.text}" for label in labels if label.text and label is not anchor]
    if others:
        lines.append(f"also: {names_of(others, 12)}")
    lines.append(f"help: {finding.help}")
    place = ",".join(f"{key}={_property(str(value))}" for key, value in properties.items())
    message = "%0A".join(_data(visible(line)[: MAX_MESSAGE // len(lines)]) for line in lines)
    return f"::{_LEVELS[finding.severity]} {place}::{message}\n"


def render(report: Report) -> str:
    return annotations(report.findings, report.touched) + summary(report) + "\n"


def _summary_lines(report: Report) -> Iterator[str]:
    yield f"## horizon-lint\n\n{markdown(summary(report))}\n\n"
    for f in report.findings:
        yield f"- **{f.severity}** `{f.rule}` at {code_span(str(f.span))}: {markdown(f.message)}\n"
    yield from (f"\nAssumed: {markdown(assumption)}\n" for assumption in report.assumptions)


def step_summary(report: Report) -> str:
    lines, size = [], 0
    for line in _summary_lines(report):
        if (size := size + len(line.encode())) > MAX_SUMMARY_BYTES:
            lines.append("- The rest do not fit here.\n")
            break
        lines.append(line)
    return "".join(lines)
