"""Colour and width."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from horizon_lint.report.escaping import printable

COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
MAX_COLUMN = 56


class Terminal(NamedTuple):
    """`width` is None when the output is not a terminal, and lines are then left whole."""

    colour: bool = False
    width: int | None = None

    @property
    def is_narrow(self) -> bool:
        """Whether columns side by side would not fit."""
        return self.width is not None and self.width < 100

    def fits(self, line: str) -> bool:
        return self.width is None or cells(line) <= self.width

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

    def paragraph(self, text: str, first: str = "", rest: str = "  ", **style: Any) -> list[str]:
        return [self.paint(line, **style) for line in self.wrap(text, first, rest)]

    def columns(self, rows: Sequence[tuple[str, str]], margin: str) -> list[tuple[str, str]]:
        """Names and their places, as the two parts of each line. A narrow terminal gets the names alone."""
        rows = [(printable(name), printable(place)) for name, place in rows]
        longest = max((cells(name) for name, _ in rows if cells(name) <= MAX_COLUMN), default=0)
        if self.width and rows:
            # Leave room for all but the longest tenth of the places.
            usual = sorted(cells(place) for _, place in rows)[len(rows) * 9 // 10]
            longest = min(longest, self.width - len(margin) - usual - 2)
        lines = []
        for name, place in rows:
            aligned = margin + name + " " * (longest - cells(name)) + "  "
            # Alignment gives way before the place does.
            start = aligned if self.fits(aligned + place) else f"{margin}{name}  "
            if not name:
                lines.append((margin, place))
            elif self.is_narrow:
                lines += [(line, "") for line in self.wrap(name, margin, margin + "  ")]
            elif self.fits(start + place):
                lines.append((start, place))
            else:
                lines += [(margin + name, ""), (margin + "  ", place)]
        return lines


def cells(text: str) -> int:
    """How many columns text takes."""
    if text.isascii():
        return len(text)
    return sum(map(_cells_of_character, text))


def _cells_of_character(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
