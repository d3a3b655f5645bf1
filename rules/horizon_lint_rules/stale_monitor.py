"""A monitor watches a queue that does not exist, and so never fires."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.errors import suggestion
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    """One file's thresholds serve every environment, so a key is stale only if no environment has a use for it."""
    if not environment.monitors:
        return
    everywhere = environment.application.environments
    workers = [worker for other in everywhere for worker in other.configured_workers]
    routes = [route for other in everywhere for route in (*other.routes, *other.dormant_routes)]
    if any(other.workers_unknown for other in everywhere) or any(
        v.unknown for w in workers for v in (w.connection, w.balance, *w.queues)
    ):
        return
    pools = {
        f"{worker.connection.value}:{pool}"
        for worker in workers
        if worker.source == "horizon"
        for pool in (worker.queue_names if worker.pool_for_each_queue else [",".join(worker.queue_names)])
    }
    for monitor in environment.monitors:
        key = f"{monitor.connection}:{monitor.queue}"
        if monitor.tool == "waits":
            if key in pools or monitor.is_harmless:
                continue
            message = f'no pool of workers is called "{key}", so this wait threshold is never used'
            help = (
                "a balancing supervisor has a key for each queue, "
                f"and any other has one for its whole list{suggestion(key, sorted(pools))}"
            )
        else:
            names = {name for worker in workers for name in worker.queue_names}
            is_missing = (
                monitor.connection
                and monitor.connection not in environment.connections.by_name
                and environment.connections.complete
            )
            if not is_missing and (
                monitor.queue in names or any(route.queue.could_be(monitor.queue) for route in routes)
            ):
                continue
            message = (
                f'queue:monitor watches "{key if monitor.connection else monitor.queue}", which nothing uses, '
                "so it never alerts"
            )
            help = f"correct the name or remove it{suggestion(monitor.queue, sorted(names - {monitor.queue}))}"
        yield Finding(
            "warning",
            message,
            help,
            Label(monitor.span, "this matches nothing"),
            subject(connection=monitor.connection, queue=monitor.queue),
        )
