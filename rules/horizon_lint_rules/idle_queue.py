"""A worker reads a queue that nothing is sent to."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, at, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    # Work that some environment sends, or would with another setting, is reason enough to read its queue.
    routes = [
        route for other in environment.application.environments for route in (*other.routes, *other.dormant_routes)
    ]
    reached = {route.queue.value for route in routes}
    unresolved = {route.queue._replace(span=None) for route in routes if route.queue.unknown}
    for worker in environment.workers:
        connection = environment.connections.get(worker.connection)
        for written, queue in zip(worker.queues, environment.reads(worker), strict=True):
            name = queue.value
            if (
                name is None
                or connection is None
                or name in reached
                or name == connection.queue.value
                or (worker.source == "declared" and "*" in name)
            ):
                continue
            if not any(route.could_be(name) for route in unresolved):
                yield Finding(
                    "note",
                    f'"{worker.name}" reads the queue "{name}", but nothing is sent there',
                    "remove it from the list, unless a package or another application sends to it",
                    at(written, "no route reaches this", worker.span),
                    subject(connection=connection.name, queue=name, supervisor=worker.name),
                    cause=worker.name,
                )
