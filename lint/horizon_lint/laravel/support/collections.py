"""Collections and `Arr`. A pipeline that starts from an unknown value still shows what it would hold."""

from collections.abc import Callable

from horizon_lint.laravel.hierarchy import COLLECTION
from horizon_lint.php.builtins import arrays
from horizon_lint.php.builtins.arrays import filter_items, map_items
from horizon_lint.php.builtins.text import implode
from horizon_lint.php.deferral import is_live
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array, merge
from horizon_lint.php.paths import Outcome
from horizon_lint.php.targets import with_item
from horizon_lint.php.values import (
    ABSENT,
    Array,
    Closure,
    Key,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    is_null,
    list_of,
    peek,
)

ARR = r"illuminate\support\arr"
library = Library()
type Step = Callable[[Call, Array], Value]


def _collection(call: Call, items: Value) -> Value:
    def wrap(value: Value) -> Value:
        instance = call.machine.new_object(COLLECTION, call.span)
        instance.properties["items"], instance.watched = _listed(value), False
        return instance

    return call.machine.each(items, wrap)


def is_collection(value: Value) -> bool:
    return isinstance(value, Object) and value.cls is None and "items" in value.properties


def _listed(value: Value) -> Array:
    if isinstance(value, Array | Unknown) or is_collection(value):
        return as_array(value)
    return list_of([] if is_null(value) else [value], value.span)


@library.function("collect")
@library.method(COLLECTION, "make wrap")
def _collect(call: Call) -> Value:
    return _collection(call, call.argument(0))


@library.method(COLLECTION, "__construct")
def _construct(call: Call) -> Value:
    assert isinstance(call.receiver, Object)
    call.receiver.properties["items"] = _listed(call.argument(0))
    return call.receiver


@library.method(ARR, "wrap")
def _wrap(call: Call) -> Value:
    return call.machine.each(call.argument(0), _listed)


def _map(call: Call, items: Array) -> Array:
    if items.exact and not items.slots and is_live(call.argument(0)):
        items = Array({}, rest=Unknown("the collection is filled out of sight", call.span))
    return map_items(call, items, lambda item, key: call.invoke(call.argument(0), item, key))


def _map_into(call: Call, items: Array) -> Array:
    name = call.argument(0)
    cls = call.machine.index.find(str(name.value)) if isinstance(name, Known) else None
    return map_items(
        call, items, lambda item, _: call.machine.instantiate(cls, call.forward("", [item])) if cls else call.unknown()
    )


def _spread(call: Call, items: Array) -> list[Array]:
    """The arrays that a list's items hold."""
    found = [Array({}, rest=items.rest, sparse=items.sparse)]
    for slot in items.slots.values():
        for path, item in call.machine.arms(slot):
            inner = _listed(item)
            found.append(Array(inner.slots, inner.span, inner.rest, inner.sparse or bool(path), inner.key_spans))
    return found


def _flatten(call: Call, items: Array, depth: int = 4) -> Value:
    nested = any(
        isinstance(item, Array) or is_collection(item) for s in items.slots.values() for _, item in call.machine.arms(s)
    )
    if not nested or not depth:
        return items.listing(items.slots.values())
    flat = merge([inner.listing(inner.slots.values()) for inner in _spread(call, items)], call.span)
    return _flatten(call, as_array(flat), depth - 1)


def _map_with_keys(call: Call, items: Array) -> Value:
    pairs = _spread(call, _map(call, items))
    slots: dict[Key, Slot] = {key: slot for pair in pairs for key, slot in pair.slots.items()}
    rest = next((pair.rest for pair in pairs if pair.rest), None)
    spans = {key: span for pair in pairs for key, span in pair.key_spans.items()}
    return Array(slots, call.span, rest, any(pair.sparse for pair in pairs), spans)


def _filter(call: Call, items: Array) -> Value:
    callback = call.argument(0)
    if callback is not ABSENT and not isinstance(callback, Closure):
        return _some(call, items)

    def test(item: Value, key: Value) -> Value:
        return item if callback is ABSENT else call.invoke(callback, item, key)

    return filter_items(call, items, test, keep=call.name != "reject")


