"""Puts off whatever the host has not asked about, until its result is read. Most of it never is."""

import re
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from horizon_lint.php.frames import Frame
from horizon_lint.php.paths import Outcome, beyond, guarded
from horizon_lint.php.values import (
    ABSENT,
    NEVER,
    Array,
    Case,
    Choice,
    Closure,
    Known,
    Lazy,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    peek,
)

SKIM_STEPS = 120
LONGEST_GUARD = 400
# A variable, and what follows it when that writes to it.
MENTION = re.compile(
    r"\$([\w\x80-\U0010ffff]++)(\s*+(?:\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]\s*+)*+(?:(?:[-+*/.|&%]|\?\?)?=(?![=>])|\+\+|--))?"
)
_HIDDEN_WRITE = re.compile(
    r"\]\s*=[^=>]|\b(?:list|unset|as|catch|static|global|preg_match\w*|settype)\b|&\s*\$|\+\+|--"
)
_LOOPS = ("foreach_statement", "for_statement", "while_statement", "do_statement")
_IMMEDIATE = frozenset(("string", "integer", "boolean", "null", "float"))


def is_live(slot: Slot | None, depth: int = 3) -> bool:
    """Whether a value holds something that a statement could change or set off."""
    value = peek(slot)
    if isinstance(value, Object):
        return value.watched or (value.cls is None and is_live(value.properties.get("items"), depth))
    if isinstance(value, Closure):
        return bool(value.references) or value.frame.is_marked(value.function.start, value.function.end)
    if isinstance(value, Choice) and depth:
        return is_live(value.yes, depth - 1) or is_live(value.no, depth - 1)
    if isinstance(value, Array) and value.slots and depth:
        items = value.slots.values()
        return is_live(next(iter(items)), depth - 1) or is_live(next(reversed(items)), depth - 1)
    return False


def _touches_live(frame: Frame, mentions: list[tuple[str, str]]) -> bool:
    variables = frame.variables
    own = frame.this is not None and not frame.this.opaque and not isinstance(frame.this, Case)
    return any(own if name == "this" else is_live(variables.get(name)) for name, _ in mentions)


def later(frame: Frame, compute: Callable[[Frame], Value]) -> Lazy:
    """Compute a value on first use, with the variables and conditions that hold now."""
    machine = frame.machine
    snapshot, path, exits = frame.snapshot(), machine.path, machine.exits
    was_given_up = False

    def resume() -> Value:
        nonlocal was_given_up
        machine.give_up_skimming(was_given_up)
        saved = machine.path, machine.exits
        machine.path, machine.exits = path, exits
        was_given_up, variables = True, snapshot.variables
        snapshot.variables, snapshot.nesting = variables.copy(), 0
        try:
            value = compute(snapshot)
        finally:
            snapshot.variables = variables
        machine.path, machine.exits = saved
        return value

    return Lazy(resume)


def defer(frame: Frame, node: Node) -> Slot:
    """An expression's value, worked out now only if that is cheap or cannot wait."""
    kind = node.type
    if kind == "variable_name" and (slot := frame.variables.get(frame.file.text(node)[1:])):
        return slot
    if kind in _IMMEDIATE or frame.machine.eager or frame.is_marked(node.start_byte, node.end_byte):
        return frame.evaluate(node)
    if frame.file.data.find(b"$", node.start_byte, node.end_byte) >= 0:
        mentions = MENTION.findall(frame.file.text(node))
        is_closure = kind in ("arrow_function", "anonymous_function")
        if is_closure or any(write for _, write in mentions) or _touches_live(frame, mentions):
            return frame.evaluate(node)
    return later(frame, lambda snapshot: snapshot.evaluate(node))


def skim(frame: Frame, node: Node) -> Value:
    """A condition, or a loop's subject. These are nearly always either quick to settle or decided at run time."""
    machine = frame.machine
    if not machine.skims or frame.is_marked(node.start_byte, node.end_byte):
        return frame.evaluate(node)
    if is_vital(frame, node):
        return frame.evaluate(node)
    skimming, machine.skimming = machine.skimming, True
    try:
        value = machine.within(SKIM_STEPS, frame, partial(frame.evaluate, node))
    finally:
        machine.skimming = skimming
    machine.give_up_skimming(value is None or isinstance(value, Unknown))
    return value or frame.unknown(node)


def is_vital(frame: Frame, node: Node) -> bool:
    for name, _ in MENTION.findall(frame.file.text(node)):
        if name != "this" and (frame.machine.is_vital(frame, name) or is_live(frame.variables.get(name))):
            return True
    return False


def defer_statement(frame: Frame, node: Node, execute: Callable[[Frame, Node], Outcome]) -> bool:
    """Put a statement off if that is safe. Reading any variable that it may change then runs it."""
    if frame.is_marked(node.start_byte, node.end_byte):
        return False
    text = frame.file.text(node)
    is_simple = node.type == "expression_statement"
    if "yield" in text or (not is_simple and _jumps_out(frame, node, text.lower())):
        return False
    mentions = MENTION.findall(text)
    if _touches_live(frame, mentions) or (frame.this and not frame.this.opaque and _calls_itself(text)):
        return False
    if is_simple and text.startswith(("throw", "abort(", "exit", "die")):
        return False
    hidden = _HIDDEN_WRITE.search(text) is not None
    written = {name for name, write in mentions if write or hidden}
    names = {name for name, _ in mentions if name in written or name in frame.variables} - {"this"}
    if names:
        results: dict[str, Slot] = {}
        run = later(frame, partial(_run, execute, node, names, results))
        for name in names:
            before = None if name in written else frame.variables[name]
            frame.variables[name] = _Pending(run, results, name, before)
    return True


def _jumps_out(frame: Frame, node: Node, text: str) -> bool:
    """Where nobody wants the result, only a short guard clause is worth running for its `return`."""
    if "return" in text and (frame.end_of_interest is None or len(text) < LONGEST_GUARD):
        return True
    return node.type not in _LOOPS and ("break" in text or "continue" in text)


def is_finished(frame: Frame, node: Node) -> bool:
    """Whether nothing from this statement on can matter."""
    is_past = frame.end_of_interest is not None and node.start_byte > frame.end_of_interest
    return is_past and not frame.pass_number and not any(map(is_live, frame.variables.values()))


def _calls_itself(text: str) -> bool:
    return "parent::" in text or "self::" in text or "static::" in text


def _run(
    execute: Callable[[Frame, Node], Outcome], node: Node, names: set[str], results: dict[str, Slot], frame: Frame
) -> Value:
    machine = frame.machine
    start, earlier = machine.path, len(machine.exits)
    execute(frame, node)
    for name in names:
        slot = frame.variables.get(name) or Unknown(f"${name} is set out of sight", frame.file.span(node))
        for exit in machine.exits[earlier:]:
            slot = guarded(beyond(exit.path, start), NEVER, slot) if exit.path != start else slot
        results[name] = slot
    return ABSENT


class _Pending(Lazy):
    """A variable after a statement that was put off. `before` is None when the statement assigns to it."""

    __slots__ = ("before", "name", "results", "run")

    def __init__(self, run: Lazy, results: dict[str, Slot], name: str, before: Slot | None) -> None:
        super().__init__(self._resolve)
        self.run = run
        self.results = results
        self.name = name
        self.before = before

    def _resolve(self) -> Value:
        if self.before is not None:
            # Merely mentioning a variable changes it only through an object's methods or a reference to an array.
            value = force(self.before)
            if isinstance(value, Known | Unknown | Case):
                return value
        force(self.run)
        return force(self.results.get(self.name) or self.before or Unknown(f"${self.name} depends on itself"))
