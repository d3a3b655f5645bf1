"""A worker or a class names a queue connection that does not exist."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, at, labels, subject
from horizon_lint.errors import suggestion
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    connections = environment.connections

    def help(name: str | None) -> str:
        return f'add "{name}" to the connections in config/queue.php{suggestion(str(name), connections.by_name)}'

    for worker in environment.configured_workers:
        if worker.source != "vapor" and connections.is_missing(worker.connection):
            name = worker.connection.value
            yield Finding(
                "error",
                f'the queue connection "{name}" does not exist, so "{worker.name}" does no work in {WHERE}',
                help(name),
                at(worker.connection, "no such connection", worker.span),
                subject(supervisor=worker.name, connection=name),
                labels(Label(worker.span, own=True)),
                cause=name,
            )
    for route in environment.routes:
        if connections.is_missing(route.connection):
            name = route.connection.value
            yield Finding(
                "error" if route.sent else "warning",
                f'the queue connection "{name}" does not exist, so sending {route.title} throws in {WHERE}',
                help(name),
                at(route.connection, "no such connection", route.site),
                subject(route.cls, connection=name),
                labels(Label(route.site, "sent from here", own=True)),
                cause=name,
            )
