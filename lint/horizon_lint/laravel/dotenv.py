"""Env files as phpdotenv reads them, and the order in which `env()` consults them."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from horizon_lint.errors import RunError
from horizon_lint.sources.text import SourceFile

MAX_VALUE_LENGTH = 64 * 1024
_ENTRY = re.compile(
    r"""[ \t]*+(?:export[ \t]++)?["']?([\w.]++)["']?[ \t]*+=[ \t]*+"""
    r"""(?:"((?:[^"\\]++|\\.)*+)"|'([^'\n]*+)'|((?!["'])[^\s#]*+))([^\n]*+)\n?|[^\n]*+\n?""",
    re.DOTALL,
)
_SPECIAL = re.compile(r"\\([\"\\$nrtfv])|\$\{([\w.]+)\}")
_ESCAPES = dict(zip("nrtfv", "\n\r\t\f\v", strict=True))


class Reference(NamedTuple):
    """`${name}` inside a value."""

    name: str


type Template = Sequence[str | Reference] | None
"""A value's pieces, or None when phpdotenv would refuse the line."""


def read_env(text: str) -> dict[str, Template]:
    entries: dict[str, Template] = {}
    for match in _ENTRY.finditer("\n".join(re.split(r"\r\n?", text))):
        name, double, single, bare, after = match.groups()
        if name is None:
            continue
        if after.strip() and not after.lstrip().startswith("#"):
            entries[name] = None
        else:
            entries[name] = [single] if single is not None else _template(double or bare or "", double is not None)
    return entries


def _template(text: str, quoted: bool) -> Template:
    pieces: list[str | Reference] = []
    position = 0
    for match in _SPECIAL.finditer(text):
        escaped = _ESCAPES.get(match[1], match[1]) if quoted else match[0]
        pieces += [text[position : match.start()], Reference(match[2]) if match[2] else escaped]
        position = match.end()
    return [*pieces, text[position:]]


class Layer(NamedTuple):
    """`kind` is "example" for values that only show what a deployment might set."""

    kind: Literal["setting", "example", "assumption"]
    label: str
    entries: Mapping[str, Template]

    @staticmethod
    def of(label: str, values: Mapping[str, str], kind: Literal["setting", "assumption"] = "setting") -> Layer:
        return Layer(kind, label, {name: [value] for name, value in values.items()})


def env_layer(file: SourceFile, kind: Literal["setting", "example"]) -> Layer:
    if b"\0" in file.data:
        raise RunError(f"{file.path} is not UTF-8 text; save it as UTF-8")
    return Layer(kind, file.path.rpartition("/")[2], read_env(file.text))


class Variables:
    """Layers, best first."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = layers
        self._values: dict[str, str | None] = {}

    def layer_of(self, name: str) -> Layer | None:
        return next((layer for layer in self.layers if name in layer.entries), None)

    def get(self, name: str, depth: int = 0) -> str | None:
        """None when the variable is unset, malformed, or built from one that is."""
        if name not in self._values:
            self._values[name] = None
            layer = self.layer_of(name)
            if layer and (template := layer.entries[name]) is not None and depth < 32:
                pieces = [self.get(p.name, depth + 1) if isinstance(p, Reference) else p for p in template]
                if None not in pieces and sum(len(piece or "") for piece in pieces) <= MAX_VALUE_LENGTH:
                    self._values[name] = "".join(filter(None, pieces))
        return self._values[name]
