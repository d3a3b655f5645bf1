"""GitHub Actions annotations, and the step summary."""

from collections.abc import Iterator, Sequence

from horizon_lint.engine.findings import RANK, Finding, fold, listed
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import code_span, markdown, printable
from horizon_lint.report.text import summary

MAX_MESSAGE = 4000
MAX_SUMMARY_BYTES = 1_000_000
_LEVELS = {"error": "error", "warning": "warning", "note": "notice"}


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def names_of(findings: Sequence[Finding], most: int) -> str:
    return listed(
        (str(f.subject.get("class") or f.subject.get("queue") or f.span).rpartition("\\")[2] for f in findings), most
    )


def annotations(findings: Sequence[Finding]) -> str:
    """GitHub shows ten of each level, so errors come first and findings with one cause share an annotation."""
    lines = []
    for finding, *others in fold(sorted(findings, key=lambda finding: -RANK[finding.severity])):
        span = finding.span.first_line()
        place = f"file={_property(span.path)},line={span.line},endLine={span.line},col={span.column},endColumn={span.end_column}"
        text = [finding.message, *(f"{label.span}: {label.text}" for label in finding.related if label.text)]
        text += [f"also: {names_of(others, 12)}"] * bool(others) + [f"help: {finding.help}"]
        message = "%0A".join(_data(line[: MAX_MESSAGE // len(text)]) for line in text)
        lines.append(f"::{_LEVELS[finding.severity]} {place},title={_property(finding.rule)}::{message}\n")
    return "".join(lines)


def render(report: Report) -> str:
    return annotations(report.findings) + summary(report) + "\n"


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
