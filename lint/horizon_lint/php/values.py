"""What the evaluator computes with. Every value knows where it came from, and an unknown one knows why."""

from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from horizon_lint.sources.text import Span

if TYPE_CHECKING:
    from horizon_lint.php.declarations import Class, Function
    from horizon_lint.php.frames import Frame

type Scalar = str | int | float | bool | None
type Key = str | int | Unknown
type Slot = Value | Lazy
type Path = tuple[tuple[Hashable, bool], ...]
"""The run-time conditions that lead to a point, and how each came out."""
type Need = Literal["caller", "subclass", "instance"]
"""What could settle an unknown: a call's arguments, the class that inherits the code, or the object that runs it."""


class Source(NamedTuple):
    """Something outside the PHP that went into a value, such as an environment variable."""

    kind: Literal["setting", "example", "fallback", "framework", "assumption", "uncached"]
    text: str
    variable: str | None = None
    span: Span | None = None


class Taint(NamedTuple):
    """A mark that passes to whatever is computed from a value."""

    label: str
    span: Span


class Value:
    __slots__ = ("span",)
    span: Span | None


class Known(Value):
    """`literal` says that the span holds exactly this value, so an edit there would change it."""

    __slots__ = ("literal", "sources", "value")

    def __init__(
        self, value: Scalar, span: Span | None = None, sources: tuple[Source, ...] = (), literal: bool = False
    ) -> None:
        self.value = value
        self.span = span
        self.sources = sources
        self.literal = literal


class Unknown(Value):
    """`parts` are a string's known pieces, with None for each gap. `type` is the class that it is declared to be."""

    __slots__ = ("needs", "parts", "reason", "taint", "type")

    def __init__(
        self,
        reason: str,
        span: Span | None = None,
        *,
        type: str | None = None,
        needs: Need | None = None,
        taint: Taint | None = None,
        parts: tuple[str | None, ...] = (),
    ) -> None:
        self.reason = reason
        self.span = span
        self.type = type
        self.needs = needs
        self.taint = taint
        self.parts = parts

    def derived(self, type: str | None = None) -> Unknown:
        return Unknown(self.reason, self.span, type=type, needs=self.needs, taint=self.taint)


class Choice(Value):
    """One of two, by a condition that only run time decides. Choices on one condition go together."""

    __slots__ = ("condition", "no", "yes")

    def __init__(self, condition: Hashable, yes: Slot, no: Slot) -> None:
        self.condition = condition
        self.yes = yes
        self.no = no
        self.span = None


class Lazy:
    """A value that is worked out on first use."""

    __slots__ = ("compute", "value")

    def __init__(self, compute: Callable[[], Value]) -> None:
        self.compute: Callable[[], Value] | None = compute
        self.value: Value = CIRCULAR


def force(slot: Slot) -> Value:
    if isinstance(slot, Value):
        return slot
    if compute := slot.compute:
        slot.compute = None
        try:
            slot.value = compute()
        except BaseException:
            slot.compute = compute
            raise
    return slot.value


def peek(slot: Slot | None) -> Slot | None:
    """The value if it has been worked out already."""
    return slot.value if isinstance(slot, Lazy) and slot.compute is None else slot


class Array(Value):
    """Never changed once built. `rest` stands for unlisted items; if `sparse`, some listed may be absent."""

    __slots__ = ("key_spans", "rest", "slots", "sparse")

    def __init__(
        self,
        slots: dict[Key, Slot],
        span: Span | None = None,
        rest: Unknown | None = None,
        sparse: bool = False,
        key_spans: dict[Key, Span] | None = None,
    ) -> None:
        self.slots = slots
        self.span = span
        self.rest = rest
        self.sparse = sparse
        self.key_spans = key_spans or {}

    @property
    def exact(self) -> bool:
        return not (self.rest or self.sparse)

    def get(self, key: Key) -> Value:
        if key in self.slots:
            return force(self.slots[key])
        return self.rest.derived() if self.rest else ABSENT

    def items(self) -> list[tuple[Key, Value]]:
        return [(key, force(slot)) for key, slot in self.slots.items()]

    def values(self) -> list[Value]:
        return [force(slot) for slot in self.slots.values()]

    def holding(self, slots: dict[Key, Slot]) -> Array:
        """Other items, with the same doubts."""
        return Array(slots, self.span, self.rest, self.sparse, self.key_spans)

    def listing(self, slots: Iterable[Slot]) -> Array:
        return Array(dict(enumerate(slots)), self.span, self.rest, self.sparse)


