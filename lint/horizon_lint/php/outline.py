"""Finds a file's functions by matching braces, so that each is parsed only when it is wanted."""

import re
from typing import NamedTuple

COMMENT = rb"//[^\r\n]*+|\#(?!\[)[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
GAP = rb"(?:\s++|%b)*+" % COMMENT
NAME = rb"[\w\x80-\xff]++"
_STRING = rb"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_HEREDOC = rb"""<<<[ \t]*+["']?(?P<tag>\w++).*?[\r\n][ \t]*+(?P=tag)\b"""


def _skip_to(stops: bytes) -> re.Pattern[bytes]:
    # What is never closed, and a closing tag, match no branch, so the file is given up on and parsed whole.
    text = rb"""(?:[^%b'"/\#<?]++|%b|%b|%b|/(?!\*)|\#|<(?!<<)|\?(?!>))*+[%b]"""
    return re.compile(text % (stops, _STRING, COMMENT, _HEREDOC, stops), re.DOTALL)


_TO_BRACE = _skip_to(b"{}")
_TO_BRACE_OR_SEMICOLON = _skip_to(b"{};")
_TO_BRACKET = re.compile(rb"""(?:[^\[\]'"]++|%b)*+[\[\]]""" % _STRING, re.DOTALL)
_LEAD = re.compile(rb"(?:(?:\xef\xbb\xbf)?\s*+<\?php)?%b" % GAP, re.IGNORECASE)
_HEAD = re.compile(
    rb"(?:(?:public|protected|private|static|final|abstract|readonly)\s++)*+"
    rb"(?:function\s++&?\s*+(?P<function>%b)\s*+\(|(?P<type>(?:class|trait|enum)\s)"
    rb"|namespace\b|if\s*+\(\s*+!\s*+\\?function_exists)" % NAME,
    re.IGNORECASE,
)
_OPEN, _CLOSE = b"{}"
_MAX_NESTING = 4


class Cut(NamedTuple):
    """A function's place. Its comments and attributes run from `lead` to `start`, and are never needed.

    `owner` is the place of its class's header, through the opening brace.
    """

    name: bytes
    lead: int
    start: int
    end: int
    owner: tuple[int, int] | None


def outline(data: bytes) -> list[Cut] | None:
    """The file's named functions and methods, or None when its braces do not balance."""
    cuts: list[Cut] = []
    open_blocks: list[tuple[int, int] | None] = []
    position = 0
    while stop := _TO_BRACE_OR_SEMICOLON.match(data, position):
        statement, position = position, stop.end()
        if data[position - 1] == _CLOSE:
            if not open_blocks:
                return None
            open_blocks.pop()
        elif data[position - 1] == _OPEN:
            head = _HEAD.match(data, _after_lead(data, statement), position)
            if head and not head["function"] and len(open_blocks) < _MAX_NESTING:
                open_blocks.append((head.start("type"), position) if head["type"] else None)
                continue
            position = _block_end(data, position, _TO_BRACE, _OPEN)
            if position < 0:
                return None
            if head and head["function"]:
                owner = open_blocks[-1] if open_blocks else None
                cuts.append(Cut(head["function"], statement, head.start(), position, owner))
    return None if open_blocks else cuts


def _after_lead(data: bytes, position: int) -> int:
    while lead := _LEAD.match(data, position):
        if (
            not data.startswith(b"#[", lead.end())
            or (position := _block_end(data, lead.end() + 2, _TO_BRACKET, ord("["))) < 0
        ):
            return lead.end()
    return position


def _block_end(data: bytes, position: int, skipper: re.Pattern[bytes], opening: int) -> int:
    depth = 1
    skip = skipper.match
    while stop := skip(data, position):
        position = stop.end()
        if data[position - 1] == opening:
            depth += 1
        elif (depth := depth - 1) == 0:
            return position
    return -1


def without_comments(data: bytes) -> bytes:
    return re.sub(rb"(%b)|%b|['\"].*|/\*.*" % (_STRING, COMMENT), rb"\1 ", data, flags=re.DOTALL)
