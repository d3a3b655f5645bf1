"""An application, and the environments in which it is judged."""

import re
from functools import cached_property

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.connections import Connections
from horizon_lint.laravel.dotenv import Layer, Variables
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import DEVELOPMENT, IN_PROCESS_DRIVERS, Gap, Traced
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.workers.commands import Command
from horizon_lint.laravel.workers.horizon import Horizon
from horizon_lint.laravel.workers.processes import Processes
from horizon_lint.laravel.workers.shell import OCTANE_COMMANDS
from horizon_lint.laravel.workers.variables import UNSET
from horizon_lint.sources.text import Problem, SourceFile, Span

type Naming = dict[str, tuple[str, Span | None]]
"""Environments that something asks for by name, with what asks and where."""

# A block of such a name is another deployment, and not a second Horizon beside production's.
_OWN_DEPLOYMENT = re.compile(r"stag|uat|qa|demo|preprod|sandbox|preview|beta")
_TOOLING = re.compile(
    r"(?<![a-z])(?:dusk|e2e|cypress|playwright|behat|phpunit|pest|travis|circleci|github|gitlab|pipelines?|sail|ddev"
    r"|lando)(?![a-z])"
)


class Application:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._processes = Processes(project)
        self._configs: dict[str, Config] = {}

    @cached_property
    def commands(self) -> list[Command]:
        """What the repository's process files start."""
        found = self._processes.commands(rb"queue:(?:work|listen|monitor)|horizon:snapshot|--environment")
        if any(command.words[0] == "horizon" and "environment" in command.parse()[1] for command in found):
            return self._processes.commands(rb"queue:(?:work|listen|monitor)|horizon")
        return found

    @cached_property
    def uses_octane(self) -> bool:
        if self.project.given.octane is not None:
            return self.project.given.octane
        return self.project.composer.has("laravel/octane") or any(
            command.words[0] in OCTANE_COMMANDS for command in self._processes.commands(rb"octane:")
        )

    def _config(self, app_env: str) -> Config:
        if app_env not in self._configs:
            containers = None if app_env in DEVELOPMENT else self._processes.container_layer
            self._configs[app_env] = Config(self.project, self.project.variables(app_env, containers))
        return self._configs[app_env]

    @cached_property
    def environments(self) -> list[Environment]:
        chosen = self.project.given.environments
        named: Naming = dict.fromkeys(chosen, ("--env or horizon-lint.toml", None))
        if not self.project.has_horizon:
            return self._build([(name,) for name in chosen or ["production"]], named, set())
        production = self._config("production")
        horizon = Horizon(production, Connections(production))
        started = self._started_blocks()
        if not chosen:
            named = self._named_by_files(horizon) | started
        names = list(dict.fromkeys(chosen or [*horizon.blocks, *named])) or ["production"]
        together = [name for name in started if name not in DEVELOPMENT and not _OWN_DEPLOYMENT.search(name)]
        if together and any(c.words[0] == "horizon" and "environment" not in c.parse()[1] for c in self.commands):
            together = list(dict.fromkeys(["production", *together]))
        if together and chosen and "production" in chosen:
            names = [name for name in names if name != "production"] + together
            named |= started
        groups: list[tuple[str, ...]] = [(name,) for name in dict.fromkeys(names) if name not in together]
        if set(together) & set(names):
            groups.insert(0, tuple(together))
        return self._build(groups, named, set(together) - set(chosen))

    def _started_blocks(self) -> Naming:
        flags = ((c.parse()[1].get("environment"), c) for c in self.commands if c.words[0] == "horizon")
        return {name: ("horizon --environment", c.span) for name, c in flags if name and UNSET not in name}

    def _named_by_files(self, horizon: Horizon) -> Naming:
        named: Naming = {}
        for name in self.project.env_names:
            layer = self.project.env_file(name) if name not in (*DEVELOPMENT, "example") else None
            own = Variables([layer] if layer else [])
            needs_no_workers = _TOOLING.search(name) or own.get("QUEUE_CONNECTION") in IN_PROCESS_DRIVERS
            if layer and own.get("APP_ENV") == name and not needs_no_workers:
                named[name] = layer.label, None
        if horizon.chosen_block.value and not _is_example(horizon.chosen_block):
            # Horizon goes by this setting, whatever the environment is called.
            return {horizon.chosen_block.value: ("horizon.env", horizon.chosen_block.span)}
        return named

    def _build(self, groups: list[tuple[str, ...]], named: Naming, in_production: set[str]) -> list[Environment]:
        all_development = all(name in DEVELOPMENT for names in groups for name in names)
        found = []
        for names in groups:
            name = names[0]
            app_env = "production" if name == "*" or name in in_production or len(names) > 1 else name.replace("*", "")
            development = name in DEVELOPMENT and not all_development
            environment = self._environment(self._config(app_env), names, development, named)
            if assumed := _assumed_connection(environment):
                default = environment.connections.default
                variable = next(source.variable for source in default.sources if source.variable)
                layer = Layer.of(f"{variable} is assumed to be {assumed}", {variable: assumed}, "assumption")
                config = Config(self.project, Variables([layer, *environment.config.variables.layers]))
                environment = self._environment(config, names, development, named)
                environment.assumptions.append(
                    f'{variable} is taken to be "{assumed}", which the workers read: '
                    "only a placeholder, such as that in .env.example, says otherwise. "
                    f"To judge another connection, pass --set {variable}=NAME"
                )
            found.append(environment)
        return found

    def _environment(self, config: Config, names: tuple[str, ...], development: bool, named: Naming) -> Environment:
        environment = Environment(self, config, names, development=development)
        if horizon := environment.horizon:
            is_redirected = (
                self.project.given.environments and len(names) == 1 and not _is_example(horizon.chosen_block)
            )
            block = horizon.chosen_block.value if is_redirected else None
            environment.blocks = {name: horizon.block_for(block or name) for name in names}
            environment.named_by = {name: named[name] for name in names if name in named}
        return environment

    @cached_property
    def documented_queues(self) -> dict[str, Span]:
        """Queues for which a comment in the queue or Horizon configuration gives a worker's command line."""
        files = filter(None, map(self.project.own_file, ("config/horizon.php", "config/queue.php")))
        return {
            name: Span(file, *match.span())
            for file in files
            for match in re.finditer(rb"queue:work[^\r\n]{0,200}?--queue[= ]([\w,.:{}-]+)", file.data)
            for name in match[1].decode().split(",")
        }

    def files_with(self, word: bytes) -> list[SourceFile]:
        """The PHP and process files that hold a word, in any case."""
        code = self.project.index.search
        others = [file for file in self.project.php_files if file.path.startswith(self.project.root + "config/")]
        others += [command.span.file for command in self.commands] + list(
            filter(None, [self.project.own_file("vapor.yml")])
        )
        return [*code.files_with(word), *(file for file in dict.fromkeys(others) if word in file.data.lower())]

    def is_comment(self, span: Span) -> bool:
        file = self.project.php(span.path)
        return file is None or file.kinds_at(span.start)[0] not in ("string_content", "nowdoc_string", "text")

    def declaration_of(self, name: str) -> Span | None:
        cls = self.project.index.find(name) if name else None
        return cls.span if cls else None

    @cached_property
    def schedules_snapshot(self) -> bool:
        return any(c.words[0] == "horizon:snapshot" for environment in self.environments for c in environment.commands)

    @cached_property
    def gaps(self) -> list[Gap]:
        found = [gap for environment in self.environments for gap in environment.gaps()]
        live = {route.cls for environment in self.environments for route in environment.routes}
        reason = "it is sent only under a condition that is false with these settings"
        for route in (route for environment in self.environments for route in environment.dormant_routes):
            if route.cls not in live:
                found.append(Gap(f"the route of {route.title}", reason, route.site))
        ordered = sorted(found, key=lambda gap: (gap.span.order, gap.what, gap.reason))
        # A class's timeout is one gap however many places send it.
        return list({gap.what if gap.what.startswith("the timeout of") else gap: gap for gap in ordered}.values())

    @cached_property
    def problems(self) -> list[Problem]:
        """The files that were needed and could not be read. Asking finishes the analysis."""
        for environment in self.environments:
            _ = (
                environment.classes,
                environment.lifetimes,
                environment.broadcasting.unauthorized,
                environment.broadcasting.origins,
            )
        return self.project.problems()


