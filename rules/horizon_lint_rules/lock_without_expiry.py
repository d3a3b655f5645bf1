"""A lock outlives the job that took it."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for name, cls in environment.classes.items():
        for middleware in cls.middleware:
            if middleware.locks_for_ever:
                yield Finding(
                    "warning",
                    f"the overlap lock of {cls.title} never expires, "
                    "so after one timeout or crash no job with that key runs again",
                    "add ->expireAfter() with a little more than the job's timeout",
                    Label(middleware.span, "no expiry"),
                    subject(name, key="WithoutOverlapping"),
                    cause="WithoutOverlapping",
                )
        if cls.unique and not cls.unique_expires:
            yield Finding(
                "note",
                f"the unique lock of {cls.title} never expires, so if the job is lost no other is ever queued",
                "set $uniqueFor",
                Label(cls.span, "ShouldBeUnique without uniqueFor"),
                subject(name, key="uniqueFor"),
                cause="uniqueFor",
            )
