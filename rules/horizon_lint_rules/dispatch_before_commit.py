"""Work is queued before the transaction that it depends on has committed."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, labels, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for route in environment.routes:
        connection = environment.connections.get(route.connection)
        if route.in_transaction is None or connection is None:
            continue
        # A job stored in the database is part of the transaction, so no worker sees it before the commit.
        waits = connection.after_commit is not False or connection.driver == "database"
        if route.waits_for_commit is None and not waits:
            yield Finding(
                "warning",
                f"{route.title} is queued inside a transaction, so it may run before the commit, or after a rollback",
                f"add ->afterCommit(), or set 'after_commit' => true on the connection \"{connection.name}\"",
                Label(route.site, "queued at once"),
                subject(route.cls),
                labels(Label(route.in_transaction, "this has not committed yet")),
                cause=connection.name,
            )