def _some(call: Call, items: Array) -> Value:
    """Any of the items, in any order."""
    call.unknown()
    return Array(items.slots, items.span, items.rest, True, items.key_spans)


def _as_function(function: Callable[[Call], Value], name: str, most: int) -> Step:
    def step(call: Call, items: Array) -> Value:
        if len(call.arguments) > most:
            return _some(call, items) if name == "array_unique" else call.unknown()
        return function(call.forward(name, [items, *call.arguments]))

    return step


_STEPS: dict[str, Step] = {
    "map": _map,
    "mapinto": _map_into,
    "mapwithkeys": _map_with_keys,
    "flatmap": lambda call, items: merge(_spread(call, _map(call, items)), call.span),
    "collapse": lambda call, items: merge(_spread(call, items), call.span),
    "flatten": lambda call, items: _flatten(call, items, 1 if call.arguments else 4),
    "filter": _filter,
    "reject": _filter,
    "merge": lambda call, items: call.machine.each(
        call.argument(0), lambda more: merge([items, _listed(more)], call.span)
    ),
    "values": _as_function(arrays.values, "array_values", 0),
    "keys": _as_function(arrays.keys, "array_keys", 0),
    "unique": _as_function(arrays.unique, "array_unique", 0),
    "pluck": _as_function(arrays.column, "array_column", 1),
    "diff": _as_function(arrays.difference, "array_diff", 1),
    "chunk": _as_function(arrays.chunk, "array_chunk", 1),
    "collect": lambda _, items: items,
    "lazy": lambda _, items: items,
    "tobase": lambda _, items: items,
    **dict.fromkeys(
        "sort sortby sortbydesc sortdesc reverse shuffle take skip slice where wherenotnull".split(), _some
    ),
}
_STEPS["concat"] = _STEPS["merge"]
_RESULTS: dict[str, Step] = {
    "all": lambda _, items: items,
    "toarray": lambda _, items: items,
    "count": _as_function(arrays.count, "count", 0),
    "implode": lambda call, items: implode(call.forward("implode", [*call.arguments, items])),
    "pipe": lambda call, items: call.invoke(call.argument(0), _collection(call, items)),
}
_RESULTS["join"] = _RESULTS["implode"]


@library.method(COLLECTION, " ".join([*_STEPS, *_RESULTS]))
def _step(call: Call) -> Value:
    items = as_array(call.receiver)
    if call.name in _RESULTS:
        return _RESULTS[call.name](call, items)
    return _collection(call, _STEPS[call.name](call, items))


@library.method(ANY, "map flatMap mapWithKeys mapInto")
def _step_from_unknown(call: Call) -> Value:
    builds_something = call.name == "mapinto" or any(is_live(slot) for slot in call.arguments)
    return _step(call) if builds_something and isinstance(call.receiver, Unknown) else call.unknown()


@library.method(COLLECTION, "times")
def _times(call: Call) -> Value:
    return _step(call.forward("map", call.arguments[1:]))


@library.method(ARR, "map mapWithKeys flatten collapse pluck")
def _array_step(call: Call) -> Value:
    inner = call.forward(call.name, call.arguments[1:])
    return call.machine.each(call.argument(0), lambda array: _STEPS[call.name](inner, as_array(array)))


@library.method(COLLECTION, "each transform push add prepend put")
def _change(call: Call) -> Value:
    collection = call.receiver
    if not isinstance(collection, Object):
        return call.unknown()
    held = as_array(collection)
    items: Slot = held
    birth = collection.born, collection.serial, Outcome.RETURN
    if call.name == "each":
        callback = peek(call.arguments[0]) if call.arguments else None
        if isinstance(callback, Closure) and callback.references and held.rest:
            call.unknown()
        else:
            _map(call, held)
    elif call.name == "transform":
        items = _map(call, held)
    elif call.name == "put":
        items = with_item(call.frame, items, [call.argument(0)], call.argument(1), birth)
    else:
        for slot in call.arguments[: 1 if call.name == "prepend" else None]:
            items = with_item(call.frame, items, [None], slot, birth)
    collection.properties["items"] = as_array(force(items))
    return collection
