"""A probe's report, for people and for alerting."""

from collections.abc import Iterator
from dataclasses import asdict

from horizon_lint.engine.findings import listed
from horizon_lint.probe.results import Report, Row
from horizon_lint.report.escaping import printable, to_json
from horizon_lint.report.terminal import COLOURS, Terminal, cells, counted

_HEADINGS = ["queue", "status", "ready", "delayed", "reserved", "wait", "processes", "classes"]
_STATUS_COLOURS = {"ok": "green", "unread": "red", "paused": "red", "behind": "red", "unknown": "yellow"}


def as_json(report: Report) -> str:
    records = {
        name: [record._asdict() for record in getattr(report, name)] for name in ("problems", "masters", "supervisors")
    }
    return to_json({"healthy": not report.problems} | asdict(report) | records)


def as_text(report: Report, terminal: Terminal) -> str:
    lines = [*_table(report, terminal), ""] if report.queues else []
    for note in report.notes:
        lines += terminal.paragraph(note, "note: ", fg=COLOURS["note"])
    for problem in report.problems:
        lines += terminal.paragraph(problem.message, f"error[{problem.check}]: ", fg=COLOURS["error"])
    facts = [counted(sum(row.status != "not-probed" for row in report.queues), "queue") + " probed"]
    if report.failed_last_hour is not None:
        facts.append(counted(len(report.supervisors), "live supervisor"))
        facts.append(f"{counted(report.failed_last_hour, 'failure')} in the last hour")
    verdict = counted(len(report.problems), "problem") if report.problems else "Healthy"
    closing = f"{verdict} in {listed(report.environments)}: {', '.join(facts)}."
    return "\n".join([*lines, *terminal.paragraph(closing, bold=True)]) + "\n"


def _table(report: Report, terminal: Terminal) -> Iterator[str]:
    table = [_HEADINGS, *map(_cells, report.queues)]
    widths = [max(map(cells, column)) for column in zip(*table, strict=True)][:-1]
    for *texts, classes in table:
        padding = [" " * (width - cells(text)) for text, width in zip(texts, widths, strict=True)]
        name, status, *numbers = texts
        line = "  ".join(
            [
                name + padding[0],
                terminal.paint(status, fg=_STATUS_COLOURS.get(status)) + padding[1],
                *(space + number for space, number in zip(padding[2:], numbers, strict=True)),
                _shortened(classes, terminal.width and terminal.width - sum(widths) - 2 * len(widths) - 1),
            ]
        )
        yield line.rstrip()


def _cells(row: Row) -> list[str]:
    counts = ["-" if count is None else f"{count:,}" for count in (row.ready, row.delayed, row.reserved, row.processes)]
    classes = listed(name.rpartition("\\")[2] for name in row.classes)
    name = printable(f"{row.connection}:{row.queue}")
    return [name, row.status, *counts[:3], _duration(row.wait), counts[3], printable(classes)]


def _shortened(text: str, room: int | None) -> str:
    return text if room is None or cells(text) <= room else text[: room - 1] + "…" if room > 1 else ""


def _duration(seconds: int | None) -> str:
    if seconds is None:
        return "-"
    units = ((86400, "d"), (3600, "h"), (60, "m"))
    return next((f"{seconds // size}{unit}" for size, unit in units if seconds >= 2 * size), f"{seconds}s")
