"""tree-sitter, within a time limit."""

import re
import time
from collections.abc import Sequence
from functools import cache

import tree_sitter_php
from tree_sitter import Language, Node, Parser, Point, Range

MAX_PARSE_SECONDS = 5
# Nothing this small takes long, even where parsing is quadratic, so it is spared the callbacks.
ALWAYS_QUICK_BYTES = 16 * 1024
CHUNK_BYTES = 16 * 1024
_NOWHERE = Point(0, 0)  # Lines are counted from bytes, so tree-sitter's own are never used.
_OPENING_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?php", re.IGNORECASE)


class TooSlowError(Exception):
    pass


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
    deadline = time.monotonic() + MAX_PARSE_SECONDS

    def expired(*_: object) -> bool:
        return time.monotonic() > deadline

    def read(offset: int, _: Point) -> bytes:
        return b"" if expired() else data[offset : offset + CHUNK_BYTES]

    try:
        root = parser.parse(read, progress_callback=expired).root_node
    except ValueError:
        parser.reset()
        raise TooSlowError from None
    if expired():
        raise TooSlowError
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
