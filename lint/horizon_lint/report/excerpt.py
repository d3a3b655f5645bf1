"""Lines of source, with the places that matter underlined and labelled."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from horizon_lint.engine.findings import Label
from horizon_lint.report.escaping import printable
from horizon_lint.report.terminal import Terminal, cells
from horizon_lint.sources.text import Span

MAX_WIDTH = 140
MIN_ROOM = 20
MAX_BYTES_AROUND = 2000  # generated code may have a megabyte on one line
CUT = "..."


class _Fitted(NamedTuple):
    """A line cut to size, and the columns in it to underline."""

    code: str
    indent: int
    length: int


def excerpt(labels: Sequence[Label], gutter: int, colour: str, terminal: Terminal) -> Iterator[str]:
    """The first label is the primary one."""
    room = max(min(terminal.width or MAX_WIDTH, MAX_WIDTH) - gutter - 2, MIN_ROOM)
    bar = terminal.paint(" " * gutter + "|", fg="blue")
    previous = None
    for number, label in enumerate(labels):
        span, is_primary = label.span.first_line(), number == 0
        line = _fitted(span, room)
        if (str(span), line.code) != previous:
            arrow = " " * (gutter - 1) + ("-->" if is_primary else ":::")
            yield f"{terminal.paint(arrow, fg='blue')} {printable(f'{span}:{span.column}')}"
            if line.code.strip():
                yield bar
                yield f"{terminal.paint(f'{span.line:<{gutter}}|', fg='blue')} {line.code}"
        previous = str(span), line.code
        underline = " " * line.indent + ("^" if is_primary else "-") * line.length if line.code.strip() else ""
        for note in _notes(underline, label.text, terminal.width and terminal.width - gutter - 2):
            yield f"{bar} {terminal.paint(note, fg=colour if is_primary else 'blue', bold=is_primary)}"


def _notes(underline: str, text: str, room: int | None) -> list[str]:
    beside = " ".join(filter(None, (underline, printable(text))))
    terminal = Terminal(width=room)
    if room is None or terminal.fits(beside):
        return [beside] if beside else []
    below = terminal.wrap(text, "", "")
    # As near to the start of the underline as the longest line allows.
    indent = min(underline.count(" "), room - max(map(cells, below)))
    return [line for line in (underline, *(" " * indent + line for line in below)) if line.strip()]


def _fitted(span: Span, room: int) -> _Fitted:
    """Indentation goes first, then the start of the line, and then its end."""
    line = span.file.line(span.line)
    pieces = (
        span._replace(start=max(line.start, span.start - MAX_BYTES_AROUND), end=span.start),
        span._replace(end=min(span.end, span.start + MAX_BYTES_AROUND)),
        span._replace(start=span.end, end=min(line.end, span.end + MAX_BYTES_AROUND)),
    )
    before, marked, after = (printable(piece.text.replace("\t", "    ")) for piece in pieces)
    if len(before + marked + after) > room:
        before = before.lstrip()
        kept = max(room // 3, room - len(marked) - len(CUT))
        if len(before) > kept:
            before = CUT + before[len(CUT) - kept :]
    code = before + marked + after
    if len(code) > room:
        code = code[: room - len(CUT)] + CUT
    return _Fitted(printable(code), cells(before), max(1, cells(marked[: room - len(before)])))
