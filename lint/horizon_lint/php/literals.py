"""Numbers, strings and arrays as they are written."""

import re

from tree_sitter import Node

from horizon_lint.php.deferral import defer
from horizon_lint.php.frames import Frame
from horizon_lint.php.operators import as_array, concatenate, key_of, merge
from horizon_lint.php.parsing import parts
from horizon_lint.php.values import Array, Key, Known, Slot, Unknown, Value
from horizon_lint.sources.text import decode

_SINGLE_QUOTED_ESCAPE = re.compile(r"\\([\\'])")
_ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9A-Fa-f]{1,2})|u\{([0-9A-Fa-f]{1,5})\}|([nrtvef\\$\"]))")
_LETTERS = dict(zip(b'nrtvef\\$"', b'\n\r\t\v\x1b\f\\$"', strict=True))
_TEXT = ("string_content", "escape_sequence", "nowdoc_string")


def integer(frame: Frame, node: Node) -> Value:
    digits = frame.file.text(node).replace("_", "")
    if len(digits) > 18:
        return frame.unknown(node)
    try:
        number = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    except ValueError:
        return frame.unknown(node)
    return Known(number, frame.file.span(node), (), True) if number < 2**63 else frame.unknown(node)


def decimal(frame: Frame, node: Node) -> Value:
    try:
        return Known(float(frame.file.text(node).replace("_", "")), frame.file.span(node), (), True)
    except ValueError:
        return frame.unknown(node)


def keyword(frame: Frame, node: Node) -> Value:
    value = {"true": True, "false": False}.get(frame.file.text(node).lower())
    return Known(value, frame.file.span(node), (), True)


def single_quoted(frame: Frame, node: Node) -> Value:
    text = frame.file.text(node).lstrip("bB")[1:-1]
    return Known(_SINGLE_QUOTED_ESCAPE.sub(r"\1", text) if "\\" in text else text, frame.file.span(node), (), True)


def _unescape(match: re.Match[bytes]) -> bytes:
    if match[3]:
        return chr(int(match[3], 16)).encode("utf-8", "surrogatepass")
    return bytes([_LETTERS[match[4][0]] if match[4] else int(match[1], 8) % 256 if match[1] else int(match[2], 16)])


def double_quoted(frame: Frame, node: Node) -> Value:
    data = frame.file.data
    span = frame.file.span(node)
    pieces: list[Slot] = []
    for child in node.named_children:
        if child.type in _TEXT:
            pieces.append(Known(decode(_ESCAPE.sub(_unescape, data[child.start_byte : child.end_byte]))))
        elif child.type == "subscript_expression" and data[child.start_byte - 1] != ord("{"):
            holder, key = parts(child)  # "$a[key]" has no quotes around its key
            bare = Known(frame.file.text(key)) if key.type == "name" else frame.evaluate(key)
            pieces.append(frame.machine.subscript(frame, child, frame.evaluate(holder), bare))
        elif not child.is_extra:
            pieces.append(frame.evaluate(child))
    value = frame.machine.combine(pieces, lambda values: concatenate(values, span))
    if isinstance(value, Known):
        value.literal = all(child.type in _TEXT for child in node.named_children)
    return value


def heredoc(frame: Frame, node: Node) -> Value:
    body = node.child_by_field_name("value")
    if body and any(child.type not in _TEXT for child in body.named_children):
        return frame.unknown(node)
    _, *lines, closing = frame.file.data[node.start_byte : node.end_byte].splitlines()
    indent = len(closing) - len(closing.lstrip())
    text = b"\n".join(line[indent:] for line in lines)
    if node.type == "heredoc":
        text = _ESCAPE.sub(lambda match: match[0] if match[4] == b'"' else _unescape(match), text)
    return Known(decode(text), frame.file.span(node))


def array(frame: Frame, node: Node) -> Value:
    span = frame.file.span(node)
    current = Array({}, span)
    pieces: list[Slot] = [current]
    index = 0
    for element in node.named_children:
        if element.type != "array_element_initializer":
            continue
        *keys, item = parts(element)
        if item.type == "variadic_unpacking":
            current = Array({}, span)
            pieces += [frame.evaluate(parts(item)[0]), current]
            continue
        key: Key = key_of(frame.evaluate(keys[0])) if keys else index
        if isinstance(key, Unknown):
            current.rest = key
        elif isinstance(key, int):
            index = max(index, key + 1)
            if keys and (key < 0 or len(pieces) > 1):
                return frame.unknown(node)  # what follows is numbered differently by different PHP versions
        if keys:
            current.key_spans[key] = frame.file.span(keys[0])
        current.slots[key] = defer(frame, item)
    if len(pieces) == 1:
        return current
    return frame.machine.combine(pieces, lambda values: merge(map(as_array, values), span))
