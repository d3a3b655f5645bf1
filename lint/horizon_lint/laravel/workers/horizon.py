"""From `defaults` and `environments` to supervisors, as Horizon's provisioning plan does it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from horizon_lint.errors import nearest
from horizon_lint.laravel.config import Config
from horizon_lint.laravel.connections import Connections
from horizon_lint.laravel.facts import (
    Gap,
    IgnoredSetting,
    Monitor,
    Number,
    Scaling,
    SupervisorFault,
    Traced,
    Worker,
    by_default,
    matches,
    name_of,
    number_of,
)
from horizon_lint.laravel.support.strings import camel
from horizon_lint.php.operators import as_array, replace_recursive, truth
from horizon_lint.php.paths import Paths
from horizon_lint.php.values import ABSENT, Array, Case, Known, Unknown, Value, is_null, text_of
from horizon_lint.sources.text import Span

OPTIONS = frozenset(
    "autoScale autoScalingStrategy backoff balance balanceCooldown balanceMaxShift connection delay directory force "
    "maxJobs maxProcesses maxTime maxTries memory minProcesses name nice parentId processes queue rest sleep timeout "
    "tries workersName".split()
)
ALIASES = {"tries": "maxTries", "processes": "maxProcesses"}
BALANCES = ("auto", "simple", "off", "false", "null", "none")
DRIVERS_WITHOUT_SCALING = ("database", "sqs", "beanstalkd", "sync")
_arms = Paths().arms


class Plan:
    """The supervisors of one block. `broken` ones were meant to start, so their queues are not called unread."""

    def __init__(self, horizon: Horizon, name: str, block: str, connections: Connections) -> None:
        self.workers: list[Worker] = []
        self.broken: list[Worker] = []
        self.faults: list[SupervisorFault] = []
        self.ignored: list[IgnoredSetting] = []
        self.gaps: list[Gap] = []
        self._name = name
        self._connections = connections
        span = horizon.environments.key_spans.get(block) or horizon.span
        own = horizon.environments.get(block)
        if isinstance(own, Known):
            self._fault(
                None, "stops", f'the block "{block}" is not an array', "give it an array, even an empty one", span
            )
            return
        own = as_array(own)
        if any(key in OPTIONS and isinstance(own.get(key), Known) for key in own.slots):
            cause = f'"{block}" stands directly under "environments", so its options are taken for supervisors'
            self._fault(block, "stops", cause, 'put it inside an environment\'s block, such as "production"', span)
            return
        merged = as_array(replace_recursive(horizon.defaults, own))
        if merged.rest:
            self.gaps.append(Gap(f"the supervisors in {name}", merged.rest.reason, merged.rest.span or span))
        for supervisor, entry in merged.items():
            place = as_array(horizon.defaults).key_spans.get(supervisor) or merged.key_spans.get(supervisor) or span
            for _, options in _arms(entry) if not isinstance(supervisor, Unknown) else ():
                if options is not ABSENT:
                    self._add(str(supervisor), place, options)

    def _fault(
        self, supervisor: str | None, effect: Literal["stops", "idles", "limps"], cause: str, cure: str, span: Span
    ) -> None:
        self.faults.append(SupervisorFault(supervisor, self._name, effect, cause, cure, span))

    def _add(self, name: str, span: Span, entry: Value) -> None:
        written = Array({}) if isinstance(entry, Known) else as_array(entry)
        options = Array(
            {ALIASES.get(k) or camel(k): v for k, v in written.items() if isinstance(k, str)}, rest=written.rest
        )
        connection = name_of(options.get("connection"))
        limits = [_number(options, key, 1) for key in ("minProcesses", "maxProcesses", "balanceMaxShift")]
        balance, backoff = options.get("balance"), options.get("backoff")
        if name_of(balance).from_env_file and text_of(balance) and text_of(balance) not in BALANCES:
            balance = Known("invalid", balance.span)  # an env file's other values are never shown
        worker = Worker(
            name,
            "horizon",
            self._name,
            span,
            connection,
            tuple(self._queues(options.get("queue"), connection)),
            _number(options, "timeout", 60),
            _number(options, "maxTries", 0),
            truth(backoff) or truth(options.get("delay")) if truth(backoff) is not None else None,
            name_of(balance) if text_of(balance) or not isinstance(balance, Known) else Traced("off", balance.span),
            Scaling(*(limit.value for limit in limits)),
            options.get("queue").span,
        )
        earlier = len(self.faults)
        self._check_start(worker, options)
        if options.get("maxProcesses") is ABSENT or limits[1].unknown or (limits[1].value or 0) > 0:
            self._check_work(worker, options)
            self._check_keys(worker, written)
            is_broken = any(fault.effect != "limps" for fault in self.faults[earlier:])
            (self.broken if is_broken or self._connections.is_missing(connection) else self.workers).append(worker)

    def _queues(self, value: Value, connection: Traced[str]) -> Iterator[Traced[str]]:
        own = self._connections.get(connection)
        fallback = own.queue if own else Traced[str](unknown="its connection is not known")
        for _, arm in _arms(value):
            listed = [arm] if not isinstance(arm, Array) else [*arm.values(), *filter(None, [arm.rest])] or [ABSENT]
            for path, item in (option for entry in listed for option in _arms(entry)):
                name = name_of(item)
                if name.unknown:
                    yield name
                elif not (item is ABSENT and path):
                    pieces = (name.value or "").split(",")
                    literal = name.literal and len(pieces) == 1
                    yield from (name._replace(value=piece, literal=literal) if piece else fallback for piece in pieces)

    def _check_start(self, worker: Worker, options: Array) -> None:
        name = worker.name
        if options.get("connection") is ABSENT:
            cure = 'give it a "connection", or spell its name as it is under "defaults"'
            self._fault(name, "stops", f'"{name}" has no connection', cure, worker.span)
        least = number_of(options.get("minProcesses"))
        if least.value is not None and least.value < 1:
            self._fault(
                name, "stops", f'"{name}" has minProcesses below 1', "set it to 1 or more", least.span or worker.span
            )
        queues = options.get("queue")
        if isinstance(queues, Array) and any(isinstance(item, Case) for item in queues.values()):
            self._fault(
                name, "stops", f'"{name}" lists an enum case as a queue', "add ->value", queues.span or worker.span
            )

    def _check_work(self, worker: Worker, options: Array) -> None:
        name, place = worker.name, worker.connection.span or worker.span
        connection = self._connections.get(worker.connection)
        if any(character.isspace() for character in name):
            self._fault(name, "idles", f'"{name}" has a space in its name', "rename it", worker.span)
        elif worker.connection.unset and options.get("connection") is not ABSENT:
            self._fault(name, "idles", f'the connection of "{name}" is null', "name a Redis connection", place)
        elif connection and connection.driver in DRIVERS_WITHOUT_SCALING:
            cause = f'"{name}" is on the connection "{connection.name}", which is not Redis'
            self._fault(name, "limps", cause, "use a Redis connection, or run queue:work for this one", place)

    def _check_keys(self, worker: Worker, written: Array) -> None:
        def ignored(key: str, what: str, cure: str, span: Span | None) -> None:
            self.ignored.append(IgnoredSetting(what, cure, span or worker.span, key, supervisor=worker.name))

        for key, span in written.key_spans.items():
            if not isinstance(key, str) or camel(key) in OPTIONS:
                continue
            what = f'Horizon ignores the key "{key}" of the supervisor "{worker.name}"'
            if camel(key) == "retryAfter":
                ignored(key, what, "set retry_after on the connection, in config/queue.php", span)
            elif meant := nearest(camel(key), sorted(OPTIONS), 0.8):
                ignored(key, what, f'did you mean "{meant}"?', span)
        if worker.balance.value and worker.balance.value not in BALANCES:
            what = f'the balance of the supervisor "{worker.name}" is not a strategy, so Horizon does not balance'
            ignored("balance", what, 'use "auto", "simple" or false', worker.balance.span)


def _number(options: Array, key: str, default: int) -> Traced[Number]:
    value = options.get(key)
    if value is ABSENT:
        return by_default(default, f"Horizon's default, as {key} is not set")
    number = number_of(value)
    # A null reaches the command line as nothing, which counts as 0.
    return number._replace(value=0, literal=False) if number.unset else number


class Horizon:
    def __init__(self, config: Config, connections: Connections) -> None:
        self._config = config
        self._connections = connections
        self.span = config.project.anchor(
            "config/horizon.php",
            word="'environments'" if config.project.own_file("config/horizon.php") else '"laravel/horizon"',
        )
        self.environments = as_array(config.get("horizon.environments"))
        self.defaults = config.get("horizon.defaults")
        self.blocks = [name for name in self.environments.slots if isinstance(name, str)]
        self.chosen_block = name_of(config.get("horizon.env"))
        self._plans: dict[tuple[str, str], Plan] = {}

    def block_for(self, environment: str) -> str | None:
        """The first block that matches wins, even over an exact name below it."""
        if "*" in environment and environment in self.blocks:
            return environment
        return next((block for block in self.blocks if matches(block, environment)), None)

    def plan(self, name: str, block: str) -> Plan:
        if (name, block) not in self._plans:
            self._plans[name, block] = Plan(self, name, block, self._connections)
        return self._plans[name, block]

    @cached_property
    def fatal_faults(self) -> list[SupervisorFault]:
        """Horizon converts every block before it starts any, so a fault in one stops them all."""
        faults = [fault for block in self.blocks for fault in self.plan(block, block).faults if fault.effect == "stops"]
        if isinstance(self.defaults, Known):
            cure = "give it an array, even an empty one"
            faults = [
                SupervisorFault(None, "", "stops", '"defaults" is not an array', cure, self.defaults.span or self.span)
            ]
        use = name_of(self._config.get("horizon.use"))
        named = (self._config.get(f"database.redis.{part}{use.value}") for part in ("", "clusters."))
        if use.value not in (None, "default") and use.span and not use.from_env_file and all(map(is_null, named)):
            cause = f'"use" names the Redis connection "{use.value}", which does not exist'
            faults.append(SupervisorFault(None, "", "stops", cause, "name one from config/database.php", use.span))
        return faults

    @property
    def waits(self) -> list[Monitor]:
        """Only those that the application wrote."""
        waits = as_array(self._config.get("horizon.waits"))
        return [
            Monitor(
                "waits",
                *key.partition(":")[::2],
                span,
                key == "redis:default" and number_of(waits.get(key)).value == 60,
            )
            for key, span in waits.key_spans.items()
            if isinstance(key, str)
        ]
