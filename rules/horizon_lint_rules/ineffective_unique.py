"""ShouldBeUnique does not do what it seems to."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.laravel.environment import Environment

_SENDERS_WITHOUT_A_LOCK = {
    "bus": "the bus itself",
    "push": "Queue::push or its kin",
    "batch": "a batch",
    "chain": "the start of a chain",
}


def check(environment: Environment) -> Iterator[Finding]:
    for route in environment.routes:
        cls = environment.classes.get(route.cls or "")
        if cls is None or not cls.unique:
            continue
        if sender := _SENDERS_WITHOUT_A_LOCK.get(route.via):
            yield Finding(
                "warning",
                f"{route.title} is ShouldBeUnique, but {sender} sends it without taking the lock, "
                "so duplicates are queued",
                "send it with dispatch(), or use the WithoutOverlapping middleware",
                Label(route.site, "this takes no lock"),
                subject(cls.name),
                cause=route.site,
            )
        elif cls.shares_one_lock:
            yield Finding(
                "note",
                f"{route.title} takes arguments but has no uniqueId, "
                "so it is dropped while one with other arguments waits",
                "add a uniqueId() made from the arguments, unless one lock for all is meant",
                Label(cls.span, "one lock for all arguments"),
                subject(cls.name),
            )
