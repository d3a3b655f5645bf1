"""The routes and workers of every environment, merged into one map."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from horizon_lint.laravel.application import Application
from horizon_lint.laravel.facts import Number, Route, Traced, Worker, matches
from horizon_lint.report.escaping import to_json


class Row(NamedTuple):
    """A route that is the same in these environments. `unread_in` are those where nothing reads its queue."""

    application: str
    route: Route
    environments: list[str]
    takers: list[Worker]
    unread_in: list[str]

    def add(self, route: Route, environments: Iterable[str]) -> None:
        if fresh := [name for name in environments if name not in self.environments]:
            self.environments.extend(fresh)
            self.takers.extend(route.takers)
            if not route.takers and not route.maybe_taken:
                self.unread_in.extend(fresh)


class RouteMap(NamedTuple):
    rows: list[Row]
    workers: list[tuple[str, Worker]]
    assumptions: list[str]
    only_class: str | None = None


def build(applications: Sequence[Application], cls: str | None = None, queue: str | None = None) -> RouteMap:
    rows: dict[object, Row] = {}
    workers = []
    assumptions: list[str] = []
    for application in applications:
        name = application.project.root.rstrip("/") or "."
        for environment in application.environments:
            workers += [(name, worker) for worker in environment.workers]
            assumptions += environment.assumptions
            for route in environment.routes:
                if (cls is None or _is_called(route, cls)) and (queue is None or route.queue.value == queue):
                    values = [(value.value, value.unknown) for value in (route.connection, route.queue, route.timeout)]
                    key = name, route.cls, route.kind, route.site, *values
                    rows.setdefault(key, Row(name, route, [], [], [])).add(route, environment.names)
    if cls is not None or queue is not None:
        taking = {id(worker) for row in rows.values() for worker in row.takers}
        workers = [pair for pair in workers if id(pair[1]) in taking or (cls is None and queue in pair[1].queue_names)]
    return RouteMap(list(rows.values()), workers, list(dict.fromkeys(assumptions)), cls)


def _is_called(route: Route, wanted: str) -> bool:
    pattern, name = wanted.replace("/", "\\").lstrip("\\").lower(), (route.cls or "").lower()
    return matches(pattern, name) or matches("*\\" + pattern, name)


def _unknown(values: Iterable[tuple[str, Traced[str] | Traced[Number]]]) -> dict[str, str]:
    return {name: value.unknown for name, value in values if value.unknown}


def _route(row: Row) -> dict[str, Any]:
    route = row.route
    values: dict[str, Traced[Any]] = {"connection": route.connection, "queue": route.queue, "timeout": route.timeout}
    return {
        "class": route.cls,
        "kind": route.kind,
        **{name: value.value for name, value in values.items()},
        "path": route.site.path,
        "line": route.site.line,
        "environments": row.environments,
        "workers": list(dict.fromkeys(worker.name for worker in row.takers)),
        "sent": route.sent,
        "application": row.application,
        "unknown": _unknown(values.items()) | ({} if route.cls else {"class": "it is made out of sight"}),
    }


def _worker(application: str, worker: Worker) -> dict[str, Any]:
    values: dict[str, Traced[Any]] = {
        "connection": worker.connection,
        "timeout": worker.timeout,
        "retry_after": worker.retry_after,
        "balance": worker.balance,
    }
    return {
        "name": worker.name,
        "source": worker.source,
        "environment": worker.environment,
        "queues": [queue.value for queue in worker.queues] if worker.queue_names or not worker.queues else None,
        **{name: value.value for name, value in values.items()},
        "path": worker.span.path,
        "line": worker.span.line,
        "application": application,
        "unknown": _unknown([*values.items(), *(("queues", queue) for queue in worker.queues)]),
    }


def as_json(routes: RouteMap) -> str:
    return to_json(
        {
            "routes": [_route(row) for row in routes.rows],
            "workers": [_worker(*pair) for pair in routes.workers],
            "assumptions": routes.assumptions,
        }
    )


class Queue(NamedTuple):
    rows: list[Row]
    workers: list[Worker]
    application: str = "."

    @property
    def unread_in(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.unread_in))


def by_queue(routes: RouteMap, only: str | None = None) -> dict[str, Queue]:
    """By `connection:queue`, with `?` for what is not known. Unread queues come first and unknown ones last."""
    queues: dict[str, Queue] = {}
    several = len({row.application for row in routes.rows} | {name for name, _ in routes.workers}) > 1

    def entry(application: str, connection: Traced[str], queue: Traced[str]) -> Queue:
        title = f"{connection.value or '?'}:{queue.value or '?'}" + (f" ({application})" if several else "")
        return queues.setdefault(title, Queue([], [], application))

    reached = set()
    for row in routes.rows:
        found = entry(row.application, row.route.connection, row.route.queue)
        found.rows.append(row)
        # Two connections may share one queue, so a worker can stand under two names.
        listed = {id(worker) for worker in found.workers}
        found.workers.extend(worker for worker in row.takers if id(worker) not in listed)
        reached |= {(id(worker), row.route.queue.value) for worker in row.takers}
    for application, worker in routes.workers if routes.only_class is None else ():
        for queue in worker.queues:
            if (id(worker), queue.value) not in reached and only in (None, queue.value):
                entry(application, worker.connection, queue).workers.append(worker)
    return dict(sorted(queues.items(), key=lambda item: (not item[1].unread_in, "?" in item[0], item[0])))
