"""Namespaces and imports."""

import re

from horizon_lint.php.outline import without_comments
from horizon_lint.sources.text import decode

_PLAIN_IMPORT = re.compile(r"use ((?:\w++\\)*+(\w++));")
_IMPORT = re.compile(r"\s*(?:(function|const)\s+)?\\?([^\s,{}]+)(?:\s+as\s+([^\s,{}]+))?\s*", re.IGNORECASE)


def short_name(name: str) -> str:
    return name.rpartition("\\")[2]


class Namespace:
    """The names in force from one `namespace` statement to the next."""

    __slots__ = ("classes", "constants", "functions", "prefix", "start")

    def __init__(self, name: str = "", start: int = 0) -> None:
        self.prefix = name + "\\" if name else ""
        self.start = start
        self.classes: dict[str, str] = {}
        self.functions: dict[str, str] = {}
        self.constants: dict[str, str] = {}

    def add_import(self, statement: bytes) -> None:
        if plain := _PLAIN_IMPORT.fullmatch(decode(statement)):
            self.classes[plain[2].lower()] = plain[1]
            return
        head, brace, group = decode(without_comments(statement))[3:].rstrip("; \t\r\n}").partition("{")
        first = _IMPORT.match(head)
        if first is None:
            return
        for clause in (group if brace else head).split(","):
            if match := _IMPORT.fullmatch(clause):
                kind = (match[1] or first[1] or "").lower()
                table = {"function": self.functions, "const": self.constants}.get(kind, self.classes)
                table[(match[3] or short_name(match[2])).lower()] = first[2] + match[2] if brace else match[2]

    def class_name(self, written: str) -> str:
        if written.startswith("\\"):
            return written[1:]
        first, separator, rest = written.partition("\\")
        if imported := self.classes.get(first.lower()):
            return imported + separator + rest
        return self.prefix + (rest if separator and first.lower() == "namespace" else written)

    def candidates(self, written: str, imports: dict[str, str]) -> tuple[str, ...]:
        """What a function's or a constant's name may mean, in the order that PHP tries."""
        if "\\" in written:
            return (self.class_name(written),)
        if imported := imports.get(written.lower()):
            return (imported,)
        return (self.prefix + written, written) if self.prefix else (written,)
