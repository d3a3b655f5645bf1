"""A setting has no effect."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, at, labels, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for setting in environment.ignored_settings:
        yield Finding(
            "warning",
            setting.what,
            setting.cure,
            Label(setting.span.first_line(), "this has no effect"),
            subject(setting.cls, supervisor=setting.supervisor, key=setting.key),
            cause=setting.span,
        )
    for route in environment.routes:
        own = route.discarded_queue
        if own and own.value != route.queue.value:
            sender = "a batch that names no queue" if route.via == "batch" else "Queue::push and its kin"
            yield Finding(
                "warning",
                f'{route.title} asks for the queue "{own.value}", but it is sent by {sender}, '
                f'so it goes to "{route.queue.value}"',
                "call onQueue() on the batch"
                if route.via == "batch"
                else "use dispatch(), or pass the queue as an argument",
                Label(route.site, "this discards the job's own queue"),
                subject(route.cls, key="queue"),
                labels(at(own, "this has no effect here", route.site)._replace(own=True)),
                cause=route.site,
            )
