"""Files as bytes, and places in them."""

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from typing import NamedTuple

LONG_LINE = 4096
_CHARACTER_START = re.compile(rb"[^\x80-\xbf]")
_LINE_ENDING = re.compile(rb"[\r\n]")


def decode(data: bytes) -> str:
    """Text that encodes back to the same bytes, whatever they were."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class SourceFile:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data

    @cached_property
    def text(self) -> str:
        return decode(self.data.removeprefix(BOM_UTF8))

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0, *accumulate(map(len, self.data.splitlines(keepends=True)))]
        if len(starts) > 1 and not self.data.endswith((b"\n", b"\r")):
            starts.pop()
        if self.data.startswith(BOM_UTF8):
            starts[0] = len(BOM_UTF8)
        return starts

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) or 1

    def line(self, number: int) -> Span:
        """A whole line, less its line ending."""
        starts = self._line_starts
        start = starts[min(number, len(starts)) - 1]
        end = starts[number] if number < len(starts) else len(self.data)
        while end > start and self.data[end - 1] in b"\r\n":
            end -= 1
        return Span(self, start, end)

    def column_at(self, offset: int, measure: Callable[[str], int] = len) -> int:
        """Counted from 1. Each output format measures text in its own units."""
        start, column = self._line_starts[self.line_at(offset) - 1], 1
        if offset - start > LONG_LINE:
            # Many places on one line are measured from the nearest that is known, not each from the line's start.
            known = self._columns.setdefault((start, measure), [(start, column)])
            while offset - known[-1][0] > LONG_LINE:
                start, column = known[-1]
                end = _CHARACTER_START.search(self.data, start + LONG_LINE)
                stop = end.start() if end else len(self.data)
                known.append((stop, column + measure(decode(self.data[start:stop]))))
            start, column = known[bisect_right(known, offset, key=itemgetter(0)) - 1]
        return column + measure(decode(self.data[start:offset]))

    @cached_property
    def _columns(self) -> dict[object, list[tuple[int, int]]]:
        return {}

    def find(self, text: str, line: int = 1) -> Span:
        """Where `text` next stands from a line on, or else that line."""
        whole = self.line(line)
        start = self.data.find(encode(text), whole.start)
        return whole if start < 0 else Span(self, start, start + len(encode(text)))


class Span(NamedTuple):
    file: SourceFile
    start: int
    end: int

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def text(self) -> str:
        return decode(self.file.data[self.start : self.end])

    @property
    def line(self) -> int:
        return self.file.line_at(self.start)

    @property
    def column(self) -> int:
        return self.file.column_at(self.start)

    @property
    def end_line(self) -> int:
        return self.file.line_at(self.end)

    @property
    def end_column(self) -> int:
        return self.file.column_at(self.end)

    @property
    def order(self) -> tuple[str, int]:
        return self.file.path, self.start

    def first_line(self) -> Span:
        ending = _LINE_ENDING.search(self.file.data, self.start, self.end)
        return Span(self.file, self.start, ending.start()) if ending else self

    def __str__(self) -> str:
        return f"{self.file.path}:{self.line}"


class Problem(NamedTuple):
    """Why a file, or a part of it, cannot be read."""

    span: Span
    reason: str
