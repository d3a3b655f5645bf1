"""Functions of arrays. Items keep their origins, and arrays their doubts."""

from collections.abc import Callable
from functools import reduce

from horizon_lint.php.conditions import choose, decide
from horizon_lint.php.frames import Call, Native
from horizon_lint.php.library import Library
from horizon_lint.php.objects import read_property
from horizon_lint.php.operators import as_array, binary, key_of, merge, next_index, replace_recursive, truth
from horizon_lint.php.scalars import UndecidedError, to_string
from horizon_lint.php.values import (
    ABSENT,
    FALSE,
    TRUE,
    Array,
    Choice,
    Key,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    is_null,
    list_of,
    text_of,
    unknown_from,
)

library = Library()


def of_values(names: str, least: int, most: int = 99) -> Callable[[Callable[..., Value]], Native]:
    """Register a function that is given the call, and then its arguments as single values."""

    def register(function: Callable[..., Value]) -> Native:
        def native(call: Call) -> Value:
            def apply(values: list[Value]) -> Value:
                try:
                    return function(call, *values)
                except UndecidedError:
                    causes = [value.rest or value if isinstance(value, Array) else value for value in values]
                    return unknown_from(causes, f"{call.name}() is given values that only run time decides", call.span)

            if call.named or not least <= len(call.arguments) <= most:
                return call.unknown()
            return call.machine.combine(call.arguments, apply)

        return library.function(names)(native)

    return register


def exact(value: Value) -> Array:
    if not (array := as_array(value)).exact:
        raise UndecidedError
    return array


def key_value(array: Array, key: Key) -> Value:
    return key if isinstance(key, Unknown) else Known(key, array.key_spans.get(key))


def map_items(call: Call, array: Array, function: Callable[[Value, Value], Value]) -> Array:
    """Apply a function of item and key. Items out of sight are stood for by one more call, with unknowns."""
    machine = call.machine

    def apply(key: Key, slot: Slot) -> Value:
        # Only in a sparse array does ABSENT mean that there is no item. Elsewhere it is a null like any other.
        return machine.each(
            slot, lambda item: item if item is ABSENT and array.sparse else function(item, key_value(array, key))
        )

    result = array.holding({key: apply(key, slot) for key, slot in array.slots.items()})
    if array.rest:
        with machine.perhaps():
            sample = function(array.rest.derived(), array.rest.derived())
        result.slots[array.rest.derived()] = sample
        result.rest, result.sparse = sample if isinstance(sample, Unknown) else None, True
    return result


def filter_items(call: Call, array: Array, test: Callable[[Value, Value], Value], *, keep: bool = True) -> Array:
    def apply(item: Value, key: Value) -> Value:
        decision = decide(call.machine, test(item, key), call.machine.serial())
        return choose(call.machine, decision, lambda verdict: item if verdict == keep else ABSENT)

    tested = map_items(call, Array(array.slots, sparse=array.sparse, key_spans=array.key_spans), apply)
    result = array.holding({key: slot for key, slot in tested.slots.items() if slot is not ABSENT})
    result.sparse |= any(isinstance(slot, Choice) for slot in result.slots.values())
    return result


def column_of(call: Call, item: Value, name: Value) -> Value:
    if isinstance(item, Object) and (field := text_of(name)):
        return force(read_property(call.machine, item, field))
    return as_array(item).get(key_of(name)) if isinstance(name, Known) else unknown_from([name], "", call.span)


def _through(call: Call, callback: Value, item: Value) -> Value:
    return item if is_null(callback) else call.invoke(callback, item)


@of_values("array_map", 2, 2)
def _map(call: Call, callback: Value, array: Value) -> Value:
    return map_items(call, as_array(array), lambda item, _: _through(call, callback, item))


@of_values("array_filter", 1, 2)
def _filter(call: Call, array: Value, callback: Value = ABSENT) -> Value:
    return filter_items(call, as_array(array), lambda item, _: _through(call, callback, item))


@of_values("array_merge", 0)
def _merge(call: Call, *arrays: Value) -> Value:
    return merge(map(as_array, arrays), call.span)


@of_values("array_replace", 1)
def _replace(call: Call, *arrays: Value) -> Value:
    result = Array({}, call.span)
    for array in map(exact, arrays):
        result.slots |= array.slots
        result.key_spans |= array.key_spans
    return result


@of_values("array_replace_recursive", 1)
def _replace_recursive(_: Call, *arrays: Value) -> Value:
    listed: list[Value] = [as_array(array) for array in arrays]
    return reduce(replace_recursive, listed)


@of_values("array_values iterator_to_array", 1, 1)
def values(_: Call, array: Value) -> Value:
    return as_array(array).listing(as_array(array).slots.values())


@of_values("array_keys", 1, 1)
def keys(_: Call, array: Value) -> Value:
    return exact(array).listing(key_value(exact(array), key) for key in exact(array).slots)


@of_values("array_unique", 1, 1)
def unique(_: Call, value: Value) -> Value:
    array = as_array(value)
    first: dict[object, tuple[Key, Value]] = {}
    for key, item in array.items():
        first.setdefault(to_string(item.value) if isinstance(item, Known) else item, (key, item))
    result = array.holding(dict(first.values()))
    result.sparse |= not all(isinstance(item, Known) for _, item in first.values())
    return result


