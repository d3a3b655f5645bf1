"""The map for people: each queue with its workers and the work that reaches it."""

from collections.abc import Iterator

from horizon_lint.engine.findings import listed
from horizon_lint.laravel.facts import Number, Traced, Worker
from horizon_lint.report.escaping import printable
from horizon_lint.report.routemap import Queue, RouteMap, Row, by_queue
from horizon_lint.report.terminal import Terminal, counted


def render(routes: RouteMap, terminal: Terminal, *, explain: bool, only: str | None) -> str:
    """With `explain`, each route gives the lines that decide it."""
    queues = {name: queue for name, queue in by_queue(routes, only).items() if queue.rows or only or not explain}
    lines = [line for name, queue in queues.items() for line in (*_queue(name, queue, terminal, explain), "")]
    lines += [line for assumption in routes.assumptions for line in terminal.wrap(assumption, "assumed: ")]
    unread = sum(bool(queue.unread_in) for queue in queues.values())
    unknown = sum(bool(row.route.queue.unknown or row.route.connection.unknown) for row in routes.rows)
    total = f"{counted(len(routes.rows), 'route')} to {counted(len(queues), 'queue')}; {counted(unread, 'queue')} unread; {counted(unknown, 'route')} unresolved."
    return "\n".join([*lines, terminal.paint(total if queues else "No queued work matches.", bold=True)]) + "\n"


def _seconds(value: Traced[Number], unset: str) -> str:
    return (
        "unknown"
        if value.unknown
        else unset
        if value.value is None
        else f"{value.value}s"
        if value.value
        else "unlimited"
    )


def _worker(worker: Worker) -> str:
    limit = "0s" if worker.retry_after.value == 0 else _seconds(worker.retry_after, "none")
    return f"{worker.name} ({worker.source}): timeout {_seconds(worker.timeout, 'none')}, retry_after {limit}"


def _queue(name: str, queue: Queue, terminal: Terminal, explain: bool) -> Iterator[str]:
    warning = f"  NOTHING READS THIS in {listed(queue.unread_in)}" if queue.unread_in else ""
    yield terminal.paint(printable(name), bold=True) + terminal.paint(printable(warning), fg="red", bold=True)
    described: dict[str, list[str]] = {}
    for worker in queue.workers:
        described.setdefault(_worker(worker), []).append(worker.environment)
    for text, environments in described.items():
        yield from (
            terminal.paint(line, fg="green")
            for line in terminal.wrap(f"{text}, in {listed(environments)}", "  read by ", "    ")
        )
    groups: dict[object, list[Row]] = {}
    for row in queue.rows:
        groups.setdefault(
            id(row) if explain else (row.route.cls, row.route.kind, row.route.timeout.value, row.route.queue.unknown),
            [],
        ).append(row)
    width = min(max((len(row.route.title) for row in queue.rows), default=0), 0 if (terminal.width or 100) < 80 else 44)
    for rows in sorted(groups.values(), key=lambda rows: rows[0].route.title):
        route = rows[0].route
        notes = [
            route.kind,
            *[f"timeout {_seconds(route.timeout, '')}"] * (not route.timeout.unset),
            *["never sent"] * (not route.sent),
        ]
        more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
        yield f"  {printable(route.title):<{width}}  {', '.join(notes)}  {terminal.paint(printable(f'{route.site}{more}'), dim=True)}"
        if explain:
            yield from _reasons(rows[0], terminal)
        elif reason := route.queue.unknown or route.connection.unknown:
            yield from terminal.wrap(reason, "    unknown: ", "      ")
    if not queue.rows:
        yield terminal.paint("  nothing is seen to be sent here", dim=True)


def _reasons(row: Row, terminal: Terminal) -> Iterator[str]:
    route = row.route
    for name, value in (("queue", route.queue), ("connection", route.connection), ("timeout", route.timeout)):
        if value.unset:
            continue
        why = value.unknown or value.provenance
        yield from terminal.wrap(
            f"{name} {'unknown' if value.unknown else value.value}{f': {why}' if why else ''}", "    ", "      "
        )
        if span := value.span or next((source.span for source in value.sources if source.span), None):
            yield terminal.paint(printable(f"      {span}: {span.file.line(span.line).text.strip()[:120]}"), dim=True)
