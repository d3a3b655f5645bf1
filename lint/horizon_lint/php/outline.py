"""Finds a file's functions by matching braces, so that each is parsed only when it is wanted."""

import re
from typing import NamedTuple

COMMENT = rb"//[^\r\n]*+|\#(?!\[)[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+\*/"
GAP = rb"(?:\s++|%b)*+" % COMMENT
NAME = rb"[\w\x80-\xff]++"
_STRING = rb"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_HEREDOC = rb"""<<<[ \t]*+["']?(?P<tag>\w++).*?[\r\n][ \t]*+(?P=tag)\b"""


def _skip_to(stops: bytes) -> re.Pattern[bytes]:
    # What is never closed matches no branch, so the file is given up on instead of being scanned again and again.
    text = rb"""(?:[^%b'"/\#<]++|%b|%b|%b|/(?!\*)|\#|<(?!<<))*+[%b]"""
    return re.compile(text % (stops, _STRING, COMMENT, _HEREDOC, stops), re.DOTALL)


_TO_BRACE = _skip_to(b"{}")
_TO_BRACE_OR_SEMICOLON = _skip_to(b"{};")
_HEAD = re.compile(
    rb"(?:(?:\xef\xbb\xbf)?\s*+<\?php)?(?:\s++|%b)*+(?P<start>)"
    rb"(?:\s++|%b|\#\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|(?:public|protected|private|static|final|abstract|readonly)\s)*+"
    rb"(?:function\s++&?\s*+(?P<function>%b)\s*+\(|(?P<type>(?:class|trait|enum)\s)"
    rb"|namespace\b|if\s*+\(\s*+!\s*+\\?function_exists)" % (COMMENT, COMMENT, NAME),
    re.IGNORECASE,
)
_OPEN, _CLOSE = b"{}"
_MAX_NESTING = 4


class Cut(NamedTuple):
    """A function's place. `owner` is the place of its class's header, through the opening brace."""

    name: bytes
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
            head = _HEAD.match(data, statement, position)
            if head and not head["function"] and len(open_blocks) < _MAX_NESTING:
                open_blocks.append((head.start("type"), position) if head["type"] else None)
                continue
            position = _block_end(data, position)
            if position < 0:
                return None
            if head and head["function"]:
                cuts.append(
                    Cut(head["function"], head.start("start"), position, open_blocks[-1] if open_blocks else None)
                )
    return None if open_blocks else cuts


def _block_end(data: bytes, position: int) -> int:
    depth = 1
    skip = _TO_BRACE.match
    while stop := skip(data, position):
        position = stop.end()
        if data[position - 1] == _OPEN:
            depth += 1
        elif (depth := depth - 1) == 0:
            return position
    return -1


def without_comments(data: bytes) -> bytes:
    return re.sub(rb"(%b)|%b|['\"].*|/\*.*" % (_STRING, COMMENT), rb"\1 ", data, flags=re.DOTALL)
