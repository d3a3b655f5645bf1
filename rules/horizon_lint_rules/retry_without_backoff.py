"""A job's tries are spent back to back."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, at, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for route in environment.routes:
        cls = environment.classes.get(route.cls or "")
        if (
            cls
            and (cls.tries.value or 0) > 1
            and not (cls.has_backoff or cls.retries_until or cls.fails_at_first_exception)
            and any(w.has_backoff is False for w in route.takers)
        ):
            yield Finding(
                "note",
                f"{route.title} has {cls.tries.value} tries and no backoff, so a brief outage uses them all at once",
                "set $backoff on the class, or backoff on its supervisor",
                at(cls.tries, "no wait between these", cls.span),
                subject(cls.name),
                cause="backoff",
            )
