"""Calls, `new` and closures, as they are written."""

from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from horizon_lint.php import objects, targets
from horizon_lint.php.declarations import NAMES, Class, Function
from horizon_lint.php.deferral import defer, is_inert
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.operators import as_array
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.values import ABSENT, Bound, Closure, Slot, Unknown, Value, text_of, unknown_from

METHOD_CALLS = ("member_call_expression", "nullsafe_member_call_expression")


def read_arguments(frame: Frame, listed: Node | None, call: Call) -> None:
    for argument in listed.named_children if listed else ():
        if argument.type != "argument":
            continue
        pieces = parts(argument)
        value = pieces[-1]
        if value.type == "variadic_unpacking":
            spread = as_array(frame.evaluate(parts(value)[0]))
            call.arguments += [slot for key, slot in spread.slots.items() if not isinstance(key, str)]
            call.named |= {key: slot for key, slot in spread.slots.items() if isinstance(key, str)}
            if spread.rest:
                call.arguments += [spread.rest] * 8  # enough for any parameter that matters
        elif name := argument.child_by_field_name("name"):
            call.named[frame.file.text(name)] = defer(frame, value)
        else:
            call.arguments.append(defer(frame, value))


def _call_at(frame: Frame, node: Node, name: str, naming: Node | None = None) -> Call:
    call = Call(frame, frame.file.span(node), name, [])
    call.is_written_out = naming is not None and naming.type in NAMES
    return call


def _perform(call: Call, listed: Node | None, target: Callable[[Call], Value]) -> Value:
    frame = call.frame
    if listed and listed.named_child_count == 1 and listed.named_children[0].type == "variadic_placeholder":
        return Bound(lambda arguments: target(call.forward(call.name, arguments)), call.span)
    read_arguments(frame, listed, call)
    passed = call.arguments.copy()
    result = target(call)
    if listed and passed != call.arguments:
        # A callee writes to a parameter that it takes by reference by replacing the argument.
        for argument, before, after in zip(parts(listed), passed, call.arguments, strict=False):
            if after is not before and argument.type == "argument":
                targets.assign(frame, parts(argument)[-1], after)
    return result


def function_call(frame: Frame, node: Node) -> Value:
    machine, callee, listed = frame.machine, field(node, "function"), field(node, "arguments")
    if callee.type in NAMES:
        written = frame.file.text(callee)
        names = frame.namespace.candidates(written, frame.namespace.functions)
        call = _call_at(frame, node, names[-1], callee)
        return _perform(call, listed, partial(machine.call_function, names))
    return _perform(_call_at(frame, node, "__invoke"), listed, partial(machine.invoke, frame.evaluate(callee)))


def method_call(frame: Frame, node: Node) -> Value:
    links = [node]
    while (inner := field(links[-1], "object")).type in METHOD_CALLS:
        links.append(inner)
    value = frame.evaluate(inner)
    for link in reversed(links):
        value = _call_link(frame, link, value)
    return value


def _call_link(frame: Frame, node: Node, receiver: Value) -> Value:
    machine, naming, listed = frame.machine, field(node, "name"), field(node, "arguments")
    name = objects.member_name(frame, naming)
    if isinstance(name, Unknown):
        return _perform(_call_at(frame, node, ""), listed, Call.unknown)
    call = _call_at(frame, node, name, naming)
    is_out_of_sight = isinstance(receiver, Unknown) and not receiver.type and not machine.library.find((), call.name)
    if is_out_of_sight and is_inert(frame, listed):
        # Most links of most chains: nothing is known of the receiver, and it is given nothing that matters.
        return machine.call_method(receiver, call)
    return _perform(call, listed, partial(machine.call_method, receiver))


def static_call(frame: Frame, node: Node) -> Value:
    machine, scope, naming = frame.machine, field(node, "scope"), field(node, "name")
    owner, name = objects.class_name(frame, scope), objects.member_name(frame, naming)
    if isinstance(name, Unknown):
        return _perform(_call_at(frame, node, ""), field(node, "arguments"), Call.unknown)
    relative = scope.type == "relative_scope"

    def target(call: Call) -> Value:
        return machine.each(owner, lambda cls: machine.call_static(cls, call, relative=relative))

    return _perform(_call_at(frame, node, name, naming), field(node, "arguments"), target)


def creation(frame: Frame, node: Node) -> Value:
    machine = frame.machine
    subject = parts(node)[0]
    is_anonymous = subject.type == "anonymous_class"
    listed = next((child for child in (subject if is_anonymous else node).children if child.type == "arguments"), None)
    if is_anonymous:
        cls = Class(subject, frame.file, frame.namespace)
        machine.unrun += [method for method in cls.methods.values() if frame.is_marked(method.start, method.end)]
        return _perform(_call_at(frame, node, "__construct"), listed, partial(machine.instantiate, cls))
    owner = objects.class_name(frame, subject)

    def create(call: Call, cls: Value) -> Value:
        if name := text_of(cls):
            return machine.instantiate(machine.index.find(name) or name, call)
        call.unknown()
        return unknown_from([cls], "the class is chosen at run time", call.span)

    return _perform(_call_at(frame, node, "__construct"), listed, lambda c: machine.each(owner, partial(create, c)))


def closure(frame: Frame, node: Node) -> Value:
    function = Function("{closure}", frame.file, frame.namespace, frame.owner, node)
    captured: dict[str, Slot] = frame.variables.copy() if node.type == "arrow_function" else {}
    references = []
    for clause in node.named_children:
        for used in parts(clause) if clause.type == "anonymous_function_use_clause" else ():
            name = frame.file.text(used).lstrip("&$ ")
            captured[name] = frame.variables.get(name) or (ABSENT if used.type == "by_ref" else frame.unknown(used))
            if used.type == "by_ref":
                references.append(name)
    value = Closure(function, frame, captured, tuple(references), frame.file.span(node))
    if frame.is_marked(function.start, function.end):
        frame.machine.unrun.append(value)
    return value
