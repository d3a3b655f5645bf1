"""One probe: settles where to look, reads Redis, and has what it read judged."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from horizon_lint.engine.findings import quoted
from horizon_lint.errors import RunError, suggestion
from horizon_lint.laravel.application import Application
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Traced
from horizon_lint.laravel.prefixes import Place, horizon_place, queue_place
from horizon_lint.laravel.project import Project
from horizon_lint.probe import keys
from horizon_lint.probe.keys import HorizonState
from horizon_lint.probe.queues import QueueTable
from horizon_lint.probe.results import Limits, Problem, Report
from horizon_lint.probe.server import Server
from horizon_lint.probe.supervisors import judge_supervisors
from horizon_lint.report.terminal import counted

_NO_HORIZON = HorizonState(False, [], [], 0, 0)


class Choices(NamedTuple):
    """What the flags say in place of the source."""

    environments: tuple[str, ...] = ()
    connection: str | None = None
    prefix: str | None = None
    horizon_prefix: str | None = None


class Prefix(NamedTuple):
    """`shown` names it without a value from an env file that may be private."""

    text: str
    shown: str


class Probe:
    def __init__(
        self, application: Application, server: Server, horizon_server: Server, choices: Choices, limits: Limits
    ) -> None:
        self._application = application
        self._server = server
        self._horizon_server = horizon_server
        self._choices = choices
        self._limits = limits
        self._environments = {name: each for each in application.environments for name in each.names}
        self._has_horizon = application.project.has_horizon

    def run(self) -> Report:
        try:
            for server in {self._server, self._horizon_server}:
                server.require_single()
            return self._run(time.time())
        finally:
            self._server.close()
            self._horizon_server.close()

    def _run(self, now: float) -> Report:
        # Only this environment's prefix is tried, or a live staging would pass for a dead production.
        records = horizon_place(self._environment((*self._choices.environments, "production")[0]).config)
        horizon, horizon_prefix = _NO_HORIZON, Prefix("", "")
        if self._has_horizon:
            horizon_prefix = _prefix(records.prefix, self._choices.horizon_prefix, "--horizon-prefix")
            horizon = keys.read_horizon(self._horizon_server, horizon_prefix.text, now)
        environments = self._compared(master.environment for master in horizon.masters)
        connection = self._connection(environments[0])
        place = queue_place(environments[0].config, connection)
        prefix = _prefix(place.prefix, self._choices.prefix, "--prefix")
        queue_keys = keys.queue_keys(self._server)
        backlogs = keys.read_queues(self._server, prefix.text, queue_keys, now)
        if self._has_horizon and not (horizon.found and backlogs):
            self._require_both_places(place, records)
        if horizon.found:
            keys.discount_time_not_ready(self._horizon_server, horizon_prefix.text, backlogs)

        report = Report([name for environment in environments for name in environment.names], connection)
        report.masters, report.supervisors = horizon.masters, horizon.supervisors
        report.notes += environments[0].assumptions
        is_place_right = bool(backlogs) or self._is_idle(report, horizon, prefix, horizon_prefix, queue_keys)
        if self._has_horizon:
            self._judge_horizon(report, horizon, horizon_prefix, environments)
        QueueTable(report, environments[0], self._limits).fill(backlogs if is_place_right else None, now)
        return report

    def _environment(self, name: str) -> Environment:
        if name not in self._environments:
            project = self._application.project
            chosen = Project(project.tree, project.root, project.given._replace(environments=(name,)), project)
            self._environments[name] = Application(chosen).environments[0]
        return self._environments[name]

    def _compared(self, running: Iterable[str | None]) -> list[Environment]:
        """The first gives the routes, and the workers outside Horizon."""
        of_masters = sorted(set(filter(None, running)), key=lambda name: (name != "production", name))
        return list(dict.fromkeys(map(self._environment, self._choices.environments or of_masters or ["production"])))

    def _connection(self, environment: Environment) -> str:
        """The queue connection whose Redis the URL leads to."""
        redis = [name for name, each in environment.connections.by_name.items() if each.driver == "redis"]
        if chosen := self._choices.connection:
            if environment.connections.complete and chosen not in redis:
                raise RunError(f'--connection: "{chosen}" is not a Redis queue connection{suggestion(chosen, redis)}')
            return chosen
        used = [environment.connections.default, *(each.connection for each in environment.workers)]
        used += [route.connection for route in environment.routes]
        names = list(dict.fromkeys(each.value for each in used if each.value and each.value in redis)) or redis
        if not names:
            raise RunError("no Redis queue connection is seen in config/queue.php; --connection names one")
        return min(names, key=lambda name: queue_place(environment.config, name).database != self._server.database)

    def _require_both_places(self, queues: Place, records: Place) -> None:
        """Finding nothing says nothing when the source puts it in another database."""
        is_apart = (queues.server, queues.database) != (records.server, records.database)
        if is_apart and self._horizon_server is self._server:
            raise RunError(
                "horizon.use puts Horizon's keys in another Redis database than these queues: "
                "give the queues' as --url and Horizon's as --horizon-url"
            )

    def _is_idle(
        self, report: Report, horizon: HorizonState, prefix: Prefix, horizon_prefix: Prefix, queue_keys: list[str]
    ) -> bool:
        """Empty queues leave no keys, so only Horizon's can tell an idle application from a wrong prefix."""
        others = keys.prefixes_with_queues(self._server, queue_keys)
        found = f"there are queues under {quoted(others, 8)}" if others else "no other prefix holds any"
        message = f"no queue is found under {prefix.shown}; {found}"
        is_idle = horizon.found and not others
        if horizon.found and others and not horizon.pending:
            # A neighbour with a Horizon of its own accounts for them.
            is_idle = bool(set(keys.prefixes_with_horizon(self._horizon_server)) - {horizon_prefix.text})
        if not is_idle:
            report.problems.append(Problem("nothing-found", f"{message}. Check --prefix and the URL's database"))
        elif others:
            report.notes.append(f"{message}, which are taken for another application's")
        elif horizon.pending:
            report.notes.append(f"{message}, yet Horizon lists {counted(horizon.pending, 'pending job')}")
        return is_idle

    def _judge_horizon(
        self, report: Report, horizon: HorizonState, prefix: Prefix, environments: list[Environment]
    ) -> None:
        if horizon.masters:
            judge_supervisors(report, environments)
        elif horizon.found:
            report.problems.append(Problem("horizon-dead", "Horizon is not running: no master has a heartbeat"))
        else:
            others = keys.prefixes_with_horizon(self._horizon_server)
            found = f"; there is one under {quoted(others, 8)}, which --horizon-prefix can name" if others else ""
            report.problems.append(Problem("horizon-dead", f"no Horizon is found under {prefix.shown}{found}"))
        report.failed_last_hour = horizon.failed if horizon.found else None
        if horizon.failed > self._limits.failed:
            message = (
                f"{counted(horizon.failed, 'job')} failed in the last hour, over --max-failed {self._limits.failed}"
            )
            report.problems.append(Problem("failures", message))


def _prefix(configured: Traced[str], given: str | None, flag: str) -> Prefix:
    if given is None and configured.unknown:
        raise RunError(f"the source does not settle a key prefix ({configured.unknown}): pass {flag}")
    if given is None and any(source.kind == "setting" for source in configured.sources):
        return Prefix(configured.value or "", f"the configured prefix ({configured.provenance})")
    text = configured.value or "" if given is None else given
    return Prefix(text, f'the prefix "{text}"')
