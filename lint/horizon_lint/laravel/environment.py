"""Everything that is known about an application in one environment. This is what a rule is given."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.connections import Connections
from horizon_lint.laravel.facts import (
    Gap,
    IgnoredSetting,
    Monitor,
    Number,
    QueuedClass,
    Route,
    SupervisorFault,
    Traced,
    Worker,
    matches,
)
from horizon_lint.laravel.routing.classes import describe
from horizon_lint.laravel.routing.destinations import Destinations
from horizon_lint.laravel.routing.discovery import Discovery, discover
from horizon_lint.laravel.workers.commands import Command, monitors_of, worker_of
from horizon_lint.laravel.workers.horizon import Horizon, Plan
from horizon_lint.laravel.workers.schedule import scheduled_commands
from horizon_lint.laravel.workers.vapor import read_vapor
from horizon_lint.sources.text import Span

if TYPE_CHECKING:
    from horizon_lint.laravel.application import Application
    from horizon_lint.laravel.broadcasting import Broadcasting
    from horizon_lint.laravel.octane.facts import Lifetimes


class Environment:
    """`names` has several entries when Horizon runs those blocks side by side. `named_by` says who asks for each."""

    def __init__(self, application: Application, config: Config, names: tuple[str, ...], *, development: bool) -> None:
        self.application = application
        self.config = config
        self.names = names
        self.development = development
        self.connections = Connections(config)
        self.assumptions: list[str] = []
        self.blocks: dict[str, str | None] = {}
        self.named_by: dict[str, tuple[str, Span | None]] = {}
        self.horizon = Horizon(config, self.connections) if application.project.has_horizon else None
        self.vapor = read_vapor(application.project, config.variables.get("APP_ENV") or "")
        if self.vapor and self.vapor.worker.queues and (sqs := self.connections.by_name.get("sqs")):
            self.connections.by_name["sqs"] = sqs._replace(queue=self.vapor.worker.queues[0])

    @cached_property
    def _plans(self) -> list[Plan]:
        horizon = self.horizon
        return [horizon.plan(name, block) for name, block in self.blocks.items() if horizon and block is not None]

    @cached_property
    def commands(self) -> list[Command]:
        return [*self.application.commands, *scheduled_commands(self.config)]

    @cached_property
    def _destinations(self) -> Destinations:
        return Destinations(self.config, self.connections)

    @cached_property
    def configured_workers(self) -> list[Worker]:
        """Every worker that is meant to start, whether or not it can."""
        name = self.names[0]
        workers = [worker for plan in self._plans for worker in (*plan.workers, *plan.broken)]
        workers += filter(None, (worker_of(command, name, self.connections) for command in self.commands))
        for declared in self.application.project.given.workers:
            queues = tuple(Traced(queue, declared.span) for queue in declared.queues)
            connection = Traced(declared.connection, declared.span) if declared.connection else self.connections.default
            timeout = Traced[Number](declared.timeout, declared.span)
            workers.append(
                Worker(
                    declared.name,
                    "declared",
                    name,
                    declared.span,
                    connection,
                    queues,
                    timeout,
                    Traced(unknown="it is not declared"),
                    None,
                )
            )
        return [self._with_retry_after(worker) for worker in workers] + ([self.vapor.worker] if self.vapor else [])

    def _with_retry_after(self, worker: Worker) -> Worker:
        connection = self.connections.get(worker.connection)
        return worker._replace(
            retry_after=connection.retry_after if connection else Traced(unknown="its connection is not known")
        )

    @cached_property
    def workers(self) -> list[Worker]:
        broken = {(worker.environment, worker.name) for plan in self._plans for worker in plan.broken}
        return [
            worker
            for worker in self.configured_workers
            if not (worker.source == "horizon" and (worker.environment, worker.name) in broken)
            and (worker.source == "vapor" or not self.connections.is_missing(worker.connection))
        ]

    @cached_property
    def workers_unknown(self) -> bool:
        """Whether there may be workers that cannot be seen, or something else is so wrong that coverage is moot."""
        if self.horizon is None:
            return not self.configured_workers
        if None in self.blocks.values() or not self.horizon.environments.exact:
            return True
        return any(plan.gaps or (not plan.workers and not plan.broken and plan.faults) for plan in self._plans)

    @property
    def supervisor_faults(self) -> list[SupervisorFault]:
        own = [fault for plan in self._plans for fault in plan.faults if fault.effect != "stops"]
        return [*self.horizon.fatal_faults, *own] if self.horizon else []

    @property
    def ignored_settings(self) -> list[IgnoredSetting]:
        of_classes = [setting for cls in self.classes.values() for setting in cls.ignored]
        return [*(setting for plan in self._plans for setting in plan.ignored), *of_classes]

    @cached_property
    def monitors(self) -> list[Monitor]:
        scheduled = [monitor for command in self.commands for monitor in monitors_of(command)]
        return [*(self.horizon.waits if self.horizon else ()), *scheduled]

    def storage(self, connection: Traced[str]) -> Hashable | None:
        known = self.connections.get(connection)
        return known and known.storage

    @cached_property
    def _by_storage(self) -> dict[Hashable, tuple[list[Worker], dict[str, list[Worker]]]]:
        found: dict[Hashable, tuple[list[Worker], dict[str, list[Worker]]]] = {}
        for worker in self.workers:
            workers, queues = found.setdefault(self.storage(worker.connection), ([], {}))
            workers.append(worker)
            for name in worker.queue_names:
                queues.setdefault(name, []).append(worker)
        return found

    def workers_on(self, connection: str) -> list[Worker]:
        """The workers on a connection, or on another that shares its queues."""
        return self._by_storage.get(self.storage(Traced(connection)), ([], {}))[0]

    def queues_read_on(self, connection: str) -> dict[str, list[Worker]]:
        return self._by_storage.get(self.storage(Traced(connection)), ([], {}))[1]

    def reads(self, worker: Worker) -> list[Traced[str]]:
        return [self._destinations.forwarded(queue, worker.connection) for queue in worker.queues]

    @cached_property
    def _readers(self) -> tuple[dict[Hashable, list[Worker]], list[tuple[Worker, Traced[str], bool]]]:
        """Workers by the list that they read, and those that have to be asked one by one."""
        exact: dict[Hashable, list[Worker]] = defaultdict(list)
        vague = []
        running = set(map(id, self.workers))
        for worker in self.configured_workers:
            storage = self.storage(worker.connection)
            for queue in dict.fromkeys(self.reads(worker)):
                is_certain = id(worker) in running and storage is not None and queue.value is not None
                if is_certain and not (worker.source == "declared" and "*" in (queue.value or "")):
                    exact[storage, queue.value].append(worker)
                else:
                    vague.append((worker, queue, is_certain))
        return exact, vague

    def with_takers(self, route: Route) -> Route:
        exact, vague = self._readers
        storage, name = self.storage(route.connection), route.queue.value
        takers = list(exact.get((storage, name), ()))
        maybe = self.workers_unknown or storage is None or name is None
        for worker, queue, is_certain in vague if name is not None else ():
            if self.storage(worker.connection) in (storage, None):
                if is_certain and matches(queue.value or "", name or ""):
                    takers.append(worker)
                maybe |= not is_certain and queue.could_be(name or "")
        return route._replace(takers=tuple({id(worker): worker for worker in takers}.values()), maybe_taken=maybe)

    @cached_property
    def _discovery(self) -> Discovery:
        return discover(self.config)

    @cached_property
    def routes(self) -> list[Route]:
        resolved = filter(None, map(self._destinations.resolve, self._discovery.sends))
        return sorted(map(self.with_takers, resolved), key=lambda route: route.site.order)

    @cached_property
    def dormant_routes(self) -> list[Route]:
        """Where work would go that is sent only under a condition that is false here."""
        sites = {(route.cls, route.site) for route in self.routes}
        resolved = filter(None, map(self._destinations.resolve, self._discovery.dormant))
        return [self.with_takers(r._replace(sent=False)) for r in resolved if (r.cls, r.site) not in sites]

    @cached_property
    def classes(self) -> dict[str, QueuedClass]:
        """The application's classes that reach a queue."""
        kinds = {route.cls: route.kind for route in reversed(self.routes)}
        return describe(self.config, {cls: kinds[cls.name] for cls in self._discovery.classes if cls.name in kinds})

    @cached_property
    def lifetimes(self) -> Lifetimes | None:
        """None without Octane."""
        if not self.application.uses_octane and not (
            self.vapor and self.vapor.octane and self.application.project.given.octane is None
        ):
            return None
        from horizon_lint.laravel.octane.lifetimes import lifetimes

        return lifetimes(self.config)

    @cached_property
    def broadcasting(self) -> Broadcasting:
        from horizon_lint.laravel.broadcasting import Broadcasting

        return Broadcasting(self.config)

    def gaps(self) -> Iterator[Gap]:
        """What the source does not settle."""
        yield from self._discovery.gaps
        yield from (gap for plan in self._plans for gap in plan.gaps)
        if self.horizon and (rest := self.horizon.environments.rest):
            yield Gap("Horizon's supervisors", rest.reason, rest.span or self.horizon.span)
        elif self.routes and self.horizon is None and self.workers_unknown:
            reason = (
                "no Horizon, process file or declared worker was found; "
                "list them under [[workers]] in horizon-lint.toml"
            )
            yield Gap("who reads the queues", reason, self.application.project.anchor("config/queue.php"))
        elif self._discovery.sends and not self.routes and self.connections.default.is_placeholder:
            reason = f'the default connection is "{self.connections.default.value}" until --set or [env] names another'
            yield Gap("where queued work goes", reason, self.application.project.anchor("config/queue.php"))
        for route in self.routes:
            values: dict[str, Traced[Any]] = {
                "connection": route.connection,
                "queue": route.queue,
                "timeout": route.timeout,
            }
            yield from (
                Gap(f"the {name} of {route.title}", v.unknown, route.site) for name, v in values.items() if v.unknown
            )
        for worker in self.workers:
            options: list[tuple[str, Traced[Any]]] = [
                ("connection", worker.connection),
                ("timeout", worker.timeout),
                ("retry_after", worker.retry_after),
            ]
            for name, value in (*options, *(("queues", queue) for queue in worker.queues)):
                if value.unknown:
                    yield Gap(f'the {name} of "{worker.name}"', value.unknown, value.span or worker.span)
