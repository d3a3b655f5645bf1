"""Colour and width."""

import textwrap
import unicodedata
from typing import Any, NamedTuple

import click

from horizon_lint.report.escaping import printable

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


class Terminal(NamedTuple):
    """`width` is None when the output is not a terminal, and lines are then left whole."""

    colour: bool = False
    width: int | None = None

    def paint(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.colour and text else text

    def wrap(self, text: str, first: str = "", rest: str = "  ") -> list[str]:
        if self.width is None:
            return [first + printable(text)]
        lines = textwrap.wrap(
            printable(text),
            self.width,
            initial_indent=first,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return [printable(line) for line in lines] or [first]


def cells(text: str) -> int:
    """How many columns text takes."""
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
