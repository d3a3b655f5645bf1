"""Assignment, and the places that can be assigned to."""

from collections.abc import Callable
from itertools import pairwise

from tree_sitter import Node

from horizon_lint.php import objects
from horizon_lint.php.conditions import choose, decide, is_set
from horizon_lint.php.deferral import defer
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.operators import MAX_ARRAY_LENGTH, as_array, binary, key_of, next_index, truth
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.paths import Outcome
from horizon_lint.php.values import (
    ABSENT,
    NULL,
    TRUE,
    Array,
    Choice,
    Known,
    Object,
    Path,
    Slot,
    Unknown,
    Value,
    force,
    is_null,
    unknown_from,
)

PROPERTY_ACCESS = ("member_access_expression", "nullsafe_member_access_expression")


def assignment(frame: Frame, node: Node) -> Value:
    value = frame.evaluate(field(node, "right"))
    assign(frame, field(node, "left"), value)
    return value


def assignment_statement(frame: Frame, node: Node) -> None:
    """An assignment whose own value nobody reads, so that the right side can wait."""
    left, right = field(node, "left"), field(node, "right")
    assign(frame, left, frame.evaluate(right) if left.type == "variable_name" else defer(frame, right))


def reference_assignment(frame: Frame, node: Node) -> Value:
    shared = Unknown("it is changed through a reference", frame.file.span(node))
    assign(frame, field(node, "left"), shared)
    assign(frame, field(node, "right"), shared)
    return shared


def augmented_assignment(frame: Frame, node: Node) -> Value:
    left, right, symbol = field(node, "left"), field(node, "right"), field(node, "operator").type[:-1]
    if symbol == "??":
        return coalesce(frame, left, frame.evaluate(left), lambda: assignment(frame, node))
    operands, span = [frame.evaluate(left), frame.evaluate(right)], frame.file.span(node)
    value = frame.machine.combine(operands, lambda pair: binary(symbol, pair[0], pair[1], span))
    assign(frame, left, value)
    return value


def update(frame: Frame, node: Node) -> Value:
    target, span = field(node, "argument"), frame.file.span(node)
    symbol = "+" if "++" in (node.children[0].type, node.children[-1].type) else "-"

    def step(value: Value) -> Value:
        is_number = isinstance(value, Known) and type(value.value) in (int, float)
        return binary(symbol, value, Known(1), span) if is_number else frame.unknown(node)

    old = frame.evaluate(target)
    new = frame.machine.each(old, step)
    assign(frame, target, new)
    return old if node.children[0] == target else new


def coalesce(frame: Frame, node: Node, value: Value, fallback: Callable[[], Value]) -> Value:
    decision = decide(frame.machine, value, ("isset", frame.condition(node, value)), is_set)
    return choose(frame.machine, decision, lambda present: value if present else fallback())


def equals_any(frame: Frame, symbol: str, subject: Value, options: list[Node]) -> Value:
    def test(values: list[Value]) -> Value:
        results = [binary(symbol, values[0], option, None) for option in values[1:]]
        if any(map(truth, results)):
            return TRUE
        return next((result for result in results if isinstance(result, Unknown)), results[0])

    return frame.machine.combine([subject, *map(frame.evaluate, options)], test)


def subscript_expression(frame: Frame, node: Node) -> Value:
    holder, *key = parts(node)
    return subscript(frame, node, frame.evaluate(holder), frame.evaluate(key[0])) if key else frame.unknown(node)


def subscript(frame: Frame, node: Node, holder: Value, key: Value) -> Value:
    def read(pair: list[Value]) -> Value:
        container, index = pair
        if isinstance(container, Array):
            return item_of(frame, container, index)
        if isinstance(container, Object) or (isinstance(container, Unknown) and container.type):
            return frame.machine.call_method(container, Call(frame, frame.file.span(node), "offsetget", [index]))
        return NULL if is_null(container) else unknown_from(pair, "it is computed at run time", frame.file.span(node))

    return frame.machine.combine([holder, key], read)


def item_of(frame: Frame, array: Array, index: Value) -> Value:
    key = key_of(index)
    if isinstance(key, int) and array.rest:
        return array.rest.derived()  # the items out of sight may stand before those that are listed
    if not isinstance(key, Unknown):
        return frame.machine.narrow(array.get(key))
    if not array.exact or not 0 < len(array.slots) <= 64:
        return key
    # A lookup table read with a run-time key gives each of its entries.
    *entries, (_, result) = array.slots.items()
    for name, slot in reversed(entries):
        result = Choice((index, name), slot, result)
    return force(result)


