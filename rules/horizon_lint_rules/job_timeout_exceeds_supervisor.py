"""Horizon kills a worker sooner than its job expects."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, at, labels, subject
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Number, Worker
from horizon_lint_rules.timeout_exceeds_retry_after import outlasted_taker


def check(environment: Environment) -> Iterator[Finding]:
    longest: dict[str, Number] = {}
    for worker in environment.workers:
        if worker.source == "horizon":
            limit = float("inf") if worker.timeout.unknown else worker.timeout.value or 0
            longest[worker.environment] = max(longest.get(worker.environment, 0), limit)
    reported = {
        route.cls for other in environment.application.environments for route in other.routes if outlasted_taker(route)
    }
    for route in environment.routes:
        timeout = route.timeout.value
        for worker in route.takers if timeout is not None and route.cls not in reported else ():
            allowed, needed = worker.timeout.value, timeout or float("inf")
            if worker.source != "horizon" or not allowed or needed <= allowed:
                continue
            if _can_shrink(worker):
                when = f'scaling "{worker.name}" down kills it after about {allowed}s'
            elif needed > longest[worker.environment]:
                when = f"a deploy waits only {longest[worker.environment]}s for it"
            else:
                continue
            yield Finding(
                "warning",
                f"{route.title} may run {f'for {timeout}s' if timeout else 'without limit'}, but {when} in {WHERE}",
                f'raise the timeout of "{worker.name}" to the longest of its jobs and keep retry_after above '
                "that, or move long jobs to a supervisor of their own",
                at(route.timeout, f"timeout is {timeout or 'unlimited'}", route.site),
                subject(route.cls, supervisor=worker.name, timeout=timeout),
                labels(at(worker.timeout, f'"{worker.name}" allows {allowed}s', worker.span)),
                cause=worker.name,
            )


def _can_shrink(worker: Worker) -> bool:
    least, most, _ = worker.scaling or (None, None, None)
    if worker.balance.value in (None, "simple") or least is None or most is None:
        return False
    pools = len(worker.queues) if worker.pool_for_each_queue else 1
    return max(most, pools) - (pools - 1) * least > least
