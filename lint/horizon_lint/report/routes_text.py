"""The map for people: each queue with its workers and the work that reaches it."""

from collections.abc import Iterator

from horizon_lint.engine.findings import listed_environments
from horizon_lint.laravel.facts import Number, Route, Traced, Worker
from horizon_lint.report.routemap import Queue, RouteMap, Row, by_queue
from horizon_lint.report.terminal import Terminal, counted

MAX_QUOTED = 120


def render(routes: RouteMap, terminal: Terminal, *, explain: bool, only: str | None) -> str:
    """With `explain`, each route gives the lines that decide it."""
    queues = by_queue(routes, only)
    lines = []
    for name, queue in queues.items():
        work = _explained(queue, terminal) if explain else _listed(queue, terminal)
        lines += [*_heading(name, queue, terminal), *work, ""]
    for assumption in routes.assumptions:
        lines += terminal.wrap(assumption, "assumed: ")
    total = _total(routes, queues) if queues else f"No queued work {'matches' if explain else 'is found'}."
    return "\n".join([*lines, *terminal.paragraph(total, rest="", bold=True)]) + "\n"


def _total(routes: RouteMap, queues: dict[str, Queue]) -> str:
    parts = [f"{counted(len(routes.rows), 'route')} and {counted(len(queues), 'queue')}"]
    if unread := sum(bool(queue.unread_in) for queue in queues.values()):
        parts.append(f"{counted(unread, 'queue')} unread")
    if unknown := sum(bool(_why_unknown(row.route)) for row in routes.rows):
        parts.append(f"{counted(unknown, 'route')} unresolved")
    return "; ".join(parts) + "."


def _why_unknown(route: Route) -> str | None:
    return route.queue.unknown or route.connection.unknown


def _seconds(value: Traced[Number], zero: str = "unlimited") -> str:
    if value.value is None:
        return "unknown" if value.unknown else "none"
    return f"{value.value}s" if value.value else zero


def _worker(worker: Worker) -> str:
    limits = f"timeout {_seconds(worker.timeout)}, retry_after {_seconds(worker.retry_after, '0s')}"
    return f'"{worker.name}" ({worker.source}): {limits}'


def _heading(name: str, queue: Queue, terminal: Terminal) -> Iterator[str]:
    yield from terminal.paragraph(name, bold=True)
    if queue.unread_in:
        warning = f"NOTHING READS THIS in {listed_environments(queue.unread_in)}"
        yield from terminal.paragraph(warning, "  ", "    ", fg="red", bold=True)
    described: dict[str, list[str]] = {}
    for worker in queue.workers:
        described.setdefault(_worker(worker), []).append(worker.environment)
    for text, names in described.items():
        yield from terminal.paragraph(f"{text}, in {listed_environments(names)}", "  read by ", "    ", fg="green")
    if not queue.rows:
        yield from terminal.paragraph("nothing is seen to be sent here", "    ", "    ", dim=True)
    elif not queue.workers and not queue.unread_in:
        yield from terminal.paragraph("which worker reads this is not known", "  ", fg="yellow")


def _work(route: Route) -> str:
    notes: list[str] = [route.kind]
    if not route.timeout.unset:
        notes.append(f"timeout {_seconds(route.timeout)}")
    if not route.sent:
        notes.append("not seen sent")
    return f"{route.title} ({', '.join(notes)})"


def _listed(queue: Queue, terminal: Terminal) -> Iterator[str]:
    """One line for each class, however many places send it. Those that are unknown for one reason stand together."""
    sites: dict[str | None, dict[tuple[str, str | None], list[str]]] = {}
    for route in sorted((row.route for row in queue.rows), key=lambda route: route.title):
        sites.setdefault(_why_unknown(route), {}).setdefault((_work(route), route.cls), []).append(str(route.site))
    for reason, classes in sites.items():
        if reason:
            yield from terminal.paragraph(reason, "  unknown: ", "    ", fg="yellow")
        rows = [(work, _first_of(places)) for (work, _), places in classes.items()]
        yield from (work + terminal.paint(place, dim=True) for work, place in terminal.columns(rows, "    "))


def _first_of(places: list[str]) -> str:
    first, *others = dict.fromkeys(places)
    return f"{first} and {len(others)} more" if others else first


def _explained(queue: Queue, terminal: Terminal) -> Iterator[str]:
    for row in sorted(queue.rows, key=lambda row: row.route.title):
        text = f"{_work(row.route)} at {row.route.site}, in {listed_environments(row.environments)}"
        yield from terminal.wrap(text, "    ", "      ")
        yield from _reasons(row, terminal)


def _reasons(row: Row, terminal: Terminal) -> Iterator[str]:
    route = row.route
    for name, value in (("queue", route.queue), ("connection", route.connection), ("timeout", route.timeout)):
        if value.unset:
            continue
        stated = f"{name} is {'unknown' if value.unknown else value.value}"
        why = value.unknown or value.provenance
        yield from terminal.wrap(f"{stated}: {why}" if why else stated, "      ", "        ")
        if span := value.span or next((source.span for source in value.sources if source.span), None):
            code = span.file.line(span.line).text.strip()[:MAX_QUOTED]
            yield from terminal.paragraph(f"{span}: {code}", "        ", "          ", dim=True)
