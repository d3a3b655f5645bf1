"""The evaluator, inside a configured Laravel application."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal, cast

from horizon_lint.laravel.hierarchy import SERVICES, SHOULD_QUEUE
from horizon_lint.php.declarations import Function
from horizon_lint.php.files import PhpFile
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.machine import Machine
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import ABSENT, Array, Case, Known, Unknown, Value, text_of
from horizon_lint.sources.text import SourceFile

if TYPE_CHECKING:
    from horizon_lint.laravel.config import Config

type Reading = tuple[Literal["config", "env", "file"], str]
type Entry = Function | PhpFile
"""Where evaluation starts: a function, or the code at the top of a file."""


class Runtime(Machine):
    def __init__(self, config: Config, library: Library, *, eager: bool = False) -> None:
        super().__init__(config.project.index, library, eager=eager)
        self.config = config
        self.project = config.project
        self.laravel = config.project.composer.laravel
        self._readings: dict[Reading, None] = {}

    def remember[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Reuse another environment's result if all that it read is the same here. Results must be plain facts."""
        known = self.project.memory.setdefault(key, [])
        for readings, result in known:
            if all(self._outline(reading) == seen for reading, seen in readings.items()):
                self._readings |= dict.fromkeys(readings)
                return cast("T", result)
        outer, self._readings = self._readings, {}
        computed = compute()
        known.append(({reading: self._outline(reading) for reading in self._readings}, computed))
        self._readings |= outer
        return computed

    def _outline(self, reading: Reading) -> object:
        kind, name = reading
        if kind == "file":
            return self.project.tree.file(name)
        return _outline(self.config.get(name) if kind == "config" else self.config.env(name, ABSENT, None))

    def setting(self, key: str, loading: str | None = None) -> Value:
        if not loading:
            self._readings["config", key] = None
        return self.config.get(key, loading)

    def note_variable(self, name: str) -> None:
        self._readings["env", name] = None

    def source(self, path: str) -> SourceFile | None:
        self._readings["file", path] = None
        return self.project.tree.file(path)

    def include(self, path: str) -> PhpFile | None:
        return self.project.php(path) if path.endswith(".php") and self.source(path) else None

    def mark(self, places: Iterable[tuple[SourceFile, int]]) -> dict[Entry, list[int]]:
        """Ask for these places to be evaluated, and return the entries that hold them."""
        entries: dict[Entry, list[int]] = {}
        added: dict[SourceFile, set[int]] = {}
        for source, offset in places:
            file = self.index.load(source)
            entries.setdefault(file.function_at(offset) or file, []).append(offset)
            added.setdefault(source, set()).add(offset)
        self.marks = {**self.marks, **{s: sorted({*self.marks.get(s, ()), *more}) for s, more in added.items()}}
        return entries

    def enter(self, entry: Entry) -> Value:
        value = self.run_file(entry, wanted=False) if isinstance(entry, PhpFile) else self.run_unseen(entry)
        self.run_leftovers()
        return value

    def visit(self, places: Iterable[tuple[SourceFile, int]]) -> None:
        """Evaluate these places for their effects."""
        for entry in self.mark(places):
            self.attempt(file_of(entry), partial(self.enter, entry))

    def resolve(self, key: Value, call: Call) -> Value:
        """Ask the container for something. Here only the key's class is known; a fuller model overrides this."""
        name = (text_of(key) or "").lstrip("\\")
        cls = self.index.find(name) if name else None
        if cls and not cls.abstract and SHOULD_QUEUE in self.index.ancestors(cls):
            given = as_array(call.argument(1, "parameters", Array({}))).slots
            return self.instantiate(cls, call.forward("__construct", [], {str(k): slot for k, slot in given.items()}))
        return Unknown("it comes from the container", call.span, type=SERVICES.get(name, name) or None)


def file_of(entry: Entry) -> PhpFile:
    return entry if isinstance(entry, PhpFile) else entry.file


def runtime_of(call: Call) -> Runtime:
    assert isinstance(call.machine, Runtime)
    return call.machine


def _outline(value: Value) -> object:
    """Something that is equal only for equal values."""
    found: list[object] = []
    waiting = [value]
    while waiting:
        match item := waiting.pop():
            case Known():
                found.append((item is ABSENT, type(item.value), item.value, item.span, item.sources))
            case Unknown():
                found.append((item.reason, item.span))
            case Array() if len(found) < 1000:
                found.append((item.exact, *item.slots))
                waiting += item.values()
            case _:
                found.append(item.span if isinstance(item, Case) else item)
    return found
