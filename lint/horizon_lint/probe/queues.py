"""A row for each queue that Redis or the source knows, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from horizon_lint.engine.findings import quoted
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Traced, Worker, matches
from horizon_lint.probe.keys import Backlog, Supervisor
from horizon_lint.probe.results import Limits, Problem, Report, Row, Status
from horizon_lint.report.terminal import counted


class Reader(NamedTuple):
    """A live supervisor's processes on one queue. It is not `certain` when the source lacks its connection."""

    supervisor: Supervisor
    processes: int
    certain: bool


class QueueTable:
    """Connections that share their lists with the probed one share its rows."""

    def __init__(self, report: Report, environment: Environment, limits: Limits) -> None:
        self._report = report
        self._environment = environment
        self._limits = limits
        self._storage = environment.storage(Traced(report.connection))
        self._rows: dict[tuple[str, str], Row] = {}
        self._live: dict[str, list[Reader]] = defaultdict(list)
        self._outside: list[tuple[Worker, Traced[str]]] = []

    def fill(self, backlogs: dict[str, Backlog] | None, now: float) -> None:
        """`backlogs` is None when there is no telling that this is where the queues are."""
        home = self._report.connection
        for name in backlogs or ():
            self._row(Traced(home), name)
        self._add_workers()
        for supervisor in self._report.supervisors:
            self._add_supervisor(supervisor)
        self._add_routes()
        self._report.queues = sorted(
            self._rows.values(), key=lambda row: (row.connection != home, row.connection, row.queue)
        )
        for row in self._report.queues:
            if row.connection == home and backlogs is not None:
                self._judge(row, backlogs.get(row.queue) or Backlog(), now)
        if others := [row.connection for row in self._report.queues if row.connection != home]:
            self._report.notes.append(
                f"the queues on {quoted(others)} are not probed: the source does not put them in the Redis database "
                f'and prefix of "{home}"'
            )

    def _is_here(self, connection: Traced[str]) -> bool | None:
        """None when the source does not say."""
        if connection.value == self._report.connection:
            return True
        storage = self._environment.storage(connection)
        return None if storage is None or self._storage is None else storage == self._storage

    def _row(self, connection: Traced[str], queue: str) -> Row:
        key = self._report.connection if self._is_here(connection) else connection.value or "?", queue
        return self._rows.setdefault(key, Row(*key))

    def _add_workers(self) -> None:
        for worker in self._environment.workers:
            for queue in self._environment.reads(worker):
                if queue.value and not (worker.source == "declared" and "*" in queue.value):
                    self._row(worker.connection, queue.value)
                if worker.source != "horizon" and self._is_here(worker.connection) is not False:
                    self._outside.append((worker, queue))

    def _add_supervisor(self, supervisor: Supervisor) -> None:
        connection = Traced(supervisor.connection)
        is_here = self._is_here(connection)
        # As a worker, so that Queue::forward() renames its queues.
        span = self._environment.application.project.anchor()
        queues = tuple(Traced(queue) for queue in supervisor.processes)
        worker = Worker(supervisor.name, "horizon", "", span, connection, queues, Traced())
        for queue, count in zip(self._environment.reads(worker), supervisor.processes.values(), strict=True):
            if queue.value:
                self._row(connection, queue.value)
                if is_here is not False:
                    self._live[queue.value].append(Reader(supervisor, count, bool(is_here)))

    def _add_routes(self) -> None:
        routes = self._environment.routes
        classes: dict[tuple[str, str], set[str]] = defaultdict(set)
        # Known names first: they add the rows that a partly known name may fit.
        for route in sorted(routes, key=lambda route: route.queue.value is None):
            rows: Iterable[Row] = ()
            if route.queue.value:
                rows = [self._row(route.connection, route.queue.value)]
            elif any(route.queue.parts) and self._is_here(route.connection):
                here = (row for row in self._rows.values() if row.connection == self._report.connection)
                rows = (row for row in here if route.queue.could_be(row.queue))
            for row in rows:
                classes[row.connection, row.queue].add(route.cls or "?")
        for key, names in classes.items():
            self._rows[key].classes = sorted(names)
        if unknown := sum(not route.queue.value for route in routes):
            self._report.notes.append(f"the source does not settle the queue of {counted(unknown, 'route')}")

    def _judge(self, row: Row, backlog: Backlog, now: float) -> None:
        row.ready, row.delayed, row.reserved = backlog.ready, backlog.delayed, backlog.reserved
        row.wait = None if backlog.oldest_since is None else max(int(now - backlog.oldest_since), 0)
        waiting = backlog.ready + backlog.delayed + backlog.expired
        row.status = self._coverage(row)
        held = f'the queue "{row.queue}" holds {counted(waiting, "job")}'
        if row.status == "idle" and waiting:
            row.status = "unread"
            starved = [reader.supervisor.name for reader in self._live[row.queue]]
            cause = (
                f"it has no process in {quoted(starved)}" if starved else "no live supervisor or known worker reads it"
            )
            self._report.problems.append(Problem("unread-queue", f"{held}, and {cause}", row.queue))
            return
        if row.status == "unknown" and waiting:
            self._report.notes.append(f"{held}, and the source does not settle whether a worker reads it")
        exceeded = []
        if backlog.ready > self._limits.backlog:
            ready = counted(backlog.ready, "job")
            message = f'the queue "{row.queue}" has {ready} ready, over --max-backlog {self._limits.backlog}'
            exceeded.append(Problem("backlog", message, row.queue))
        if (row.wait or 0) > self._limits.wait:
            message = f'the oldest job on "{row.queue}" has waited {row.wait}s, over --max-wait {self._limits.wait}'
            exceeded.append(Problem("wait", message, row.queue))
        if exceeded and row.status != "paused":
            row.status = "behind"
        self._report.problems += exceeded

    def _coverage(self, row: Row) -> Status:
        readers = [reader for reader in self._live[row.queue] if reader.processes]
        live = [reader for reader in readers if reader.certain]
        candidates = [
            (worker, queue)
            for worker, queue in self._outside
            if (matches(queue.value or "", row.queue) if worker.source == "declared" else queue.could_be(row.queue))
        ]
        outside = [worker.name for worker, queue in candidates if queue.value and self._is_here(worker.connection)]
        row.processes = sum(reader.processes for reader in live)
        row.workers = list(dict.fromkeys([*(reader.supervisor.name for reader in live), *outside]))
        if not all(reader.supervisor.paused for reader in live):
            return "ok"
        if outside or live:
            return "outside" if outside else "paused"
        return "unknown" if readers or candidates else "idle"
