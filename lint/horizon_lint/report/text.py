"""Findings for people, with the source at both ends of each fault."""

from collections import Counter
from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, fold, listed
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import printable
from horizon_lint.report.terminal import COLOURS, Terminal, cells, counted

MAX_EXCERPT = 140
MAX_LABELS = 5
MAX_FOLDED = 12
MAX_GAPS = 5


def render(report: Report, terminal: Terminal) -> str:
    lines = [line for group in fold(report.findings) for line in (*_block(group, terminal), "")]
    return "\n".join([*lines, *closing(report, terminal)]) + "\n"


def concise(report: Report, terminal: Terminal) -> str:
    lines = [
        f"{printable(f'{f.span}:{f.span.column}')}: {terminal.paint(f'{f.severity}[{f.rule}]', fg=COLOURS[f.severity])}: {printable(f.message)}"
        for f in report.findings
    ]
    return "\n".join([*lines, terminal.paint(summary(report), bold=True)]) + "\n"


def _block(group: list[Finding], terminal: Terminal) -> Iterator[str]:
    finding, others = group[0], group[1:]
    heading = f"{finding.severity}[{finding.rule}]"
    first, *rest = terminal.wrap(finding.message, heading + ": ")
    colour = COLOURS[finding.severity]
    yield terminal.paint(heading, fg=colour, bold=True) + terminal.paint(first[len(heading) :], bold=True)
    yield from (terminal.paint(line, bold=True) for line in rest)
    labels = [finding.primary, *(label for label in finding.related if label.text)][:MAX_LABELS]
    gutter = max(3, *(len(str(label.span.line)) for label in labels))
    previous = None
    for label in labels:
        place = label.span.path, label.span.line
        yield from _excerpt(
            label, gutter, colour if label is finding.primary else None, terminal, repeats=place == previous
        )
        previous = place
    margin = " " * gutter
    if others:
        yield terminal.paint(f"{margin}= ", fg="blue") + f"and {len(others):,} more with the same cause:"
        for other in others[:MAX_FOLDED]:
            name = str(other.subject.get("class") or other.subject.get("queue") or "").rpartition("\\")[2]
            yield printable(f"{margin}    {name}  {other.span}" if name else f"{margin}    {other.span}")
        if len(others) > MAX_FOLDED:
            yield f"{margin}    ... (--format concise lists them all)"
    first, *rest = terminal.wrap(finding.help, f"{margin}= help: ", f"{margin}  ")
    yield terminal.paint(first[: gutter + 7], fg="blue") + first[gutter + 7 :]
    yield from rest


def _excerpt(label: Label, gutter: int, colour: str | None, terminal: Terminal, *, repeats: bool) -> Iterator[str]:
    span = label.span.first_line()
    line = span.file.line(span.line)
    pieces = (
        span._replace(start=max(line.start, span.start - 2000), end=span.start),
        span._replace(end=min(span.end, span.start + 2000)),
        span._replace(start=span.end, end=min(line.end, span.end + 2000)),
    )
    before, marked, after = (printable(piece.text.replace("\t", "    ")) for piece in pieces)
    room = max(min(terminal.width or MAX_EXCERPT, MAX_EXCERPT) - gutter - 2, 20)
    if len(before + marked + after) > room:
        before = before.lstrip()
        if len(before + marked) > room and len(before) > room // 3:
            before = "..." + before[3 - room // 3 :]
    code = before + marked + after
    code = code if len(code) <= room else code[: room - 3] + "..."
    bar = terminal.paint(" " * gutter + "|", fg="blue")
    if not repeats or len(before + marked + after) > room:
        arrow = " " * (gutter - 1) + ("-->" if colour else ":::")
        yield f"{terminal.paint(arrow, fg='blue')} {printable(f'{span}:{span.column}')}"
        if not code.strip():
            return
        yield bar
        yield f"{terminal.paint(f'{span.line:<{gutter}}|', fg='blue')} {printable(code)}"
    indent = " " * cells(before)
    underline = ("^" if colour else "-") * max(1, cells(marked[: max(room - len(before), 1)]))
    if terminal.width and len(indent + underline + label.text) >= room:
        notes = [indent + underline, *Terminal(width=room).wrap(label.text, "  ")]
    else:
        notes = [f"{indent}{underline} {printable(label.text)}".rstrip()]
    yield from (
        f"{bar} {terminal.paint(note, fg=colour or 'blue', bold=bool(colour))}" for note in notes if note.strip()
    )


def closing(report: Report, terminal: Terminal) -> Iterator[str]:
    for assumption in report.assumptions:
        yield from terminal.wrap(assumption, "assumed: ")
    for gap in report.gaps[:MAX_GAPS]:
        yield from (
            terminal.paint(line, dim=True)
            for line in terminal.wrap(f"{gap.what}: {gap.reason} ({gap.span})", "not checked: ")
        )
    if len(report.gaps) > MAX_GAPS:
        yield terminal.paint(f"not checked: {len(report.gaps) - MAX_GAPS:,} more, which --format json lists", dim=True)
    yield from (terminal.paint(line, bold=True) for line in terminal.wrap(summary(report), rest=""))


def summary(report: Report) -> str:
    environments = [environment for application in report.applications for environment in application.environments]
    routes = {(r.cls, r.site, r.kind, r.queue.value, r.connection.value) for e in environments for r in e.routes}
    workers = {
        (id(environment.application), worker.name) for environment in environments for worker in environment.workers
    }
    shown, hidden = (
        Counter[str](finding.severity for finding in findings) for findings in (report.findings, report.hidden)
    )
    counts = [counted(shown[severity], severity) for severity in COLOURS if shown[severity]]
    asides = [
        f"{counted(hidden[severity], severity)} hidden (--min-severity {severity})"
        for severity in COLOURS
        if hidden[severity]
    ]
    asides += [f"{report.accepted:,} already known"] * bool(report.accepted)
    where = listed(name for environment in environments for name in environment.names)
    return printable(
        f"{listed(counts) or 'No findings'}{''.join('; ' + aside for aside in asides)}. "
        f"Checked {counted(len(routes), 'route')} and {counted(len(workers), 'worker')} in {where}; "
        f"{counted(len(report.gaps), 'thing') if report.gaps else 'nothing'} could not be checked.".replace(
            "nothing could not be checked", "nothing is unresolved"
        )
    )
