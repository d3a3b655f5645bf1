"""Variables in process files: those of shells, supervisord, systemd, Kubernetes and templates."""

import re
from collections.abc import Callable, Iterable
from functools import cache

UNSET = "\ue000"
"""Stands in a word for a value that is decided outside the repository."""
MAX_LINE_LENGTH = 8192
MAX_VALUE_LENGTH = 1024
MAX_PASSES = 3

type Lookup = Callable[[str, str | None], str]
"""Gives a variable's value from its name and its fallback."""

_VARIABLE = re.compile(
    r"""
      \$?\$\{(?P<braced>\w++)(?::?[-=](?P<fallback>[^{}]*+))?\}  # Compose doubles the dollar
    | \$?\$(?P<bare>[A-Za-z_]\w*+)
    | %\(ENV_(?P<supervisord>\w++)\)s
    # The rest are never known: other shell forms, a command's output, a template's value, an instance's name.
    | \$\{[^{}]*+\} | \$[@*\#?!\d] | \$\(\([^()]*+\)\) | \$\([^()]*+\) | `[^`]*+`
    | \{\{[^{}]*+\}\} | %\(\w++\)\w+ | %[iI]\b
    """,
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*+(?:(?:export|local|readonly|ENV|ARG)[ \t]++)?(\w++)=("[^"\n]*+"|'[^'\n]*+'|\S*+)""", re.MULTILINE
)
# `NAME: value`, `- NAME=value`, a bare `- NAME`, and Kubernetes' `- name: NAME` with `value:` on the next line.
_IN_YAML = re.compile(
    r"""^[ \t-]*+(?:name:[ \t]++["']?(?P<listed>[A-Z]\w*+)["']?\s++(?:value:)?"""
    r"""|["']?(?P<key>[A-Z]\w*+)["']?[=:]?)(?P<value>.*)""",
    re.MULTILINE,
)


def unknown(_name: str, _fallback: str | None) -> str:
    return UNSET


def expand(text: str, lookup: Lookup) -> str:
    return _VARIABLE.sub(UNSET, _substitute(text, lookup))


def _substitute(text: str, lookup: Lookup) -> str:
    def replace(match: re.Match[str]) -> str:
        name = match["braced"] or match["bare"] or match["supervisord"]
        value = lookup(name, match["fallback"]) if name else UNSET
        return value if len(value) <= MAX_VALUE_LENGTH else UNSET

    # A value or a fallback may name further variables.
    for _ in range(MAX_PASSES):
        text = _VARIABLE.sub(replace, text[:MAX_LINE_LENGTH])
    return text[:MAX_LINE_LENGTH]


def assignments(script: str) -> list[tuple[str, str]]:
    return _ASSIGNMENT.findall(script)


def with_values(assigned: Iterable[tuple[str, str]], outer: Lookup) -> Lookup:
    """A variable that a file sets to one value has it. One that it sets to several is not known."""
    values: dict[str, set[str]] = {}
    for name, value in assigned:
        values.setdefault(name, set()).add(value.strip("\"'"))

    @cache
    def lookup(name: str, fallback: str | None) -> str:
        if name not in values:
            return outer(name, fallback)
        value, *others = values[name]
        if others or "$(" in value or "`" in value:
            return UNSET

        def inside(inner: str, default: str | None) -> str:
            # The file's other variables are left for the caller's next pass, so that a cycle of them ends.
            return f"${{{inner}}}" if inner != name and inner in values else outer(inner, default)

        return _substitute(value, inside) or fallback or ""

    return lookup


def container_values(documents: Iterable[str]) -> dict[str, set[str]]:
    """What YAML files set each variable to. Matching lines spares most runs a YAML parser."""
    found: dict[str, set[str]] = {}
    for match in (match for text in documents for match in _IN_YAML.finditer(text)):
        text = match["value"].partition(" #")[0].strip(" \t\r\"'")
        value = expand(text, lambda _, fallback: fallback or UNSET) if "$" in text else text
        is_plain = re.fullmatch(r"\w[\w,.:-]*(?<!:)", value)
        found.setdefault(match["listed"] or match["key"], set()).add(value if is_plain else UNSET)
    return found
