"""Work that should be quick waits behind work that is slow."""

from collections.abc import Hashable, Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, at, labels, subject
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Route, matches

SLOW_SECONDS = 300


def check(environment: Environment) -> Iterator[Finding]:
    pools: dict[Hashable, list[Route]] = {}
    for route in environment.routes:
        for worker in route.takers:
            pools.setdefault(worker.pool_of(route.queue.value), []).append(route)
    declared = list(_declared(environment, pools))
    yield from declared
    covered = {finding.subject["class"] for finding in declared}
    slowest = {pool: next(filter(_is_slow, routes), None) for pool, routes in pools.items()}
    for route in environment.routes:
        if (
            route.kind in ("broadcast", "notification")
            and route.sent
            and route.cls not in covered
            and not route.maybe_taken
        ):
            blockers = [slowest[worker.pool_of(route.queue.value)] for worker in route.takers]
            if blockers and all(blocker and blocker.cls != route.cls for blocker in blockers) and (slow := blockers[0]):
                duration = f"for {slow.timeout.value}s" if slow.timeout.value else "without limit"
                yield Finding(
                    "note",
                    f"{route.title} may wait behind {slow.title}, which can run {duration}",
                    "give one of them a queue and workers of its own",
                    at(route.queue, f'sent to "{route.queue.value}"', route.site),
                    subject(route.cls),
                    labels(at(slow.timeout, "this shares its workers", slow.site)),
                    cause=slow.cls,
                )


def _is_slow(route: Route) -> bool:
    return route.sent and route.timeout.value is not None and not 0 < route.timeout.value < SLOW_SECONDS


def _declared(environment: Environment, pools: dict[Hashable, list[Route]]) -> Iterator[Finding]:
    for sides in environment.application.project.given.isolate:
        for routes in pools.values():
            members: dict[int, list[Route]] = {}
            for route in routes:
                fitting = (
                    n for n, side in enumerate(sides) if matches(side.lstrip("\\").lower(), (route.cls or "").lower())
                )
                if (side := next(fitting, None)) is not None:
                    members.setdefault(side, []).append(route)
            first, *others = [members[side] for side in sorted(members)] or [[]]
            for route in (route for side in others for route in side):
                blocker = max(first, key=lambda other: other.sent)
                yield Finding(
                    "error" if route.sent and blocker.sent else "warning",
                    f"{route.title} shares workers with {blocker.title} in {WHERE}, which isolate forbids",
                    "send them to different queues, under different supervisors or one that balances",
                    at(route.queue, f'sent to "{route.queue.value}"', route.site),
                    subject(route.cls, key=" | ".join(sides)),
                    labels(
                        at(blocker.queue, f'{blocker.title} is sent to "{blocker.queue.value}"', blocker.site),
                        *(
                            Label(worker.span, f'"{worker.name}" takes both')
                            for worker in route.takers
                            if worker in blocker.takers
                        ),
                    ),
                    cause=(sides, route.queue.value),
                )
