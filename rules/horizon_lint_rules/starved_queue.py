"""Horizon's balancing leaves a queue with no process."""

import math
from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, subject
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Worker


def check(environment: Environment) -> Iterator[Finding]:
    for worker in environment.workers:
        if _starves(
            worker,
            halves_at_start=environment.application.project.composer.versions.get("laravel/horizon", ()) >= (5, 30),
        ):
            yield Finding(
                "error",
                f'the first queues of "{worker.name}" take all of its processes in {WHERE}, '
                f'so "{worker.queue_names[-1]}" may get none',
                "raise maxProcesses to at least minProcesses for each queue, or set balanceMaxShift to 1",
                Label(worker.span, f"{len(worker.queues)} queues share these processes"),
                subject(supervisor=worker.name),
            )


def _starves(worker: Worker, *, halves_at_start: bool) -> bool:
    """Pools that start empty and grow by several at a time can use everything up before the last one's turn."""
    least, most, shift = worker.scaling or (None, None, None)
    pools = len(set(worker.queue_names))
    if (
        not (least and most and shift and worker.pool_for_each_queue)
        or pools < 2
        or any(q.unknown for q in worker.queues)
    ):
        return False
    start = (least + most) // 2 if halves_at_start else most
    total = max(most, pools)
    wanted = least if worker.balance.value == "auto" else math.ceil(total / pools)
    step = min(shift, max(least, total - (pools - 1) * least), wanted)
    return start < pools and step * (pools - 1) >= total