def assign(frame: Frame, target: Node, slot: Slot) -> None:
    kind = target.type
    if kind == "by_ref":
        assign(frame, parts(target)[0], slot)
    elif kind == "list_literal":
        _destructure(frame, target, force(slot))
    else:
        keys: list[Value | None] = []
        while target.type == "subscript_expression":
            target, *key = parts(target)
            keys.insert(0, frame.evaluate(key[0]) if key else None)
        store(frame, target, keys, slot)


def store(frame: Frame, target: Node, keys: list[Value | None], slot: Slot) -> None:
    """Write to a variable or property, or with `keys` to an item inside it. A key of None appends."""
    machine = frame.machine
    if machine.on_write:
        machine.on_write(frame.file.span(target), keys, slot)
    if target.type == "variable_name":
        name = frame.file.text(target)[1:]
        old = frame.variables.get(name, ABSENT)
        frame.variables[name] = with_item(frame, old, keys, slot, (frame.born, frame.serial, Outcome.BREAK))
    elif target.type in PROPERTY_ACCESS:
        name_value = objects.member_name(frame, field(target, "name"))
        for holder in machine.split(frame.evaluate(field(target, "object"))):
            if not isinstance(holder, Object):
                continue
            if not isinstance(name_value, str):
                holder.doubt = name_value
            elif keys and not holder.opaque:
                old = objects.read_property(machine, holder, name_value)
                birth = holder.born, holder.serial, Outcome.RETURN
                holder.properties[name_value] = with_item(frame, old, keys, slot, birth)
            elif not holder.opaque:
                objects.write_property(machine, holder, name_value, slot)


def with_item(
    frame: Frame, holder: Slot, keys: list[Value | None], slot: Slot, birth: tuple[Path, int, Outcome]
) -> Slot:
    """A copy of an array with one item written. A conditional write marks the item, so copies do not multiply."""
    machine = frame.machine
    if not keys:
        return machine.written(slot, holder, *birth)
    current = force(holder)
    if isinstance(current, Choice):
        return _with_item_in_each(frame, current, keys, slot, birth)
    if isinstance(current, Object):
        return current
    array = Array({}) if is_null(current) else as_array(current)
    if len(array.slots) > MAX_ARRAY_LENGTH:
        return Unknown("the array is too long to follow", array.span)
    key = next_index(array) if keys[0] is None else key_of(keys[0])
    old = array.slots.get(key) or (array.get(key) if keys[0] is not None and keys[1:] else ABSENT)
    item = with_item(frame, old, keys[1:], slot, birth)
    result = array.holding(array.slots | {key: item})
    if keys[0] is not None and keys[0].span and key not in array.key_spans:
        result.key_spans = array.key_spans | {key: keys[0].span}
    result.sparse |= isinstance(key, Unknown) or (old is ABSENT and item is not slot and isinstance(item, Choice))
    if isinstance(key, Unknown) and not isinstance(force(item), Object | Choice):
        result.rest = key
    return result


def _with_item_in_each(
    frame: Frame, choice: Choice, keys: list[Value | None], slot: Slot, birth: tuple[Path, int, Outcome]
) -> Slot:
    frame.machine.tick()
    path = frame.machine.path
    yes = choice.yes if (choice.condition, False) in path else with_item(frame, choice.yes, keys, slot, birth)
    no = choice.no if (choice.condition, True) in path else with_item(frame, choice.no, keys, slot, birth)
    return Choice(choice.condition, yes, no)


def _destructure(frame: Frame, pattern: Node, value: Value) -> None:
    position = 0
    key: Node | None = None
    children = [child for child in pattern.children if not child.is_extra]
    for child, following in pairwise(children):
        if child.type == ",":
            position, key = position + 1, None
        elif following.type == "=>":
            key = child
        elif child.is_named:
            assign(frame, child, subscript(frame, child, value, frame.evaluate(key) if key else Known(position)))


def unset(frame: Frame, target: Node) -> None:
    if target.type != "subscript_expression" or len(pieces := parts(target)) != 2:
        assign(frame, target, ABSENT)
        return

    def without(pair: list[Value]) -> Value:
        array, key = pair[0], key_of(pair[1])
        if not isinstance(array, Array):
            return array
        result = array.holding({name: slot for name, slot in array.slots.items() if name != key})
        result.sparse |= isinstance(key, Unknown)
        return result

    assign(frame, pieces[0], frame.machine.combine([frame.evaluate(piece) for piece in pieces], without))
