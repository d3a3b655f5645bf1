"""Variables, constants and operators."""

import posixpath
from collections.abc import Callable

from tree_sitter import Node

from horizon_lint.php import calls, literals, objects, targets
from horizon_lint.php.conditions import choose, decide, decide_node, is_set
from horizon_lint.php.deferral import defer, is_vital, skim
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.operators import binary, concatenate, truth
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.paths import Outcome
from horizon_lint.php.scalars import CASTS, UndecidedError
from horizon_lint.php.values import (
    NEVER,
    NULL,
    Array,
    Known,
    Object,
    Scalar,
    Unknown,
    Value,
    is_null,
    list_of,
    sources_of,
    taint_of,
    text_of,
    unknown_from,
)
from horizon_lint.sources.text import Span

CONSTANTS: dict[str, Scalar] = {
    "PHP_INT_MAX": 2**63 - 1,
    "PHP_EOL": "\n",
    "DIRECTORY_SEPARATOR": "/",
    "FILTER_VALIDATE_INT": 257,
    "FILTER_VALIDATE_BOOL": 258,
    "FILTER_VALIDATE_BOOLEAN": 258,
    "PHP_URL_HOST": 1,
}


def _variable(frame: Frame, node: Node) -> Value:
    name = frame.file.text(node)[1:]
    if name == "this" and frame.this:
        return frame.this
    if slot := frame.variables.get(name):
        return frame.machine.narrow(slot)
    return Unknown(f"${name} is set out of sight", frame.file.span(node))


def _constant(frame: Frame, node: Node) -> Value:
    written, span = frame.file.text(node), frame.file.span(node)
    bare = written.lstrip("\\")
    match bare.upper():
        case "TRUE" | "FALSE" | "NULL" as word:
            return Known({"TRUE": True, "FALSE": False}.get(word), span)
        case "__DIR__":
            return Known(posixpath.dirname("/" + frame.file.path), span)
        case "__FILE__":
            return Known("/" + frame.file.path, span)
        case "__CLASS__" if frame.owner:
            return Known(frame.owner.name, span)
        case "__NAMESPACE__":
            return Known(frame.namespace.prefix[:-1], span)
    for name in frame.namespace.candidates(written, frame.namespace.constants):
        if name in frame.file.constants:
            return frame.evaluate(frame.file.constants[name])
    return Known(CONSTANTS[bare], span) if bare in CONSTANTS else Unknown(f"the constant {bare} is not in sight", span)


def _inner(frame: Frame, node: Node) -> Value:
    return frame.evaluate(parts(node)[0])


def _sequence(frame: Frame, node: Node) -> Value:
    return [frame.evaluate(part) for part in parts(node)][-1]


def _as_boolean(frame: Frame, value: Value, span: Span, *, negate: bool = False) -> Value:
    def convert(arm: Value) -> Value:
        verdict = truth(arm)
        if verdict is None:
            return unknown_from([arm], "it is decided at run time", span)
        return Known(verdict != negate, span, arm.sources if isinstance(arm, Known) else ())

    return frame.machine.each(value, convert)


def _binary(frame: Frame, node: Node) -> Value:
    machine = frame.machine
    symbol = field(node, "operator").type.lower()
    left, right, span = field(node, "left"), field(node, "right"), frame.file.span(node)
    match symbol:
        case "&&" | "and" | "||" | "or":
            return _logical(frame, left, right, span, deciding=symbol in ("||", "or"))
        case "??":
            return targets.coalesce(frame, left, frame.evaluate(left), lambda: frame.evaluate(right))
        case "instanceof":
            name = objects.class_name(frame, right)
            return machine.combine([frame.evaluate(left), name], lambda pair: _instance_of(frame, pair, span))
        case "|>":
            argument = frame.evaluate(left)
            return machine.invoke(frame.evaluate(right), Call(frame, span, "__invoke", [argument]))
        case ".":
            operands = [right]
            while left.type == "binary_expression" and field(left, "operator").type == ".":
                operands.append(field(left, "right"))
                left = field(left, "left")
            values = [frame.evaluate(operand) for operand in (left, *reversed(operands))]
            return machine.combine(values, lambda pieces: concatenate(pieces, span))
    pair = [frame.evaluate(left), frame.evaluate(right)]
    return machine.combine(pair, lambda values: binary(symbol, values[0], values[1], span))


