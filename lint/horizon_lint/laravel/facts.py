"""What is known about an application's queues. Rules and reports read these."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

from horizon_lint.php.enums import enum_value
from horizon_lint.php.names import short_name
from horizon_lint.php.scalars import UndecidedError, numeric, to_string
from horizon_lint.php.values import Known, Source, Unknown, Value, from_env_file
from horizon_lint.sources.text import Span

type Number = int | float
type Kind = Literal["job", "closure", "listener", "notification", "mail", "broadcast", "command", "package"]
type Via = Literal["dispatch", "bus", "push", "batch", "chain", "schedule", "other"]

DEVELOPMENT = frozenset(("local", "dev", "development", "test", "testing", "ci"))
IN_PROCESS_DRIVERS = ("sync", "deferred", "background", "null")


class Traced[T](NamedTuple):
    """A value and where it came from. It is None when it is unset, or when `unknown` gives a reason."""

    value: T | None = None
    span: Span | None = None
    sources: tuple[Source, ...] = ()
    unknown: str | None = None
    literal: bool = False
    parts: tuple[str | None, ...] = ()

    @property
    def unset(self) -> bool:
        return self.value is None and not self.unknown

    @property
    def from_env_file(self) -> bool:
        return from_env_file(self.sources)

    @property
    def is_placeholder(self) -> bool:
        """Whether only .env.example or an env() fallback gives it, so that a deployment may well differ."""
        return any(source.variable and source.kind in ("example", "fallback") for source in self.sources)

    @property
    def provenance(self) -> str:
        return "; ".join(dict.fromkeys(source.text for source in self.sources if source.text))

    def could_be(self, name: str) -> bool:
        if not self.unknown:
            return self.value == name
        return fits(self.parts or (None,), name)


def fits(parts: tuple[str | None, ...], name: str) -> bool:
    """Whether a name is made of these pieces, where None is any text."""
    first, *rest = "".join("\0" if part is None else part for part in parts).split("\0")
    if not rest:
        return name == first
    position = len(first)
    for piece in rest[:-1]:
        if (position := name.find(piece, position)) < 0:
            return False
        position += len(piece)
    return name.startswith(first) and name.endswith(rest[-1]) and position <= len(name) - len(rest[-1])


def matches(pattern: str, name: str) -> bool:
    """Laravel's `Str::is`, in which `*` is the only wildcard."""
    return fits(tuple(part for piece in pattern.split("*") for part in (piece, None))[:-1], name)


def by_default[T](value: T, text: str, span: Span | None = None) -> Traced[T]:
    return Traced(value, span, (Source("framework", text),))


def _undecided[T](value: Value, otherwise: str) -> Traced[T]:
    if isinstance(value, Unknown):
        return Traced(None, value.span, unknown=value.reason, parts=value.parts)
    return Traced(None, value.span, unknown=otherwise)


def name_of(value: Value) -> Traced[str]:
    """A queue's or connection's name. Null, false and the empty string leave it unset."""
    value = enum_value(value)
    if not isinstance(value, Known):
        return _undecided(value, "it is not a single name")
    try:
        return Traced(to_string(value.value) or None, value.span, value.sources, literal=value.literal)
    except UndecidedError:
        return _undecided(value, "it is not a name")


def number_of(value: Value) -> Traced[Number]:
    if not isinstance(value, Known):
        return _undecided(value, "it is not a single number")
    number = numeric(value.value)
    if value.value is not None and (number is None or not abs(number) < 2**63):
        return _undecided(value, "it is not a number")
    whole = int(number) if number is not None and number == int(number) else number
    return Traced(whole, value.span, value.sources, literal=value.literal)


class Connection(NamedTuple):
    """`storage` is equal for connections whose queues are the same lists, and None when that is not known."""

    name: str
    span: Span | None
    driver: str | None
    storage: Hashable | None
    queue: Traced[str]
    retry_after: Traced[Number]
    after_commit: bool | None = None
    first_member: Traced[str] | None = None
    lacks_queue_key: bool = False
    retry_after_is_text: bool = False
    block_for: Traced[Number] | None = None


class Scaling(NamedTuple):
    """How a Horizon supervisor shares out its processes. None is unknown."""

    min_processes: Number | None
    max_processes: Number | None
    max_shift: Number | None


class Worker(NamedTuple):
    """An unknown entry in `queues` may be any queue that fits it."""

    name: str
    source: str
    environment: str
    span: Span
    connection: Traced[str]
    queues: tuple[Traced[str], ...]
    timeout: Traced[Number]
    tries: Traced[Number] = Traced()
    has_backoff: bool | None = False
    balance: Traced[str] = Traced()
    scaling: Scaling | None = None
    queues_span: Span | None = None
    honours_job_timeout: bool = True
    retry_after: Traced[Number] = Traced()

    @property
    def queue_names(self) -> list[str]:
        return [queue.value for queue in self.queues if queue.value is not None]

    @property
    def pool_for_each_queue(self) -> bool:
        return self.source == "vapor" or self.balance.value in ("auto", "simple")

    def pool_of(self, queue: str | None) -> tuple[str, str, str | None]:
        """Work in one pool waits for the same processes."""
        return self.environment, self.name, queue if self.pool_for_each_queue else None


class SupervisorFault(NamedTuple):
    """`effect` is "stops" when Horizon does not start, "idles" when only this supervisor is lost, else "limps"."""

    supervisor: str | None
    environment: str
    effect: Literal["stops", "idles", "limps"]
    cause: str
    cure: str
    span: Span


class IgnoredSetting(NamedTuple):
    what: str
    cure: str
    span: Span
    key: str
    cls: str | None = None
    supervisor: str | None = None


class Route(NamedTuple):
    """Work that reaches a queue. `sent` is false for a class that nothing is seen to send."""

    cls: str | None
    kind: Kind
    site: Span
    connection: Traced[str]
    queue: Traced[str]
    timeout: Traced[Number]
    via: Via = "other"
    sent: bool = True
    behind_a_switch: bool = False
    """It is sent only if a deployment sets a variable otherwise than .env.example or the code's fallback does."""
    in_transaction: Span | None = None
    waits_for_commit: bool | None = None
    discarded_queue: Traced[str] | None = None
    takers: tuple[Worker, ...] = ()
    maybe_taken: bool = False

    @property
    def title(self) -> str:
        if self.cls in (None, "Closure"):
            return "a closure" if self.cls else "the work sent here"
        return short_name(self.cls or "")


class Middleware(NamedTuple):
    name: str
    span: Span
    releases: bool
    locks_for_ever: bool


class QueuedClass(NamedTuple):
    """What a queued class says of itself, wherever it is sent."""

    name: str
    span: Span
    tries: Traced[Number]
    has_backoff: bool
    retries_until: bool
    fails_at_first_exception: bool
    middleware: tuple[Middleware, ...]
    unique: bool
    unique_expires: bool
    shares_one_lock: bool
    ignored: tuple[IgnoredSetting, ...]
    env_calls: tuple[Span, ...]

    @property
    def title(self) -> str:
        return short_name(self.name)


class Monitor(NamedTuple):
    """A queue that something watches. `queue` is a joined list for the pool of an unbalanced supervisor."""

    tool: Literal["waits", "queue:monitor"]
    connection: str | None
    queue: str
    span: Span
    is_harmless: bool = False
    """The entry of the published file, which repeats what applies without it."""


class Gap(NamedTuple):
    """Something that could not be checked."""

    what: str
    reason: str
    span: Span