@of_values("array_column", 2, 2)
def column(call: Call, array: Value, name: Value) -> Value:
    items = map_items(call, as_array(array), lambda item, _: column_of(call, item, name))
    return items.listing(slot for slot in items.slots.values() if slot is not ABSENT)


@of_values("array_combine", 2, 2)
def _combine(call: Call, names: Value, items: Value) -> Value:
    return _keyed(call, exact(names).values(), exact(items).values())


@of_values("array_fill_keys", 2, 2)
def _fill_keys(call: Call, names: Value, item: Value) -> Value:
    return _keyed(call, exact(names).values(), [item] * len(exact(names).slots))


def _keyed(call: Call, names: list[Value], items: list[Value]) -> Value:
    if len(names) != len(items) or not all(isinstance(n, Known) and type(n.value) in (str, int) for n in names):
        raise UndecidedError
    return Array(dict(zip(map(key_of, names), items, strict=True)), call.span)


def _texts(array: Value) -> list[str]:
    items = exact(array).values()
    if len(known := [to_string(item.value) for item in items if isinstance(item, Known)]) < len(items):
        raise UndecidedError
    return known


@of_values("array_diff array_intersect", 2, 2)
def difference(call: Call, array: Value, other: Value) -> Value:
    others, keep = set(_texts(other)), "intersect" in call.name
    pairs = zip(exact(array).items(), _texts(array), strict=True)
    return exact(array).holding({key: item for (key, item), text in pairs if (text in others) == keep})


@of_values("array_reverse", 1, 1)
def _reverse(call: Call, array: Value) -> Value:
    return merge([exact(array).holding(dict(reversed(exact(array).slots.items())))], call.span)


@of_values("array_chunk", 2, 3)
def chunk(call: Call, array: Value, *_: Value) -> Value:
    """Which item falls in which chunk is not followed: any chunk may hold any of them."""
    items = as_array(array)
    if items.exact and not items.slots:
        return items
    piece = Array(items.slots, items.span, items.rest, True)
    return Array({Unknown("it is a position in a list", call.span): piece}, call.span, sparse=True)


@of_values("count sizeof", 1, 1)
def count(call: Call, array: Value) -> Value:
    return Known(len(exact(array).slots), call.span)


@of_values("in_array", 2, 3)
def contains(_: Call, wanted: Value, array: Value, strict: Value = FALSE) -> Value:
    items = as_array(array)
    if not isinstance(strict, Known):
        raise UndecidedError
    verdicts = [truth(binary("===" if truth(strict) else "==", wanted, item, None)) for item in items.values()]
    if True not in verdicts and (None in verdicts or not items.exact):
        raise UndecidedError
    return TRUE if True in verdicts else FALSE


@of_values("array_key_exists key_exists", 2, 2)
def _has_key(call: Call, key: Value, array: Value) -> Value:
    if isinstance(name := key_of(key), Unknown):
        raise UndecidedError
    return Known(name in exact(array).slots, call.span)


@of_values("min max", 1)
def _extreme(call: Call, *arguments: Value) -> Value:
    options = exact(arguments[0]).values() if len(arguments) == 1 else list(arguments)
    if not options:
        raise UndecidedError
    best = options[0]
    for option in options[1:]:
        better = truth(binary("<" if call.name == "min" else ">", option, best, None))
        tied = truth(binary("==", option, best, None)) and not truth(binary("===", option, best, None))
        if better is None or (tied and text_of(option) is text_of(best) is None):
            raise UndecidedError
        best = option if better else best
    return best


@of_values("array_sum", 1, 1)
def _sum(call: Call, array: Value) -> Value:
    start: Value = Known(0, call.span)
    return reduce(lambda total, item: binary("+", total, item, call.span), exact(array).values(), start)


@library.function("array_push array_unshift")
def _push(call: Call) -> Value:
    def add(value: Value) -> Value:
        array, extra = as_array(value), call.arguments[1:]
        if call.name == "array_unshift":
            return merge([list_of(extra), array], array.span)
        return array.holding(array.slots | dict(enumerate(extra, next_index(array))))

    if call.arguments:
        call.arguments[0] = call.machine.each(call.arguments[0], add)
    return Unknown("it is computed at run time", call.span)


@library.function("array_shift array_pop")
def _take(call: Call) -> Value:
    array = call.argument(0)
    if not (
        isinstance(array, Array) and array.exact and array.slots and list(array.slots) == list(range(len(array.slots)))
    ):
        return _rearrange(call)
    items = list(array.slots.values())
    taken = items.pop(0 if call.name == "array_shift" else -1)
    call.arguments[0] = array.listing(items)
    return force(taken)


@library.function("array_splice array_walk sort rsort usort asort ksort uasort shuffle")
def _rearrange(call: Call) -> Value:
    def blur(value: Value) -> Value:
        array = as_array(value)
        return Array(
            {Unknown("the list is reordered"): item for item in array.slots.values()}, array.span, array.rest, True
        )

    result = call.unknown()
    if call.arguments:
        call.arguments[0] = call.machine.each(call.arguments[0], blur)
    return result
