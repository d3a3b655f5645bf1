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
    Lazy,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    peek,
)

# A variable, and what follows it when that writes to it.
MENTION = re.compile(
    r"\$([\w\x80-\U0010ffff]++)(\s*+(?:\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]\s*+)*+(?:(?:[-+*/.|&%]|\?\?)?=(?![=>])|\+\+|--))?"
)
_HIDDEN_WRITE = re.compile(
    r"\]\s*=[^=>]|\b(?:list|unset|as|catch|static|global|preg_match\w*|settype)\b|&\s*\$|\+\+|--"
)
_JUMP = re.compile(r"\b(?:return|break|continue|yield)\b", re.IGNORECASE)
_IMMEDIATE = frozenset(("string", "integer", "boolean", "null", "float"))


def is_live(slot: Slot | None, depth: int = 3) -> bool:
    """Whether a value holds something that a statement could change or set off."""
    value = peek(slot)
    if isinstance(value, Object):
        return not value.opaque and not isinstance(value, Case)
    if isinstance(value, Closure):
        return value.frame.is_marked(value.function.start, value.function.end)
    if isinstance(value, Choice) and depth:
        return is_live(value.yes, depth - 1) or is_live(value.no, depth - 1)
    if isinstance(value, Array) and value.slots and depth:
        items = value.slots.values()
        return is_live(next(iter(items)), depth - 1) or is_live(next(reversed(items)), depth - 1)
    return False


def _touches_live(frame: Frame, mentions: list[tuple[str, str]]) -> bool:
    variables = frame.variables
    return any(is_live(frame.this if name == "this" else variables.get(name)) for name, _ in mentions)


def later(frame: Frame, compute: Callable[[Frame], Value]) -> Lazy:
    """Compute a value on first use, with the variables and conditions that hold now."""
    machine = frame.machine
    snapshot, path, exits = frame.snapshot(), machine.path, machine.exits

    def resume() -> Value:
        saved = machine.path, machine.exits
        machine.path, machine.exits = path, exits
        value = compute(snapshot)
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


def defer_statement(frame: Frame, node: Node, execute: Callable[[Frame, Node], Outcome]) -> bool:
    """Put a statement off if that is safe. Reading any variable that it may change then runs it."""
    if frame.is_marked(node.start_byte, node.end_byte):
        return False
    text = frame.file.text(node)
    is_simple = node.type == "expression_statement"
    if ("yield" in text or not is_simple) and _JUMP.search(text):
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
            if not isinstance(value, Array) and not is_live(value):
                return value
        force(self.run)
        return force(self.results.get(self.name) or self.before or Unknown(f"${self.name} depends on itself"))