def _logical(frame: Frame, left: Node, right: Node, span: Span, *, deciding: bool) -> Value:
    first, decision = decide_node(frame, left, doubt=frame.doubts(right))

    def side(verdict: bool) -> Value:
        if verdict == deciding:
            return Known(deciding, span, sources_of([first]))
        return _as_boolean(frame, skim(frame, right), span)

    result = choose(frame.machine, decision, side)
    # An undecided operand gives one undecided result, so that long conditions do not multiply paths.
    verdicts = {truth(arm) for _, arm in frame.machine.arms(result)}
    if (
        len(verdicts) > 1
        and (None in verdicts or len(decision) > 2)
        and not is_vital(frame, left)
        and not is_vital(frame, right)
    ):
        return unknown_from([first, result], "it is decided at run time", span)
    return result


def _instance_of(frame: Frame, pair: list[Value], span: Span) -> Value:
    value, name = pair[0], text_of(pair[1])
    if isinstance(value, Known | Array):
        return Known(False, span)
    if isinstance(value, Object) and name:
        index = frame.machine.index
        if name.lower() in frame.machine.ancestors(value):
            return Known(True, span)
        if value.cls and not value.opaque and (index.find(name) or not index.outside_parent(value.cls)):
            return Known(False, span)
    return unknown_from([value], "its class is decided at run time", span)


def _unary(frame: Frame, node: Node) -> Value:
    symbol, span = node.children[0].type, frame.file.span(node)
    operand = frame.evaluate(parts(node)[0])
    if symbol == "!":
        return _as_boolean(frame, operand, span, negate=True)
    if symbol in "+-":
        return frame.machine.each(operand, lambda arm: binary("*", arm, Known(-1 if symbol == "-" else 1), span))
    return unknown_from([operand], "it is computed at run time", span)


def cast(kind: str, value: Value, span: Span | None) -> Value:
    if kind == "array":
        if isinstance(value, Known):
            return list_of([] if is_null(value) else [value], span)
        return value if isinstance(value, Array | Unknown) else Unknown("it is computed at run time", span)
    if kind == "string" and not isinstance(value, Known):
        return concatenate([value], span)
    if isinstance(value, Known) and kind in CASTS:
        try:
            result = CASTS[kind](value.value)
        except UndecidedError:
            return Unknown(f"it cannot be cast to {kind} exactly", span)
        # A cast that changes nothing leaves the value where it is written.
        return Known(result, value.span or span, value.sources, value.literal and str(result) == str(value.value))
    if kind.startswith("bool") and (verdict := truth(value)) is not None:
        return Known(verdict, span)
    return unknown_from([value], "it is computed at run time", span)


def _cast(frame: Frame, node: Node) -> Value:
    kind, span = frame.file.text(field(node, "type")).lower(), frame.file.span(node)
    return frame.machine.each(frame.evaluate(field(node, "value")), lambda value: cast(kind, value, span))


def _ternary(frame: Frame, node: Node) -> Value:
    test, body, other = field(node, "condition"), node.child_by_field_name("body"), field(node, "alternative")
    if body is None:
        first = frame.evaluate(test)
        decision = decide(frame.machine, first, frame.condition(test, first))
        return choose(frame.machine, decision, lambda verdict: first if verdict else frame.evaluate(other))
    value, decision = decide_node(frame, test, doubt=frame.doubts(node))
    if frame.machine.eager and len(decision) > 1 and taint_of(value):
        return unknown_from([value, frame.evaluate(body), frame.evaluate(other)], "", frame.file.span(node))
    return choose(frame.machine, decision, lambda verdict: frame.evaluate(body if verdict else other))


