"""Findings for people, with the source at both ends of each fault."""

from collections import Counter
from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, fold, listed, listed_environments
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import printable
from horizon_lint.report.excerpt import excerpt
from horizon_lint.report.terminal import COLOURS, Terminal, counted

MAX_LABELS = 5
MAX_FOLDED = 8
MAX_GAPS = 5


def render(report: Report, terminal: Terminal) -> str:
    lines = [line for group in fold(report.findings) for line in (*_block(group, terminal), "")]
    return "\n".join([*lines, *closing(report, terminal)]) + "\n"


def concise(report: Report, terminal: Terminal) -> str:
    lines = []
    for finding in report.findings:
        place = printable(f"{finding.span}:{finding.span.column}")
        heading = terminal.paint(_heading(finding), fg=COLOURS[finding.severity])
        lines.append(f"{place}: {heading}: {printable(finding.message)}")
    return "\n".join([*lines, terminal.paint(summary(report), bold=True)]) + "\n"


def _heading(finding: Finding) -> str:
    return f"{finding.severity}[{finding.rule}]"


def _block(group: list[Finding], terminal: Terminal) -> Iterator[str]:
    finding, *others = group
    heading, colour = _heading(finding), COLOURS[finding.severity]
    first, *rest = terminal.wrap(f"{heading}: {finding.message}")
    yield terminal.paint(heading, fg=colour, bold=True) + terminal.paint(first.removeprefix(heading), bold=True)
    yield from (terminal.paint(line, bold=True) for line in rest)
    labels = _worth_showing(finding)
    margin = " " * max(3, *(len(str(label.span.line)) for label in labels))
    yield from excerpt(labels, len(margin), colour, terminal)
    if others:
        yield from _same_cause(others, margin, terminal)
    prefix = f"{margin}= help:"
    first, *rest = terminal.wrap(finding.help, prefix + " ", margin + "  ")
    yield terminal.paint(prefix, fg="blue") + first.removeprefix(prefix)
    yield from rest


def _worth_showing(finding: Finding) -> list[Label]:
    """Each environment's block may repeat what another's says, and once is enough."""
    labels: dict[object, Label] = {}
    for label in finding.related:
        if label.text:
            labels.setdefault(label.span if label.own else label.text, label)
    return [finding.primary, *labels.values()][:MAX_LABELS]


def _same_cause(others: list[Finding], margin: str, terminal: Terminal) -> Iterator[str]:
    yield terminal.paint(f"{margin}= ", fg="blue") + f"and {len(others):,} more with the same cause:"
    margin += "  "
    shown = others if len(others) <= MAX_FOLDED else others[: MAX_FOLDED - 1]
    rows = [(finding.title, str(finding.span)) for finding in shown]
    for title, place in terminal.columns(rows, margin):
        yield title + terminal.paint(place, dim=True)
    if len(shown) < len(others):
        yield from terminal.wrap(f"and {len(others) - len(shown):,} that --format concise lists", margin, margin)


def closing(report: Report, terminal: Terminal) -> Iterator[str]:
    for assumption in report.assumptions:
        yield from terminal.wrap(assumption, "assumed: ")
    gaps = [f"{gap.what}: {gap.reason} ({gap.span})" for gap in report.gaps[:MAX_GAPS]]
    if len(report.gaps) > MAX_GAPS:
        gaps.append(f"{len(report.gaps) - MAX_GAPS:,} more, which --format json lists")
    for gap in gaps:
        yield from terminal.paragraph(gap, "not checked: ", dim=True)
    yield from terminal.paragraph(summary(report), rest="", bold=True)


def summary(report: Report) -> str:
    return printable(f"{_what_was_found(report)}. {_what_was_checked(report)}.")


def _what_was_found(report: Report) -> str:
    shown = Counter[str](finding.severity for finding in report.findings)
    hidden = Counter[str](finding.severity for finding in report.hidden)
    found = listed(counted(shown[severity], severity) for severity in COLOURS if shown[severity])
    parts = [found or ("No new findings" if report.accepted else "No findings")]
    for severity in COLOURS:
        if hidden[severity]:
            parts.append(f"{counted(hidden[severity], severity)} hidden (--min-severity {severity})")
    if report.accepted:
        parts.append(f"{report.accepted:,} already known")
    return "; ".join(parts)


def _what_was_checked(report: Report) -> str:
    environments = [environment for application in report.applications for environment in application.environments]
    routes = {(r.cls, r.site, r.kind, r.queue.value, r.connection.value) for e in environments for r in e.routes}
    workers = {(e.application, worker.name) for e in environments for worker in e.workers}
    where = listed_environments(name for environment in environments for name in environment.names)
    if len(report.applications) > 1:
        where += f", across {len(report.applications)} applications"
    gaps = f"{counted(len(report.gaps), 'thing')} could not be checked" if report.gaps else "nothing is unresolved"
    return f"Checked {counted(len(routes), 'route')} and {counted(len(workers), 'worker')} in {where}; {gaps}"
