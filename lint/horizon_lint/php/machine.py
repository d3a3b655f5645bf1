"""The partial evaluator: runs PHP as far as its source allows."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from tree_sitter import Node

from horizon_lint.errors import blaming
from horizon_lint.php import targets
from horizon_lint.php.calls import read_arguments
from horizon_lint.php.declarations import Attribute, Class, Function, Parameter
from horizon_lint.php.deferral import SKIM_BYTES, is_live
from horizon_lint.php.enums import enum_method
from horizon_lint.php.expressions import EXPRESSIONS
from horizon_lint.php.files import PhpFile
from horizon_lint.php.frames import Call, Frame, has_mark
from horizon_lint.php.index import Index
from horizon_lint.php.invocation import MAX_CALL_DEPTH, run_body, run_function
from horizon_lint.php.library import Library
from horizon_lint.php.paths import OutOfStepsError, Paths
from horizon_lint.php.values import (
    NEVER,
    NULL,
    Array,
    Bound,
    Case,
    Closure,
    Known,
    Need,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    is_null,
    list_of,
    peek,
    taint_of,
    text_of,
)
from horizon_lint.sources.text import SourceFile, Span, encode

BASE_STEPS = 200_000
STEPS_PER_BYTE = 4
CALL_STEPS = 1500
CALL_BYTES = 8000
sys.setrecursionlimit(max(sys.getrecursionlimit(), 50_000))


class Machine(Paths):
    """A host subclasses this, and supplies a library for the code that is not in the index.

    Only what lies at `marks`, and what that depends on, is evaluated, unless the machine is `eager`.
    """

    expressions = EXPRESSIONS
    skims = False
    """Whether conditions and unmarked functions that take long to settle are left unknown."""
    loop_steps = sys.maxsize
    """A loop that has cost this much does its remaining passes as one, with unknown values."""
    subscript = staticmethod(targets.subscript)
    on_write: Callable[[Span, list[Value | None], Slot], None] | None = None

    def __init__(self, index: Index, library: Library, *, eager: bool = False) -> None:
        super().__init__()
        self.index = index
        self.library = library
        self.eager = eager
        self.marks: Mapping[SourceFile, Sequence[int]] = {}
        self.constants: dict[tuple[Class, int], Value] = {}
        self.unrun: list[Closure | Function] = []
        """Marked closures and methods that have been met, whether or not anything calls them."""
        self.running: list[Function | PhpFile] = []
        self.steps = BASE_STEPS
        self.skimming = False
        self.doubting = False
        """Go both ways at conditions that lead to marks, even decided ones, to see the code that is switched off."""

    def attempt[T](self, file: PhpFile, work: Callable[[], T], offset: int = 0) -> T | None:
        """Do some evaluation within a budget of its own. Past that, the file is reported and there is no result."""
        saved = self.path, self.exits, self.running, self.steps, self.floor, self.doubting, self.skimming
        self.path, self.exits, self.running, self.floor = (), (), [], 0
        self.doubting = self.skimming = False
        self.steps = BASE_STEPS + STEPS_PER_BYTE * len(file.data)
        with blaming(file.path):
            try:
                return work()
            except OutOfStepsError, RecursionError:
                file.report(offset, "evaluating it takes more steps than the limit")
                return None
            finally:
                self.path, self.exits, self.running, self.steps, self.floor, self.doubting, self.skimming = saved

    def within(self, steps: int, frame: Frame, work: Callable[[], Value]) -> Value | None:
        """Do some work, or give up on it after so many steps."""
        floor = self.floor
        saved = self.path, self.exits, len(self.running), frame.nesting
        self.floor = max(floor, self.steps - steps)
        try:
            return work()
        except OutOfStepsError:
            if self.steps < floor:
                raise
            self.path, self.exits, depth, frame.nesting = saved
            del self.running[depth:]
            return None
        finally:
            self.floor = floor

    @contextmanager
    def perhaps(self) -> Iterator[None]:
        """What happens inside may or may not happen."""
        start = self.path
        self.path = (*start, (self.serial(), True))
        try:
            yield
        finally:
            self.path = start

    def include(self, path: str) -> PhpFile | None:
        """The file that `require` names, counted from the repository's root."""
        return None

    def watches(self, instance: Object) -> bool:
        """Told of each object that the code makes. True follows it through every statement that mentions it."""
        return False

    def is_vital(self, frame: Frame, variable: str) -> bool:
        """Whether a condition on this variable is worth settling however long that takes."""
        return True

    def holds_data(self, name: str) -> bool:
        """Whether a class's methods answer from stored data, so that none can settle a condition."""
        return False

    def give_up_skimming(self, reason: bool) -> None:
        if reason and self.skimming:
            raise OutOfStepsError

    def parameter(self, function: Function, parameter: Parameter, needs: Need | None) -> Value:
        """The value of a parameter of a function whose caller is out of sight."""
        reason = f"it depends on the parameter ${parameter.name}"
        return Unknown(reason, function.file.span(parameter.node), type=function.type_of(parameter), needs=needs)

    def syntax_error(self, file: PhpFile, node: Node) -> Unknown:
        file.report_syntax(node)
        return Unknown(f"{file.path} has a syntax error", file.span(node).first_line())

    def doubt(self, slot: Slot | None, reason: Unknown) -> None:
        if isinstance(slot, Object) and not isinstance(slot, Case):
            slot.doubt = reason

    def ancestors(self, value: Value) -> Iterable[str]:
        if isinstance(value, Object):
            return self.index.ancestors(value.cls or value.name)
        return self.index.ancestors(value.type) if isinstance(value, Unknown) and value.type else ()

    def new_object(self, cls: Class | str, span: Span | None, *, opaque: bool = False) -> Object:
        """An object whose constructor has not run."""
        name, declared = (cls, None) if isinstance(cls, str) else (cls.name, cls)
        instance = Object(name, declared, span, self.path, self.serial())
        instance.opaque, instance.watched = opaque, not opaque
        for holder in self.index.lineage(declared) if declared and not opaque else ():
            if holder.error:
                instance.doubt = self.syntax_error(holder.file, holder.error)
        return instance

    def call_at(self, file: PhpFile, span: Span, name: str = "", arguments: Iterable[Slot] = ()) -> Call:
        """A call that the host makes."""
        return Call(Frame(self, file, file.namespace_at(span.start)), span, name, list(arguments))

    def attribute_call(self, cls: Class, attribute: Attribute) -> Call:
        call = Call(Frame(self, cls.file, cls.namespace, cls), attribute.span, "", [])
        if attribute.arguments and attribute.arguments.has_error:
            call.arguments.append(self.syntax_error(cls.file, attribute.arguments))
        else:
            read_arguments(call.frame, attribute.arguments, call)
        return call

    def instantiate(self, cls: Class | str, call: Call) -> Value:
        instance = self.new_object(cls, call.span)
        instance.watched = self.watches(instance)
        if instance.cls and (constructor := self.index.method(instance.cls, "__construct")):
            self.run(constructor, call, instance)
        elif native := self.library.find(self.ancestors(instance), "__construct"):
            call.receiver = instance
            native(call)
        elif not instance.cls:
            self.call_unknown(call)
        return instance

    def construct_unseen(self, cls: Class) -> Object:
        """An object made by code that is out of sight."""
        instance = self.new_object(cls, cls.span)
        if constructor := self.index.method(cls, "__construct"):
            self.run(constructor, None, instance)
        return instance

    def call_function(self, names: Iterable[str], call: Call) -> Value:
        for name in names:
            if native := self.library.functions.get(name.lower()):
                return native(call)
        for name in names:
            if function := self.index.function(name, call.frame.file):
                return self.run(function, call)
        return self.call_unknown(call)

    def call_method(self, receiver: Value, call: Call) -> Value:
        return self.each(receiver, lambda value: self._call_on(value, call))

    def _call_on(self, receiver: Value, call: Call) -> Value:
        call.receiver = receiver
        if is_null(receiver) or receiver is NEVER:
            return receiver
        self.give_up_skimming(isinstance(receiver, Unknown) and self.holds_data(receiver.type or ""))
        if isinstance(receiver, Unknown) and receiver.type and (cls := self.index.find(receiver.type)):
            if (method := self.index.method(cls, call.name)) and not cls.abstract and not receiver.taint:
                return self.run(method, call, self.new_object(cls, receiver.span, opaque=True))
        elif isinstance(receiver, Object) and receiver.cls:
            method = self.index.method(receiver.cls, call.name)
            if receiver.opaque and receiver.cls.abstract and not self._is_wanted(method, call):
                result = self.call_unknown(call)
                return Unknown(f"{call.name}() depends on the subclass", result.span, needs="subclass")
            if method:
                return self.run(method, call, receiver)
        ancestors = self.ancestors(receiver)
        if magic := self._magic(next(iter(ancestors), ""), "__call", call):
            return self._call_on(receiver, magic)
        native = self.library.find(ancestors, call.name)
        return native(call) if native else self.call_unknown(call)

    def _is_wanted(self, function: Function | None, call: Call) -> bool:
        """Whether a call reaches a mark, or is given something that is being followed."""
        if function and has_mark(self.marks.get(function.file.source, ()), function.start, function.end):
            return True
        return any(map(is_live, call.arguments))

    def _magic(self, name: str, catch_all: str, call: Call) -> Call | None:
        """The call that a class gets for a method which it lacks, unless an ancestor out of sight may have that."""
        cls = self.index.find(name) if name and call.name != catch_all else None
        if not cls or cls.abstract or not self.index.method(cls, catch_all) or self.index.method(cls, call.name):
            return None
        if not all(self.index.find(base) for c in self.index.lineage(cls) for base in (c.parent, *c.traits) if base):
            return None
        arguments = list_of(call.arguments, call.span)
        arguments.slots.update(call.named.items())
        spelling = (
            Known(call.spelling) if call.is_written_out else Unknown("the method is chosen at run time", call.span)
        )
        return call.forward(catch_all, [spelling, arguments])

    def call_static(self, owner: Value, call: Call, *, relative: bool = False) -> Value:
        """`relative` is for `self::`, `static::` and `parent::`, which keep `$this`."""
        name, frame = text_of(owner), call.frame
        call.class_name, call.is_static, call.is_relative = name or "", True, relative
        call.receiver = (frame.this or NULL) if relative else NULL if name else owner
        self.give_up_skimming(self.holds_data(name or ""))
        if name and (cls := self.index.find(name)):
            if method := self.index.method(cls, call.name):
                return self.run(method, call, frame.this if relative else None, frame.static if relative else cls)
            if cls.kind == "enum":
                return enum_method(cls, call)
            if magic := self._magic(name, "__callstatic", call):
                return self.call_static(owner, magic, relative=relative)
        native = self.library.find(self.index.ancestors(name) if name else (), call.name)
        return native(call) if native else self.call_unknown(call)

    def call_unknown(self, call: Call) -> Value:
        """Code out of sight may call the closures that it is given, and returns anything."""
        self.give_up_skimming(True)
        operands = [*call.arguments, *call.named.values()]
        for slot in operands:
            if isinstance(callback := peek(slot), Closure):
                self.callback_escapes(callback)
        receiver = call.receiver
        result = receiver.derived() if isinstance(receiver, Unknown) else Unknown(f"{call} is not evaluated", call.span)
        if self.eager:
            result.taint = next(filter(None, map(taint_of, (receiver, *operands))), None)
        return result

    def callback_escapes(self, callback: Closure) -> None:
        held = (
            name
            for name, slot in callback.captured.items()
            if isinstance(value := peek(slot), Object) and not value.opaque
        )
        if is_live(callback) or any(encode("$" + name) in callback.function.code for name in held):
            with self.perhaps():
                self.run_closure(callback, None)

    def invoke(self, callback: Value, call: Call) -> Value:
        def apply(value: Value) -> Value:
            if isinstance(value, Closure):
                return self.run_closure(value, call)
            if isinstance(value, Bound):
                return value.invoke(call.arguments)
            if name := text_of(value):
                return self.call_function([name], call.forward(name.lower(), call.arguments))
            if isinstance(value, Array) and (name := text_of(value.get(1))):
                holder, forwarded = value.get(0), call.forward(name.lower(), call.arguments)
                return self.call_static(holder, forwarded) if text_of(holder) else self.call_method(holder, forwarded)
            return self.call_method(value, call)

        return self.each(callback, apply)

    def run(
        self, function: Function, call: Call | None, this: Object | None = None, static: Class | None = None
    ) -> Value:
        """Run a function. Without a call, its arguments are unknown."""
        context = call.frame.context if call else None
        frame = Frame(self, function.file, function.namespace, function.owner, this, context)
        frame.static = static or frame.static
        work = partial(run_function, function, frame, call)
        if self.skims and call is None and (this is None or this.opaque):
            frame.run_only_for_marks(function.end)
        if not self.skims or call is None:
            return work()
        if self._is_wanted(function, call):
            # What the host asked for must run whole or not at all.
            self.give_up_skimming(True)
            floor, steps, self.floor = self.floor, self.steps, 0
            result = work()
            self.floor = floor and floor - (steps - self.steps)
            return result
        if function.name == "__construct":
            return work()
        size = function.end - function.start
        self.give_up_skimming(size > SKIM_BYTES)
        finished = self.within(CALL_STEPS, call.frame, work) if size < CALL_BYTES else None
        return finished or Unknown(f"{function.name}() is too long to follow", call.span)

    def run_closure(self, closure: Closure, call: Call | None) -> Value:
        closure.called |= len(self.running) < MAX_CALL_DEPTH  # one that is too deep to run here is a leftover
        outer = closure.frame
        frame = Frame(self, outer.file, outer.namespace, outer.owner, outer.this, outer.context)
        frame.static, frame.variables, frame.nesting = outer.static, closure.captured.copy(), closure.nesting
        if closure.references:
            # Writes through a reference belong to the outer function, so they are conditional as it sees things.
            frame.born, frame.serial = outer.born, outer.serial
            frame.variables |= {name: outer.variables[name] for name in closure.references if name in outer.variables}
            if call is None:
                doubt = Unknown("a callback changes it", closure.span)
                frame.variables |= {
                    n: doubt for n in closure.references if isinstance(force(frame.variables[n]), Known)
                }
        result = run_function(closure.function, frame, call)
        outer.variables |= {name: frame.variables[name] for name in closure.references}
        return result

    def run_file(
        self,
        file: PhpFile,
        context: str | None = None,
        variables: Mapping[str, Slot] | None = None,
        *,
        wanted: bool = True,
    ) -> Value:
        if file.root is None:
            return Unknown(f"{file.path} is unreadable", Span(file.source, 0, 0))
        if file.root.type == "ERROR" or (wanted and file.root.has_error):
            return self.syntax_error(file, file.root)
        if file in self.running or len(self.running) >= MAX_CALL_DEPTH:
            return Unknown(f"{file.path} includes itself", Span(file.source, 0, 0))
        frame = Frame(self, file, file.namespaces[0], context=context)
        frame.variables |= variables or {}
        self.running.append(file)
        result = run_body(frame, file.root.named_children, wanted=wanted)
        self.running.pop()
        return result

    def run_leftovers(self) -> None:
        """Run each marked closure and method that was met and never called."""
        while self.unrun:
            leftover = self.unrun.pop()
            if isinstance(leftover, Function):
                self.run_unseen(leftover)
            elif not leftover.called:
                self.run_closure(leftover, None)

    def run_unseen(self, function: Function, cls: Class | None = None) -> Value:
        """Run a function as its unseen callers would, on an object of its own class or of `cls`."""
        cls = cls or function.owner
        return self.run(function, None, self.new_object(cls, cls.span, opaque=True) if cls else None)