def _match(frame: Frame, node: Node) -> Value:
    arms = parts(field(node, "body"))
    fallback = next((arm for arm in arms if arm.type == "match_default_expression"), None)
    tested = [arm for arm in arms if arm != fallback]
    subject_node = field(node, "condition")

    def from_arm(subject: Value, position: int) -> Value:
        if position == len(tested):
            return frame.evaluate(field(fallback, "return_expression")) if fallback else NEVER
        arm = tested[position]
        options = field(arm, "conditional_expressions")
        test = targets.equals_any(frame, "===", subject, parts(options))
        name = frame.condition(subject_node, subject), frame.file.text(options)
        return choose(
            frame.machine,
            decide(frame.machine, test, name, doubt=frame.doubts(arm)),
            lambda hit: frame.evaluate(field(arm, "return_expression")) if hit else from_arm(subject, position + 1),
        )

    return frame.machine.each(skim(frame, subject_node), lambda subject: from_arm(subject, 0))


def _throw(frame: Frame, node: Node) -> Value:
    if frame.is_marked(node.start_byte, node.end_byte):
        _inner(frame, node)
    frame.machine.leave(Outcome.THROW)
    return NEVER


def _yield(frame: Frame, node: Node) -> Value:
    if inner := parts(node):
        is_item = inner[0].type == "array_element_initializer"
        items = list_of([defer(frame, parts(inner[0])[-1])]) if is_item else frame.evaluate(inner[0])
        if is_item and isinstance(items, Array):
            items.sparse = frame.machine.path != frame.born  # it may come any number of times
        frame.yields.append(items)
    return frame.unknown(node)


def _require(frame: Frame, node: Node) -> Value:
    def load(path: Value) -> Value:
        name = text_of(path)
        file = frame.machine.include(posixpath.normpath(name).lstrip("/")) if name and name[0] == "/" else None
        if file is None:
            return Unknown("it comes from a file that is not in the repository", frame.file.span(node))
        return frame.machine.run_file(file, frame.context, frame.variables)

    return frame.machine.each(_inner(frame, node), load)


def _print(frame: Frame, node: Node) -> Value:
    _inner(frame, node)
    return NULL


def isset(call: Call) -> Value:
    def test(values: list[Value]) -> Value:
        verdicts = [is_set(value) for value in values]
        if False in verdicts or None not in verdicts:
            return Known(False not in verdicts, call.span)
        return unknown_from(values, "it is decided at run time", call.span)

    return call.machine.combine(call.arguments, test)


EXPRESSIONS: dict[str, Callable[[Frame, Node], Value]] = {
    "integer": literals.integer,
    "float": literals.decimal,
    "boolean": literals.keyword,
    "null": literals.keyword,
    "string": literals.single_quoted,
    "encapsed_string": literals.double_quoted,
    "heredoc": literals.heredoc,
    "nowdoc": literals.heredoc,
    "array_creation_expression": literals.array,
    "variable_name": _variable,
    "name": _constant,
    "qualified_name": _constant,
    "parenthesized_expression": _inner,
    "error_suppression_expression": _inner,
    "by_ref": _inner,
    "print_intrinsic": _print,
    "sequence_expression": _sequence,
    "binary_expression": _binary,
    "unary_op_expression": _unary,
    "cast_expression": _cast,
    "conditional_expression": _ternary,
    "match_expression": _match,
    "throw_expression": _throw,
    "yield_expression": _yield,
    "require_expression": _require,
    "require_once_expression": _require,
    "include_expression": _require,
    "include_once_expression": _require,
    "assignment_expression": targets.assignment,
    "reference_assignment_expression": targets.reference_assignment,
    "augmented_assignment_expression": targets.augmented_assignment,
    "update_expression": targets.update,
    "subscript_expression": targets.subscript_expression,
    "member_access_expression": objects.property_expression,
    "nullsafe_member_access_expression": objects.property_expression,
    "scoped_property_access_expression": objects.static_property,
    "class_constant_access_expression": objects.class_constant_expression,
    "clone_expression": objects.clone_expression,
    "object_creation_expression": calls.creation,
    "function_call_expression": calls.function_call,
    "member_call_expression": calls.method_call,
    "nullsafe_member_call_expression": calls.method_call,
    "scoped_call_expression": calls.static_call,
    "anonymous_function": calls.closure,
    "arrow_function": calls.closure,
}
