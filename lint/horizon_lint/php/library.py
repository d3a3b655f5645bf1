"""What the evaluator knows of code that is not in the application."""

from collections.abc import Callable, Iterable
from typing import Self

from horizon_lint.php.frames import Native

ANY = "*"


class Library:
    """Functions by name, and methods by class and name. `ANY` stands for every class, or every method.

    Reading `$object[key]` calls `offsetget`, reading a property calls `$name`, and `new` calls `__construct`.
    A class with `__callstatic` gets every call there. All names are in lower case.
    """

    def __init__(self) -> None:
        self.functions: dict[str, Native] = {}
        self.methods: dict[str, dict[str, Native]] = {}

    def function(self, names: str) -> Callable[[Native], Native]:
        def register(native: Native) -> Native:
            self.functions |= dict.fromkeys(names.lower().split(), native)
            return native

        return register

    def method(self, classes: str, names: str) -> Callable[[Native], Native]:
        def register(native: Native) -> Native:
            for cls in classes.lower().split():
                self.methods.setdefault(cls, {}).update(dict.fromkeys(names.lower().split(), native))
            return native

        return register

    def including(self, *others: Library) -> Self:
        for other in others:
            self.functions |= other.functions
            for cls, methods in other.methods.items():
                self.methods.setdefault(cls, {}).update(methods)
        return self

    def find(self, ancestors: Iterable[str], name: str) -> Native | None:
        tables = [self.methods[cls] for cls in (*ancestors, ANY) if cls in self.methods]
        for wanted in (name,) if name.startswith(("__construct", "$")) else ("__callstatic", name, ANY):
            for table in tables:
                if wanted in table:
                    return table[wanted]
        return None
