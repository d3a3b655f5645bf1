"""A Redis queue connection that is in use cannot work."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, at, subject
from horizon_lint.laravel.environment import Environment

CARBON_3_SINCE = (12,)


def check(environment: Environment) -> Iterator[Finding]:
    read = {worker.connection.value for worker in environment.configured_workers}
    used = read | {route.connection.value for route in environment.routes}
    project = environment.application.project
    for name, connection in environment.connections.by_name.items():
        if name not in used or connection.driver != "redis":
            continue
        place = connection.span or project.anchor("config/queue.php")
        if connection.lacks_queue_key:
            yield Finding(
                "error",
                f'the connection "{name}" has no "queue" key, so sending to it and working it both throw',
                "add 'queue' => 'default'",
                Label(place, 'no "queue" key'),
                subject(connection=name, key="queue"),
            )
        if name in read and connection.retry_after_is_text and project.composer.laravel >= CARBON_3_SINCE:
            yield Finding(
                "error",
                f'the retry_after of "{name}" is a string in {WHERE}, so taking a job throws and jobs pile up',
                "cast it with (int)",
                at(connection.retry_after, "a string, not a number", place),
                subject(connection=name, key="retry_after"),
            )
        if name in read and connection.block_for and connection.block_for.value == 0:
            yield Finding(
                "warning",
                f'"{name}" has block_for 0, so an idle worker waits on its first queue for ever and ignores signals',
                "use null, or a few seconds",
                at(connection.block_for, "0 means no limit", place),
                subject(connection=name, key="block_for"),
            )
