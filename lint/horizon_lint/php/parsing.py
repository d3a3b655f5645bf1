"""tree-sitter, within a time limit."""

import re
import time
from collections.abc import Sequence
from functools import cache

import tree_sitter_php
from tree_sitter import Language, Node, Parser, Point, Range

MAX_PARSE_SECONDS = 5
MAX_SYMBOLS = 1_000_000
# Nothing this small takes long, even where parsing is quadratic, so it is spared the callbacks.
ALWAYS_QUICK_BYTES = 16 * 1024
CHUNK_BYTES = 16 * 1024
_NOWHERE = Point(0, 0)  # Lines are counted from bytes, so tree-sitter's own are never used.
_NOT_SYMBOLS = bytes(byte for byte in range(256) if byte > 127 or chr(byte).isalnum() or chr(byte).isspace())
_OPENING_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?php", re.IGNORECASE)


class ParseLimitError(Exception):
    """The message says which limit."""


def check_time(seconds: float) -> None:
    if seconds > MAX_PARSE_SECONDS:
        raise ParseLimitError(f"parsing it takes longer than the limit of {MAX_PARSE_SECONDS} seconds")


def _check_density(data: bytes, pieces: Sequence[tuple[int, int]]) -> None:
    """A tree takes hundreds of bytes for each token, and tree-sitter crashes when memory runs out."""
    if len(data) > MAX_SYMBOLS:
        symbols = sum(len(data[start:end].translate(None, _NOT_SYMBOLS)) for start, end in pieces)
        if symbols > MAX_SYMBOLS:
            raise ParseLimitError(f"it has more than the limit of {MAX_SYMBOLS:,} symbols to parse at once")


@cache
def _parser(with_html: bool) -> Parser:
    return Parser(Language(tree_sitter_php.language_php() if with_html else tree_sitter_php.language_php_only()))


def starts_as_php(data: bytes) -> bool:
    return bool(_OPENING_TAG.match(data))


def has_html(data: bytes) -> bool:
    return not starts_as_php(data) or b"?>" in data


def parse(data: bytes, pieces: Sequence[tuple[int, int]] = (), *, with_html: bool = False) -> Node:
    """Parse the given byte ranges as if they stood side by side, or else everything. Offsets stay true."""
    parser = _parser(with_html)
    pieces = pieces or [(0, len(data))]
    parser.included_ranges = [Range(_NOWHERE, _NOWHERE, start, end) for start, end in pieces]
    if len(data) <= ALWAYS_QUICK_BYTES or sum(end - start for start, end in pieces) <= ALWAYS_QUICK_BYTES:
        return parser.parse(data).root_node
    _check_density(data, pieces)
    started = time.monotonic()

    def expired(*_: object) -> bool:
        return time.monotonic() - started > MAX_PARSE_SECONDS

    def read(offset: int, _: Point) -> bytes:
        return b"" if expired() else data[offset : offset + CHUNK_BYTES]

    try:
        root = parser.parse(read, progress_callback=expired).root_node
    except ValueError:
        parser.reset()
        check_time(time.monotonic() - started)
        raise
    except SystemError as error:
        # The binding wraps what a callback raises, which is how Ctrl-C arrives during a long parse.
        parser.reset()
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise cause from None
    check_time(time.monotonic() - started)  # a text that ends early can parse without an error
    return root


def parts(node: Node) -> list[Node]:
    """A node's named children, less comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error]


def field(node: Node, name: str) -> Node:
    """A child that the grammar requires. Only for nodes without errors."""
    child = node.child_by_field_name(name)
    assert child is not None
    return child


def first_error(node: Node) -> Node:
    while not node.is_error and (inner := next((child for child in node.children if child.has_error), None)):
        node = inner
    return node
