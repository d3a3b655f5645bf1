"""Operators on values that may be arrays, objects or unknown."""

from collections.abc import Iterable, Sequence

from horizon_lint.php.scalars import BINARY, MAX_STRING_LENGTH, UndecidedError, to_key, to_string, truthy
from horizon_lint.php.values import (
    Array,
    Case,
    Choice,
    Key,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    from_env_file,
    is_null,
    sources_of,
    unknown_from,
)
from horizon_lint.sources.text import Span

MAX_ARRAY_LENGTH = 20_000
_EQUALITY = {"===": True, "==": True, "!==": False, "!=": False, "<>": False}


def truth(value: Value) -> bool | None:
    match value:
        case Known():
            return truthy(value.value)
        case Unknown():
            return True if any(part and part != "0" for part in value.parts) else None
        case Array():
            if any(isinstance(slot, Known | Object | Array) for slot in value.slots.values()):
                return True
            return bool(value.slots) if value.exact else None
    return True


def key_of(value: Value) -> Key:
    try:
        if isinstance(value, Known):
            return to_key(value.value)
    except UndecidedError:
        pass
    if isinstance(value, Unknown):
        return value
    return unknown_from([value], "an array key is computed at run time", value.span)


def concatenate(values: Sequence[Value], span: Span | None) -> Value:
    pieces: list[str | None] = []
    for value in values:
        if isinstance(value, Object) and not value.cls and isinstance(inner := value.properties.get("string"), Value):
            value = inner
        try:
            if isinstance(value, Known):
                pieces.append(to_string(value.value))
            else:
                pieces += value.parts if isinstance(value, Unknown) and value.parts else [None]
        except UndecidedError:
            pieces.append(None)
    if sum(len(piece or " ") for piece in pieces) > MAX_STRING_LENGTH:
        return Unknown("the string is too long to follow", span)
    if None not in pieces:
        return Known("".join(filter(None, pieces)), span, sources_of(values))
    result = unknown_from(values, "part of the string is computed at run time", span)
    result.span = span or result.span
    # Known pieces may be shown to users, so a piece of an env file's value is never kept as one.
    if not from_env_file(sources_of(values)):
        result.parts = tuple(pieces)
    return result


def binary(symbol: str, left: Value, right: Value, span: Span | None) -> Value:
    if symbol == ".":
        return concatenate([left, right], span)
    if isinstance(left, Known) and isinstance(right, Known):
        try:
            return Known(BINARY[symbol](left.value, right.value), span, sources_of([left, right]))
        except UndecidedError, KeyError:
            pass
    elif symbol == "+" and (isinstance(left, Array) or isinstance(right, Array)):
        return _union(as_array(left), as_array(right), span)
    elif symbol in _EQUALITY and (same := _equal(left, right, strict=len(symbol) == 3)) is not None:
        return Known(same == _EQUALITY[symbol], span)
    return unknown_from([left, right], f"the result of {symbol} is not known", span)


def _equal(left: Value, right: Value, *, strict: bool) -> bool | None:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return None
    if isinstance(left, Object) and isinstance(right, Object):
        return left is right if isinstance(left, Case) and isinstance(right, Case) else None
    for array, other in ((left, right), (right, left)):
        if isinstance(array, Array) and isinstance(other, Array) and array.exact and not array.slots:
            return None if (filled := truth(other)) is None else not filled
    if type(left) is not type(right) and (
        strict or (Object in (type(left), type(right)) and any(map(is_null, (left, right))))
    ):
        return False
    return None


def _union(left: Array, right: Array, span: Span | None) -> Value:
    if not left.exact:
        return unknown_from([left.rest or left], "the array's keys are not known", span)
    extra = {key: slot for key, slot in right.slots.items() if key not in left.slots}
    return Array(left.slots | extra, span, right.rest, right.sparse, right.key_spans | left.key_spans)


def as_array(value: Value) -> Array:
    """Any value as a collection of items. What is not an array becomes one with unknown items."""
    if isinstance(value, Array):
        return value
    if isinstance(value, Object) and not value.cls and isinstance(inner := value.properties.get("items"), Array):
        return inner
    return Array({}, value.span, unknown_from([value], "the items are computed at run time", value.span))


def merge(arrays: Iterable[Array], span: Span | None) -> Value:
    """`array_merge`, which is also what spreading does."""
    result = Array({}, span)
    count = 0
    for array in arrays:
        if array.rest:
            # Items out of sight may replace any that has a name.
            result.slots = {k: slot if isinstance(k, int) else array.rest.derived() for k, slot in result.slots.items()}
        for key, slot in array.slots.items():
            if isinstance(key, int):
                result.slots[count] = slot
                count += 1
            else:
                result.slots[key] = over(result.slots.get(key), slot) if array.sparse else slot
        result.rest = result.rest or array.rest
        result.sparse |= array.sparse
        result.key_spans |= array.key_spans
        if len(result.slots) > MAX_ARRAY_LENGTH:
            return Unknown("the array is too long to follow", span)
    return result


def over(old: Slot | None, new: Slot) -> Slot:
    """What a key holds once an item that may be absent is laid over it."""
    return Unknown("the item is set only on some runs") if old is not None and isinstance(new, Choice) else new


def next_index(array: Array) -> int:
    last = next(reversed(array.slots), None)
    if last == len(array.slots) - 1 and len(array.slots) not in array.slots and len(array.slots) > 64:
        return len(array.slots)  # a long list, which is not worth searching on every append
    return max((key + 1 for key in array.slots if isinstance(key, int) and key >= 0), default=0)


def replace_recursive(base: Value, other: Value, done: dict[tuple[Value, Value], Value] | None = None) -> Value:
    """`array_replace_recursive`: lists merge index by index. Arrays that are held many times over merge once."""
    done = {} if done is None else done
    if (pair := (base, other)) in done:
        return done[pair]
    if not isinstance(other, Array):
        return other
    if isinstance(base, Unknown | Choice):
        base = as_array(base)
    if not isinstance(base, Array):
        return other
    slots = dict(base.slots)
    if other.rest:
        slots = dict.fromkeys(slots, other.rest.derived())
    for key, value in other.items():
        slots[key] = replace_recursive(base.get(key), value, done) if key in base.slots or base.rest else value
    spans = base.key_spans | other.key_spans
    span = other.span if other.slots else base.span
    done[pair] = Array(slots, span, base.rest or other.rest, base.sparse or other.sparse, spans)
    return done[pair]