def _is_example(value: Traced[str]) -> bool:
    return any(source.kind == "example" for source in value.sources)


def _assumed_connection(environment: Environment) -> str | None:
    """The default connection to judge by, where the repository's own only suits a fresh checkout."""
    connections = environment.connections
    default, known = connections.default, connections.get(connections.default)
    if not default.is_placeholder or any(source.kind == "setting" for source in default.sources):
        return None
    if known and known.driver in ("redis", "failover"):
        return None
    workers = environment.configured_workers
    named = [worker.connection.value for worker in workers if not _follows(worker.connection, default)]
    if known and default.value in named:
        return None
    if environment.horizon:
        redis = [name for name, connection in connections.by_name.items() if connection.driver == "redis"]
        options = [name for name in named if name in redis] or list(redis)
        return "redis" if "redis" in options else next(iter(options), None)
    if environment.vapor:
        return "sqs"
    if not workers or not known:
        return None
    drivers = {other.driver if (other := connections.by_name.get(name or "")) else known.driver for name in named}
    all_elsewhere = len(named) == len(workers) and known.driver not in drivers
    # A worker for another connection's default queue shows that ordinary work goes there.
    has_main_elsewhere = any(
        (other := connections.get(worker.connection))
        and other.driver != known.driver
        and other.queue.value == "default" in worker.queue_names
        for worker in workers
    )
    if known.driver not in IN_PROCESS_DRIVERS and not all_elsewhere and not has_main_elsewhere:
        return None
    # Nobody deploys a connection that has no worker. If none names its own, the one hardest to fault stands in.
    real = filter(None, (connections.by_name.get(name or "") for name in named or ("redis", "database")))
    best = max(real, key=lambda connection: connection.retry_after.value or 0, default=None)
    return best.name if best else None


def _follows(connection: Traced[str], default: Traced[str]) -> bool:
    return bool({s.variable for s in connection.sources} & {s.variable for s in default.sources} - {None})
