"""One running function, and one call that it makes."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from tree_sitter import Node

from horizon_lint.php.declarations import Class
from horizon_lint.php.files import PhpFile
from horizon_lint.php.names import Namespace, short_name
from horizon_lint.php.paths import Outcome
from horizon_lint.php.values import ABSENT, NULL, Object, Path, Slot, Unknown, Value
from horizon_lint.sources.text import Span

if TYPE_CHECKING:
    from horizon_lint.php.machine import Machine

MAX_NESTING = 500
type Native = Callable[[Call], Value]


def has_mark(marks: Sequence[int], start: int, end: int) -> bool:
    position = bisect_left(marks, start)
    return position < len(marks) and marks[position] < end


class Frame:
    """`owner` is what `self` means and `static` what `static` means. `context` is the host's, and passes to callees."""

    __slots__ = (
        "born",
        "catching",
        "context",
        "end_of_interest",
        "file",
        "machine",
        "marks",
        "namespace",
        "nesting",
        "owner",
        "pass_number",
        "returns",
        "serial",
        "static",
        "this",
        "variables",
        "yields",
    )

    def __init__(
        self,
        machine: Machine,
        file: PhpFile,
        namespace: Namespace,
        owner: Class | None = None,
        this: Object | None = None,
        context: str | None = None,
    ) -> None:
        self.machine = machine
        self.file = file
        self.namespace = namespace
        self.owner = owner
        self.this = this
        self.static = this.cls if this else owner
        self.context = context
        self.marks = machine.marks.get(file.source, ())
        self.variables: dict[str, Slot] = {}
        self.born = machine.path
        self.serial = machine.serial()
        self.pass_number = 0
        self.nesting = 0
        self.catching = False
        """Whether this is inside one of the function's own `try` blocks that has a handler."""
        self.end_of_interest: int | None = None
        """The last mark of a function that is run only for its marks."""
        self.returns: list[tuple[Path, Slot]] = []
        self.yields: list[Slot] = []

    def with_variables(self, variables: dict[str, Slot], pass_number: int, offset: int) -> Frame:
        """The frame as it once stood, for work that was put off."""
        namespace = self.namespace if self.namespace.start <= offset else self.file.namespace_at(offset)
        copy = Frame(self.machine, self.file, namespace, self.owner, self.this, self.context)
        copy.static, copy.born, copy.serial = self.static, self.born, self.serial
        copy.variables, copy.pass_number = variables, pass_number
        return copy

    def evaluate(self, node: Node) -> Value:
        machine = self.machine
        machine.tick()
        handler = machine.expressions.get(node.type)
        if handler is None:
            return self.unknown(node)
        if self.nesting >= MAX_NESTING:
            return self.too_deep(node)
        self.nesting += 1
        value = handler(self, node)
        self.nesting -= 1
        return value

    def too_deep(self, node: Node) -> Unknown:
        self.file.report(node.start_byte, f"it nests deeper than the limit of {MAX_NESTING}")
        return Unknown("the code nests too deeply to follow", self.file.span(node))

    def unknown(self, node: Node) -> Unknown:
        return Unknown("it is computed at run time", self.file.span(node))

    def is_marked(self, start: int, end: int) -> bool:
        """Whether the host wants something in this range evaluated."""
        return has_mark(self.marks, start, end)

    def doubts(self, node: Node) -> bool:
        return self.machine.doubting and self.is_marked(node.start_byte, node.end_byte)

    def run_only_for_marks(self, end: int) -> None:
        position = bisect_left(self.marks, end)
        self.end_of_interest = self.marks[position - 1] if position else 0

    def assign(self, name: str, slot: Slot) -> None:
        machine = self.machine
        if machine.path is not self.born or machine.exits:
            slot = machine.written(slot, self.variables.get(name, ABSENT), self.born, self.serial, Outcome.BREAK)
        self.variables[name] = slot

    def condition(self, node: Node, value: Value) -> Hashable:
        """A name for an undecided condition. The same variable, or the same words, decide the same way."""
        if node.type == "variable_name":
            return value
        return self.serial, self.pass_number, self.file.data[node.start_byte : node.end_byte]


class Call:
    """`name` is `spelling` in lower case. `receiver` is the object called, or `class_name` the class."""

    __slots__ = (
        "arguments",
        "class_name",
        "frame",
        "is_relative",
        "is_static",
        "is_written_out",
        "machine",
        "name",
        "named",
        "receiver",
        "span",
        "spelling",
    )

    def __init__(
        self, frame: Frame, span: Span, spelling: str, arguments: list[Slot], named: dict[str, Slot] | None = None
    ) -> None:
        self.frame = frame
        self.machine = frame.machine
        self.span = span
        self.spelling = spelling
        self.name = spelling.lower()
        self.arguments = arguments
        self.named = named or {}
        self.receiver: Value = NULL
        self.class_name = ""
        self.is_static = False
        self.is_relative = False
        """Whether it is made through `self::`, `static::` or `parent::`."""
        self.is_written_out = False
        """Whether the name stands in the source. A computed one may be a value from an env file."""

    def __str__(self) -> str:
        if not self.is_written_out:
            return "a call by a computed name"
        return f"{short_name(self.class_name)}::{self.spelling}()" if self.class_name else f"{self.spelling}()"

    def argument(self, position: int, name: str = "", default: Value = ABSENT) -> Value:
        slot = self.arguments[position] if position < len(self.arguments) else self.named.get(name, default)
        return self.machine.narrow(slot)

    def forward(self, name: str, arguments: list[Slot], named: dict[str, Slot] | None = None) -> Call:
        """Another call, made from the same place."""
        call = Call(self.frame, self.span, name, arguments, named)
        if call.name == self.name:
            call.spelling, call.is_written_out = self.spelling, self.is_written_out
        return call

    def invoke(self, callback: Value, *arguments: Slot) -> Value:
        return self.machine.invoke(callback, self.forward("__invoke", list(arguments)))

    def method(self, receiver: Value, name: str, *arguments: Slot) -> Value:
        return self.machine.call_method(receiver, self.forward(name, list(arguments)))

    def unknown(self) -> Value:
        return self.machine.call_unknown(self)
