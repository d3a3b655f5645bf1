"""Puts off whatever the host has not asked about, until its result is read. Most of it never is."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from tree_sitter import Node

from horizon_lint.php.frames import Frame
from horizon_lint.php.paths import Outcome, beyond, guarded
from horizon_lint.php.values import (
    ABSENT,
    CIRCULAR,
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
from horizon_lint.sources.text import decode

SKIM_STEPS = 120
SKIM_BYTES = 800
LONGEST_GUARD = 400
# Blanks and comments. It stops at a `$`, so that no variable is passed over and the search stays linear.
_GAP = r"(?:\s++|/\*(?:[^*$]++|\*(?!/))*+\*/|(?://|#)[^\n$]*+\n)*+"
_VARIABLE = re.compile(r"\$([^\x00-/:-@\[-^`{-\x7f]++)")
# A variable, and what follows it when that writes to it. A comment that cannot be passed over may hide a write.
MENTION = re.compile(
    rf"{_VARIABLE.pattern}(?:{_GAP}((?:\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]{_GAP})*+"
    r"(?:(?:[-+*/.|&%]|\?\?)?=(?![=>])|\+\+|--|/[*/]|#)))?"
)
_JUMP_WITH_LEVEL = re.compile(r"\b(?:break|continue)\b\s*+[\d(/#]")
# Signs of a write that no operator beside the variable shows.
_HIDDEN_WRITES = (
    "] = ",
    "]=",
    "*/ =",
    "*/=",
    "list(",
    "list (",
    "unset",
    "foreach",
    "catch",
    "static $",
    "global",
    "preg_match",
    "&$",
    "& $",
    "++$",
    "--$",
)
# Anything but reading one of its properties.
_MAY_CHANGE_THIS = re.compile(rb"\$this\b(?!->\w++(?!\s*+(?:[(\[]|\+\+|--|(?:[-+*/.|&%]|\?\?)?=(?![=>]))))")
_LOOPS = ("foreach_statement", "for_statement", "while_statement", "do_statement")
_IMMEDIATE = frozenset(
    "string integer boolean null float arrow_function anonymous_function "
    "assignment_expression augmented_assignment_expression update_expression".split()
)
_INERT = (Known, Unknown)
_MAY_BE_LIVE = frozenset((Object, Closure, Choice, Array))


def is_live(slot: Slot | None, depth: int = 3) -> bool:
    """Whether a value holds something that a statement could change or set off."""
    value = peek(slot)
    if type(value) not in _MAY_BE_LIVE:
        return False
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


def _own_object(frame: Frame) -> Object | None:
    """`$this`, where its properties are being followed."""
    return frame.this if frame.this and not frame.this.opaque and not isinstance(frame.this, Case) else None


def _touches_live(frame: Frame, node: Node) -> bool:
    code = frame.file.data[node.start_byte : node.end_byte]
    if b"$" not in code:
        return False
    if _own_object(frame) and _MAY_CHANGE_THIS.search(code):
        return True
    return _holds_live(frame, _VARIABLE.findall(decode(code)))


def _holds_live(frame: Frame, names: Iterable[str]) -> bool:
    return any(map(is_live, map(frame.variables.get, names)))


def is_inert(frame: Frame, node: Node) -> bool:
    """Whether evaluating a node could have no effect that matters."""
    if frame.machine.eager or frame.is_marked(node.start_byte, node.end_byte):
        return False
    code = frame.file.data[node.start_byte : node.end_byte]
    return b"$" not in code or (
        b"use" not in code
        and b"fn" not in code
        and b"=" not in code.replace(b"=>", b"")
        and not _touches_live(frame, node)
    )


class _Postponed(Lazy):
    """Work on a node that is done on first use, with the variables and conditions that hold now."""

    __slots__ = ("exits", "frame", "node", "pass_number", "path", "this", "variables", "was_given_up", "work")

    def __init__(self, frame: Frame, node: Node, work: Callable[[Frame, Node], Value]) -> None:
        self.compute, self.value = self._resume, CIRCULAR
        self.frame, self.node, self.work = frame, node, work
        self.variables, self.pass_number = frame.variables.copy(), frame.pass_number
        self.path, self.exits = frame.machine.path, frame.machine.exits
        self.this = own.copy() if (own := _own_object(frame)) else frame.this
        self.was_given_up = False

    def _resume(self) -> Value:
        machine = self.frame.machine
        machine.give_up_skimming(self.was_given_up or self.node.end_byte - self.node.start_byte > SKIM_BYTES)
        self.was_given_up = True
        saved = machine.path, machine.exits
        machine.path, machine.exits = self.path, self.exits
        frame = self.frame.with_variables(self.variables.copy(), self.pass_number, self.node.start_byte)
        frame.this = self.this
        try:
            return self.work(frame, self.node)
        finally:
            machine.path, machine.exits = saved


def defer(frame: Frame, node: Node) -> Slot:
    """An expression's value, worked out now only if that is cheap or cannot wait."""
    kind = node.type
    if kind == "variable_name" and (slot := frame.variables.get(frame.file.text(node)[1:])):
        return slot
    if kind in _IMMEDIATE or frame.machine.eager or frame.is_marked(node.start_byte, node.end_byte):
        return frame.evaluate(node)
    return frame.evaluate(node) if _touches_live(frame, node) else _Postponed(frame, node, Frame.evaluate)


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
    if frame.catching and "throw" in text.lower():
        return False
    if _own_object(frame) and ("$this" in text or _calls_itself(text)):
        return False
    if is_simple and text.startswith(("throw", "abort(", "exit", "die")):
        return False
    mentions = set(MENTION.findall(text))
    mentioned = {name for name, _ in mentions} - {"this"}
    if _holds_live(frame, mentioned):
        return False
    is_hidden = mentioned and any(map(text.__contains__, _HIDDEN_WRITES))
    written = mentioned if is_hidden else {name for name, write in mentions if write}
    names = mentioned & written | mentioned & frame.variables.keys()
    if names:
        results: dict[str, Slot] = {}
        run = _Postponed(frame, node, partial(_run, execute, names, results))
        for name in names:
            before = None if name in written else frame.variables[name]
            if type(before) not in _INERT:
                frame.variables[name] = _Pending(run, results, name, before)
    return True


def _jumps_out(frame: Frame, node: Node, text: str) -> bool:
    """Where nobody wants the result, only a short guard clause is worth running for its `return`."""
    if "return" in text and (frame.end_of_interest is None or len(text) < LONGEST_GUARD):
        return True
    if "break" not in text and "continue" not in text:
        return False
    return node.type not in _LOOPS or bool(_JUMP_WITH_LEVEL.search(text))


def is_finished(frame: Frame, node: Node) -> bool:
    """Whether nothing from this statement on can matter."""
    is_past = frame.end_of_interest is not None and node.start_byte > frame.end_of_interest
    return is_past and not frame.pass_number and not any(map(is_live, frame.variables.values()))


def _calls_itself(text: str) -> bool:
    return "parent::" in text or "self::" in text or "static::" in text


def _run(
    execute: Callable[[Frame, Node], Outcome], names: set[str], results: dict[str, Slot], frame: Frame, node: Node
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
