"""One run of a function: its parameters, its body and what it returns."""

from collections.abc import Sequence

from tree_sitter import Node

from horizon_lint.php.declarations import Function
from horizon_lint.php.deferral import defer, is_live
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.objects import write_property
from horizon_lint.php.operators import as_array, merge
from horizon_lint.php.paths import Outcome, beyond, first_of
from horizon_lint.php.statements import run_block
from horizon_lint.php.values import NEVER, NULL, Path, Slot, Unknown, Value, force, list_of

MAX_CALL_DEPTH = 24


def run_function(function: Function, frame: Frame, call: Call | None) -> Value:
    machine = frame.machine
    node, body = function.node, function.body
    if node is None or (node.has_error and (not body or not body.has_error or function.name.lower() == "__construct")):
        doubt = machine.syntax_error(function.file, node) if node else Unknown(f"{function.file.path} is unreadable")
        machine.doubt(frame.this, doubt)
        return doubt
    if body is None:
        return Unknown(f"{function.name}() is abstract", function.span, needs="subclass")
    if len(machine.running) >= MAX_CALL_DEPTH or machine.running.count(function) > 1:
        return Unknown(f"{function.name}() calls too deeply to follow", function.span)
    _bind(function, frame, call)
    machine.running.append(function)
    if body.type == "compound_statement":
        result = run_body(frame, body.named_children, wanted=call is not None)
    else:
        result = machine.syntax_error(function.file, body) if body.has_error else frame.evaluate(body)
    machine.running.pop()
    for position, parameter in enumerate(function.parameters):
        if call and parameter.by_reference and position < len(call.arguments):
            call.arguments[position] = frame.variables[parameter.name]
    return result


def _bind(function: Function, frame: Frame, call: Call | None) -> None:
    machine = frame.machine
    for position, parameter in enumerate(function.parameters):
        slot: Slot | None = None
        if call and parameter.variadic:
            slot = gathered = list_of(call.arguments[position:], call.span)
            declared = [other.name for other in function.parameters]
            gathered.slots.update((name, item) for name, item in call.named.items() if name not in declared)
        elif call:
            slot = call.arguments[position] if position < len(call.arguments) else call.named.get(parameter.name)
        # With no caller in sight, a constructor's default is the best evidence of what the class means to do.
        if slot is None and parameter.default and (call or function.name.lower() == "__construct"):
            slot = defer(frame, parameter.default)
        if slot is None:
            slot = machine.parameter(function, parameter, None if function.name == "{closure}" else "caller")
        frame.variables[parameter.name] = slot
        if parameter.promoted and frame.this:
            write_property(machine, frame.this, parameter.name, slot)


def run_body(frame: Frame, statements: Sequence[Node], *, wanted: bool) -> Value:
    machine = frame.machine
    start, earlier = machine.path, len(machine.exits)
    outcome = run_block(frame, statements)
    machine.rejoin(earlier, Outcome.RETURN)
    if frame.yields:
        return merge((as_array(force(items)) for items in frame.yields), None)
    results: list[tuple[Path, Slot]] = [(beyond(exit.path, start), NEVER) for exit in machine.exits[earlier:]]
    results = [result for result in results if result[0]]
    results += [(beyond(path, start), slot if wanted or is_live(slot) else NULL) for path, slot in frame.returns]
    if not outcome or not frame.returns:
        results.append(((), NEVER if outcome else NULL))
    return first_of(results)
