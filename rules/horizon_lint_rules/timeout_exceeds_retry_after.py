"""A job may still be running when its connection hands it out again."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Edit, Finding, Fix, Label, at, labels, listed, subject
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Number, Route, Traced, Worker
from horizon_lint.sources.text import Span

MARGIN = 30
# A longer retry_after delays the retry of every crashed job, so going past this is left to a person.
MAX_AUTOMATIC_RETRY_AFTER = 3600


def outlasts(timeout: Traced[Number], worker: Worker) -> bool:
    limit = worker.retry_after.value
    return timeout.value is not None and limit is not None and (timeout.value == 0 or timeout.value >= limit)


def outlasted_taker(route: Route) -> Worker | None:
    takers = (worker for worker in route.takers if worker.honours_job_timeout and outlasts(route.timeout, worker))
    return min(takers, key=lambda worker: worker.retry_after.value or 0, default=None)


def _faults(environment: Environment) -> Iterator[tuple[Traced[Number], Worker, Route | None]]:
    yield from ((worker.timeout, worker, None) for worker in environment.workers if outlasts(worker.timeout, worker))
    for route in (*environment.routes, *environment.dormant_routes):
        if worker := outlasted_taker(route):
            yield route.timeout, worker, route
        elif route.queue.unknown and route.connection.value and not environment.workers_unknown:
            # Whichever queue it turns out to be, the worker is one of these.
            possible = environment.workers_on(route.connection.value)
            if possible and all(other.honours_job_timeout and outlasts(route.timeout, other) for other in possible):
                yield route.timeout, max(possible, key=lambda other: other.retry_after.value or 0), route


def check(environment: Environment) -> Iterator[Finding]:
    longest: dict[Span | None, Number] = {}
    for timeout, worker, _ in (fault for other in environment.application.environments for fault in _faults(other)):
        place = worker.retry_after.span
        longest[place] = max(longest.get(place, 0), timeout.value or float("inf"))
    for timeout, worker, route in _faults(environment):
        limit, connection = worker.retry_after, worker.connection.value
        name = route.title if route else f'a job under "{worker.name}"'
        duration = f"for {timeout.value}s" if timeout.value else "without limit"
        setting = "queue-timeout" if worker.source == "vapor" else "retry_after"
        lower = f"lower the timeout below {limit.value}"
        place = route.site if route else worker.span
        is_sent = route is None or route.sent
        yield Finding(
            "error" if is_sent else "warning",
            f"{name} may run {duration} in {WHERE}, "
            f'but "{connection}" hands it out again after {limit.value}s, so it can run twice'
            + ("" if is_sent else " if anything sends it"),
            f"raise {setting} above {timeout.value}, or {lower}"
            if timeout.value
            else f"set a timeout below {limit.value}",
            at(timeout, f"timeout is {timeout.value or 'unlimited'}", place),
            subject(
                route and route.cls,
                supervisor=None if route else worker.name,
                connection=connection,
                timeout=timeout.value,
                retry_after=limit.value,
            ),
            labels(
                at(limit, f"{setting} is {limit.value}", worker.connection.span or worker.span),
                Label(
                    worker.span,
                    f'"{worker.name}" {"takes" if route.takers else "may take"} it' if route else "",
                    own=not route,
                ),
            ),
            cause=(connection, limit.value) if route else None,
            fix=_raise_retry_after(limit, longest[limit.span]),
        )


def _raise_retry_after(limit: Traced[Number], longest: Number) -> Fix | None:
    if not (limit.literal and limit.span) or longest >= MAX_AUTOMATIC_RETRY_AFTER:
        return None
    value = min(int(longest) + MARGIN, MAX_AUTOMATIC_RETRY_AFTER)
    variables = [source.variable for source in limit.sources if source.variable]
    caveat = f"; this is a fallback, and a deployed {listed(variables)} would override it" if variables else ""
    return Fix(f"raise retry_after to {value}{caveat}", (Edit(limit.span, str(value)),))
