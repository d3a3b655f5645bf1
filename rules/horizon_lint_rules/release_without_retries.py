"""Middleware releases a job that has no attempt left."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, at, labels, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for route in environment.routes:
        cls = environment.classes.get(route.cls or "")
        releasing = next((middleware for middleware in cls.middleware if middleware.releases), None) if cls else None
        if not cls or not releasing or cls.retries_until:
            continue
        allowances = (
            [(worker.tries, worker.span) for worker in route.takers] if cls.tries.unset else [(cls.tries, cls.span)]
        )
        for tries, place in allowances:
            if tries.value == 1:
                yield Finding(
                    "warning",
                    f"{route.title} has one try, so when {releasing.name} releases it, it fails without having run",
                    "give it more $tries or a retryUntil(), or call dontRelease() to drop it quietly",
                    Label(releasing.span, "a release uses up an attempt"),
                    subject(cls.name),
                    labels(at(tries, "one try", place)),
                    cause=tries.span,
                )
