"""Blocks, branches and loops."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from tree_sitter import Node

from horizon_lint.php import targets
from horizon_lint.php.conditions import decide, decide_node, follow
from horizon_lint.php.deferral import MENTION, defer, defer_statement, is_finished, is_vital, skim
from horizon_lint.php.frames import MAX_NESTING, Frame
from horizon_lint.php.operators import as_array
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.paths import Outcome, beyond
from horizon_lint.php.values import ABSENT, NEVER, NULL, Array, Known, Lazy, Path, Slot, Unknown, Value, peek

MAX_UNROLLED = 64
SKIMMED_LOOP_STEPS = 600
_STEPPED = re.compile(r"(?:\+\+|--)\s*+\$(\w++)")
_SKIPPED = frozenset(
    "comment php_tag text text_interpolation php_end_tag empty_statement namespace_use_declaration const_declaration "
    "class_declaration interface_declaration trait_declaration enum_declaration function_definition "
    "declare_statement named_label_statement".split()
)
_SURVIVE_ERRORS = ("compound_statement", "colon_block", "namespace_definition")


def run_block(frame: Frame, statements: Sequence[Node]) -> Outcome:
    eager = frame.machine.eager
    for statement in statements:
        if statement.type in _SKIPPED or not statement.is_named:
            continue
        if is_finished(frame, statement):
            break
        if statement.type == "namespace_definition" and not statement.child_by_field_name("body"):
            frame.namespace = frame.file.namespace_at(statement.start_byte)
        elif (eager or not defer_statement(frame, statement, execute)) and (outcome := execute(frame, statement)):
            return outcome
    return Outcome.NORMAL


def execute(frame: Frame, node: Node) -> Outcome:
    frame.machine.tick()
    if node.has_error and node.type not in _SURVIVE_ERRORS:
        return _unreadable(frame, node, frame.machine.syntax_error(frame.file, node))
    if frame.nesting >= MAX_NESTING:
        return _unreadable(frame, node, frame.too_deep(node))
    frame.nesting += 1
    outcome = STATEMENTS.get(node.type, _other)(frame, node)
    frame.nesting -= 1
    return outcome


def _unreadable(frame: Frame, node: Node, doubt: Unknown) -> Outcome:
    """Whatever such a statement mentions may have become anything, and it may have returned anything."""
    text = frame.file.text(node)
    for name, _ in MENTION.findall(text):
        held = frame.this if name == "this" else peek(frame.variables.get(name))
        frame.machine.doubt(held, doubt)
        frame.variables[name] = doubt
    if "return" in text.lower():
        frame.returns.append(((), doubt))
    return Outcome.NORMAL


def _other(frame: Frame, node: Node) -> Outcome:
    for part in parts(node):
        frame.evaluate(part)
    return Outcome.NORMAL


def _block(frame: Frame, node: Node) -> Outcome:
    return run_block(frame, node.named_children)


def _namespace(frame: Frame, node: Node) -> Outcome:
    frame.namespace = frame.file.namespace_at(node.start_byte)
    return _block(frame, field(node, "body"))


def _expression(frame: Frame, node: Node) -> Outcome:
    expression = parts(node)[0]
    if expression.type == "assignment_expression":
        targets.assignment_statement(frame, expression)
    elif frame.evaluate(expression) is NEVER:
        return frame.machine.leave(Outcome.THROW)
    return Outcome.NORMAL


def _return(frame: Frame, node: Node) -> Outcome:
    value = defer(frame, inner[0]) if (inner := parts(node)) else NULL
    frame.returns.append((beyond(frame.machine.path, frame.born), value))
    return frame.machine.leave(Outcome.RETURN)


def _exit(frame: Frame, _: Node) -> Outcome:
    return frame.machine.leave(Outcome.THROW)


def _jump(outcome: Outcome, frame: Frame, node: Node) -> Outcome:
    level = frame.evaluate(inner[0]) if (inner := parts(node)) else NULL
    if isinstance(level, Known) and isinstance(level.value, int) and 1 < level.value <= MAX_NESTING:
        return frame.machine.leave(Outcome.BREAK, (Outcome.BREAK,) * (level.value - 2) + (outcome,))
    return frame.machine.leave(outcome)


def _unset(frame: Frame, node: Node) -> Outcome:
    for target in parts(node):
        targets.unset(frame, target)
    return Outcome.NORMAL


def _outside_variables(frame: Frame, node: Node) -> Outcome:
    for part in parts(node):
        name = frame.file.text(part.child_by_field_name("name") or part)[1:]
        frame.variables[name] = Unknown(f"${name} keeps its value between calls", frame.file.span(part))
    return Outcome.NORMAL


def _least(results: Sequence[tuple[object, Outcome]]) -> Outcome:
    return min(outcome for _, outcome in results)


def _if(frame: Frame, node: Node) -> Outcome:
    clauses = [node, *node.children_by_field_name("alternative")]

    is_guard = frame.machine.doubting and frame.end_of_interest is not None
    doubt = is_guard or frame.doubts(node)

    def from_clause(position: int) -> Outcome:
        if position == len(clauses):
            return Outcome.NORMAL
        body, test = field(clauses[position], "body"), clauses[position].child_by_field_name("condition")
        if test is None:
            return run_block(frame, [body] if body.type != "compound_statement" else body.named_children)

        def side(taken: bool) -> Outcome:
            return execute(frame, body) if taken else from_clause(position + 1)

        return _least(follow(frame.machine, decide_node(frame, test, doubt=doubt)[1], side))

    return from_clause(0)


def _switch(frame: Frame, node: Node) -> Outcome:
    machine = frame.machine
    subject_node = field(node, "condition")
    subject = skim(frame, subject_node)
    cases = parts(field(node, "body"))
    earlier = len(machine.exits)

    def run_from(position: int) -> Outcome:
        for case in cases[position:]:
            if outcome := run_block(frame, parts(case)[case.type == "case_statement" :]):
                return outcome
        return Outcome.NORMAL

    def test_from(position: int) -> Outcome:
        if position == len(cases):
            return run_from(next((at for at, case in enumerate(cases) if case.type != "case_statement"), position))
        option = cases[position].child_by_field_name("value")
        if option is None:
            return test_from(position + 1)
        name = frame.condition(subject_node, subject), frame.file.text(option)
        decision = decide(machine, targets.equals_any(frame, "==", subject, [option]), name, doubt=frame.doubts(node))
        return _least(follow(machine, decision, lambda hit: run_from(position) if hit else test_from(position + 1)))

    return machine.land(earlier, Outcome.BREAK, test_from(0))


def _watch_for_throws(frame: Frame, body: Node) -> Outcome:
    machine = frame.machine
    saved = machine.catching, frame.catching
    machine.catching = frame.catching = True
    try:
        return execute(frame, body)
    finally:
        machine.catching, frame.catching = saved


def _try(frame: Frame, node: Node) -> Outcome:
    machine = frame.machine
    earlier = len(machine.exits)
    body, *clauses = parts(node)
    catches = [clause for clause in clauses if clause.type == "catch_clause"]
    outcome = _watch_for_throws(frame, body) if catches else execute(frame, body)
    if catches:
        thrown = [exit for exit in machine.exits[earlier:] if exit.outcome == Outcome.THROW]
        unhandled: Path = ()
        kept = (exit for exit in machine.exits[earlier:] if exit.outcome != Outcome.THROW)
        after_body, returned = machine.exits[:earlier] + tuple(kept), len(frame.returns)
        machine.exits = machine.exits[:earlier]
        for clause in catches:
            with machine.perhaps():
                if name := clause.child_by_field_name("name"):
                    targets.assign(frame, name, frame.unknown(name))
                ending = execute(frame, field(clause, "body"))
                outcome = min(outcome, ending)
                if ending < Outcome.RETURN:
                    unhandled += ((machine.path[-1][0], False),)
        # A run that threw goes on only through a handler that does not leave the function.
        escaped = (exit._replace(path=exit.path + unhandled, caught=machine.catching) for exit in thrown)
        machine.exits = (*after_body, *escaped, *machine.exits[earlier:])
        # A handler runs in place of the body's own return, so its value is tried first.
        frame.returns[:] = frame.returns[returned:] + frame.returns[:returned]
    for clause in clauses[len(catches) :]:
        outcome = execute(frame, field(clause, "body")) or outcome
    return outcome


def _one_pass(frame: Frame, body: Sequence[Node]) -> Outcome:
    frame.pass_number = frame.machine.serial()
    earlier = len(frame.machine.exits)
    outcome = run_block(frame, body)
    return frame.machine.land(earlier, Outcome.CONTINUE, outcome)


def _any_pass(frame: Frame, loop: Node, body: Sequence[Node], enter: Callable[[], object]) -> None:
    """Stand for any number of further passes by one, in which what the loop changes is no longer known."""
    doubt = Unknown("it changes as a loop runs", frame.file.span(loop).first_line())
    with frame.machine.perhaps():
        for name, write in dict.fromkeys(MENTION.findall(frame.file.text(loop))):
            if write and (slot := frame.variables.get(name)):
                blurred = Lazy(partial(frame.machine.each, slot, partial(_blur, doubt, write.strip() != "=")))
                if write.strip().startswith("["):
                    frame.variables[name] = blurred
                else:
                    frame.assign(name, blurred)
        enter()
        _one_pass(frame, body)


def _blur(doubt: Unknown, grows: bool, value: Value) -> Value:
    if isinstance(value, Array):
        return Array(value.slots, value.span, value.rest, True, value.key_spans)
    if (
        isinstance(value, Known)
        and value is not ABSENT
        and (grows or not isinstance(value.value, str) or not value.value)
    ):
        return doubt.derived()
    return value


def _forget_changes(frame: Frame, loop: Node) -> None:
    """The loop is known to go on, so what it has made so far is not a possible result."""
    doubt = Unknown("its loop runs too long to follow", frame.file.span(loop).first_line())

    def forget(value: Value) -> Value:
        if isinstance(value, Array):
            return Array({}, value.span, doubt)
        if isinstance(value, Unknown):
            return value.derived(value.type)
        return doubt.derived() if isinstance(value, Known) else value

    text = frame.file.text(loop)
    written = {name for name, write in MENTION.findall(text) if write} | set(_STEPPED.findall(text))
    for name, slot in list(frame.variables.items()):
        if name in written:
            frame.assign(name, Lazy(partial(frame.machine.each, slot, forget)))


def _loop(body: Callable[[Frame, Node], Outcome]) -> Callable[[Frame, Node], Outcome]:
    def run(frame: Frame, node: Node) -> Outcome:
        earlier, outer_pass = len(frame.machine.exits), frame.pass_number
        outcome = body(frame, node)
        frame.pass_number = outer_pass
        return frame.machine.land(earlier, Outcome.BREAK, outcome)

    return run


@_loop
def _foreach(frame: Frame, node: Node) -> Outcome:
    machine = frame.machine
    subject, target, *body = parts(node)
    key_target, target = parts(target) if target.type == "pair" else (None, target)

    listed = frame.evaluate(subject) if is_vital(frame, target) else skim(frame, subject)

    def enter(key: Value, item: Slot) -> None:
        if key_target:
            targets.assign(frame, key_target, key)
        targets.assign(frame, target, item)

    def over(array: Array) -> Outcome:
        last_step, rest = machine.steps - machine.loop_steps, array.rest
        for key, slot in array.slots.items():
            if machine.steps < last_step:
                rest = frame.unknown(subject)
                break
            outcomes = []
            for item in machine.split(slot) if array.sparse else [slot]:
                if item is not ABSENT or not array.sparse:
                    enter(key if isinstance(key, Unknown) else Known(key, array.key_spans.get(key)), item)
                    outcomes.append(_one_pass(frame, body))
            if not array.sparse and outcomes[0] >= Outcome.BREAK:
                return outcomes[0]
        # A list that looks empty is more likely filled out of sight than looped over in vain.
        is_wanted = not array.slots and frame.is_marked(node.start_byte, node.end_byte)
        if unseen := rest or (frame.unknown(subject) if is_wanted else None):
            _any_pass(frame, node, body, partial(enter, unseen.derived(), unseen.derived()))
        return Outcome.NORMAL

    outcome = min([over(as_array(value)) for value in machine.split(listed)], default=Outcome.NORMAL)
    if target.type == "by_ref":
        targets.assign(frame, subject, Unknown("it is changed through a reference", frame.file.span(target)))
    return outcome


@_loop
def _while(frame: Frame, node: Node) -> Outcome:
    """Also `for` and `do`."""
    machine = frame.machine
    start, test, step = (node.child_by_field_name(name) for name in ("initialize", "condition", "update"))
    body = node.children_by_field_name("body")
    if start:
        frame.evaluate(start)
    earlier = len(machine.exits)
    last_step = machine.steps - (SKIMMED_LOOP_STEPS if machine.skims else machine.loop_steps)
    for number in range(MAX_UNROLLED + 1 if test else 0):
        if test and (number or node.type != "do_statement"):
            decision = decide_node(frame, test)[1]
            if len(decision) > 1 or len(machine.exits) > earlier:
                break
            if not decision[0][1]:
                return Outcome.NORMAL
        if number == MAX_UNROLLED or machine.steps < last_step:
            _forget_changes(frame, node)
            break
        if (outcome := _one_pass(frame, body)) >= Outcome.BREAK:
            return outcome
        if step:
            frame.evaluate(step)
    _any_pass(frame, node, body, lambda: test and skim(frame, test))
    return Outcome.NORMAL


STATEMENTS: dict[str, Callable[[Frame, Node], Outcome]] = {
    "compound_statement": _block,
    "colon_block": _block,
    "namespace_definition": _namespace,
    "expression_statement": _expression,
    "return_statement": _return,
    "break_statement": partial(_jump, Outcome.BREAK),
    "continue_statement": partial(_jump, Outcome.CONTINUE),
    "exit_statement": _exit,
    "unset_statement": _unset,
    "function_static_declaration": _outside_variables,
    "global_declaration": _outside_variables,
    "if_statement": _if,
    "switch_statement": _switch,
    "try_statement": _try,
    "foreach_statement": _foreach,
    "for_statement": _while,
    "while_statement": _while,
    "do_statement": _while,
}