def list_of(slots: Iterable[Slot], span: Span | None = None, rest: Unknown | None = None) -> Array:
    return Array(dict(enumerate(slots)), span, rest)


class Object(Value):
    """An instance. An `opaque` one was made out of sight, so only its class is known.

    Statements that mention a `watched` one are never put off.
    """

    __slots__ = ("born", "cls", "doubt", "name", "opaque", "properties", "serial", "watched")

    def __init__(self, name: str, cls: Class | None, span: Span | None, born: Path = (), serial: int = 0) -> None:
        self.name = name
        self.cls = cls
        self.span = span
        self.born = born
        self.serial = serial
        self.properties: dict[str, Slot] = {}
        self.opaque = False
        self.watched = True
        self.doubt: Unknown | None = None

    def copy(self) -> Object:
        copy = Object(self.name, self.cls, self.span, self.born, self.serial)
        copy.properties, copy.doubt = self.properties.copy(), self.doubt
        copy.opaque, copy.watched = self.opaque, self.watched
        return copy


class Case(Object):
    """A case of an enum. There is one object for each, so they compare by identity."""

    __slots__ = ()

    def __init__(self, cls: Class, span: Span) -> None:
        super().__init__(cls.name, cls, span)
        self.watched = False


class Closure(Value):
    __slots__ = ("called", "captured", "frame", "function", "nesting", "references")

    def __init__(
        self, function: Function, frame: Frame, captured: dict[str, Slot], references: tuple[str, ...], span: Span
    ) -> None:
        self.function = function
        self.frame = frame
        self.captured = captured
        self.references = references
        self.nesting = frame.nesting
        self.span = span
        self.called = False


class Bound(Value):
    """A first-class callable such as `trim(...)`."""

    __slots__ = ("invoke",)

    def __init__(self, invoke: Callable[[list[Slot]], Value], span: Span) -> None:
        self.invoke = invoke
        self.span = span


NULL = Known(None)
TRUE = Known(True)
FALSE = Known(False)
ABSENT = Known(None)
"""What was never set. It reads as null."""
NEVER = Unknown("this code throws")
"""The result of code that does not come back."""
CIRCULAR = Unknown("its definition refers to itself")


def is_null(value: Value) -> bool:
    return isinstance(value, Known) and value.value is None


def text_of(value: Value) -> str | None:
    return value.value if isinstance(value, Known) and isinstance(value.value, str) else None


def sources_of(values: Iterable[Value]) -> tuple[Source, ...]:
    return tuple(dict.fromkeys(source for value in values if isinstance(value, Known) for source in value.sources))


def from_env_file(sources: Iterable[Source]) -> bool:
    return any(source.kind in ("setting", "example") for source in sources)


def taint_of(slot: Slot | None, depth: int = 3) -> Taint | None:
    match peek(slot):
        case Unknown(taint=taint):
            return taint
        case Choice(yes=yes, no=no) if depth:
            return taint_of(yes, depth - 1) or taint_of(no, depth - 1)
        case Array(slots=slots, rest=rest) if depth:
            return next(filter(None, (taint_of(item, depth - 1) for item in (rest, *slots.values()))), None)
    return None


def unknown_from(values: Iterable[Slot], reason: str, span: Span | None) -> Unknown:
    """The result of an operation that cannot be done. It inherits the first unknown operand's reason."""
    operands = [peek(value) for value in values]
    cause = next((value for value in operands if isinstance(value, Unknown)), None)
    result = cause.derived() if cause else Unknown(reason, span)
    result.taint = next(filter(None, map(taint_of, operands)), None)
    return result
