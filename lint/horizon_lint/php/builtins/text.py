"""Functions of strings and numbers."""

import math
import posixpath
import re
import string
from collections.abc import Callable
from functools import partial
from typing import Any

from horizon_lint.php.expressions import CONSTANTS
from horizon_lint.php.frames import Call, Native
from horizon_lint.php.library import Library
from horizon_lint.php.operators import as_array, concatenate
from horizon_lint.php.scalars import (
    MAX_STRING_LENGTH,
    UndecidedError,
    numeric,
    to_float,
    to_int,
    to_number,
    to_string,
    truthy,
)
from horizon_lint.php.values import Array, Known, Scalar, Slot, Value, list_of, sources_of, text_of, unknown_from
from horizon_lint.sources.text import decode, encode

library = Library()
WHITESPACE = " \n\r\t\v\0"
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_BOOLEANS = dict.fromkeys(("1", "true", "on", "yes"), True)


def pure(function: Callable[..., Any]) -> Native:
    """A function of scalars and lists of scalars. It is unknown unless all its arguments are known."""

    def native(call: Call) -> Value:
        def apply(values: list[Value]) -> Value:
            flat = [item for value in values for item in (value.values() if isinstance(value, Array) else [value])]
            try:
                if call.named or not all(isinstance(item, Known) for item in flat):
                    raise UndecidedError
                result = function(*map(_plain, values))
                if isinstance(result, str) and len(result) > MAX_STRING_LENGTH:
                    raise UndecidedError
            except UndecidedError, TypeError, ValueError, ArithmeticError, AttributeError:
                return unknown_from(values, f"{call.name}() cannot be evaluated here", call.span)
            sources = sources_of(flat)
            if isinstance(result, list):
                return list_of([Known(item, call.span, sources) for item in result], call.span)
            unchanged = flat and isinstance(flat[0], Known) and type(result) is str and flat[0].value == result
            return flat[0] if unchanged else Known(result, call.span, sources)

        return call.machine.combine(call.arguments, apply)

    return native


def _plain(value: Value) -> Any:
    if isinstance(value, Array) and value.exact:
        return [_plain(item) for item in value.values()]
    if isinstance(value, Known):
        return value.value
    raise UndecidedError


def text(value: Any) -> str:
    if isinstance(value, list):
        raise UndecidedError
    return to_string(value)


def _integer(value: Scalar) -> int:
    if type(value) is not int:
        raise UndecidedError
    return value


def _number(value: Scalar) -> int | float:
    if isinstance(value, list) or (isinstance(value, str) and numeric(value) is None):
        raise UndecidedError
    return to_number(value)


def _trim(strip: Callable[[str, str], str], subject: Scalar, characters: Scalar = WHITESPACE) -> str:
    if ".." in text(characters) or not text(characters).isascii():
        raise UndecidedError
    return strip(text(subject), text(characters))


def _explode(separator: Scalar, subject: Scalar, limit: Scalar = MAX_STRING_LENGTH) -> list[str]:
    if _integer(limit) < 1:
        raise UndecidedError
    return text(subject).split(text(separator), _integer(limit) - 1)


def replace(search: Any, replacement: Any, subject: Scalar) -> str:
    result = text(subject)
    for position, old in enumerate(search if isinstance(search, list) else [search]):
        listed = isinstance(replacement, list) and isinstance(search, list)
        new = text((replacement[position : position + 1] or [""])[0] if listed else replacement)
        if len(result) + result.count(text(old)) * len(new) > MAX_STRING_LENGTH:
            raise UndecidedError
        result = result.replace(text(old), new) if text(old) else result
    return result


def _substring(subject: Scalar, offset: Scalar, length: Scalar = None) -> str:
    rest = encode(text(subject))[_integer(offset) :]
    return decode(rest if length is None else rest[: _integer(length)])


def _repeat(subject: Scalar, times: Scalar) -> str:
    if not 0 <= _integer(times) * max(len(text(subject)), 1) <= MAX_STRING_LENGTH:
        raise UndecidedError
    return text(subject) * _integer(times)


def _round(value: Scalar) -> float:
    number = _number(value)
    return math.copysign(math.floor(abs(number) + 0.5), number)


def _range(start: Scalar, end: Scalar) -> list[int]:
    first, last = _integer(start), _integer(end)
    if abs(last - first) > 256:
        raise UndecidedError
    return list(range(first, last + 1) if first <= last else range(first, last - 1, -1))


def _filter(value: Scalar, kind: Scalar) -> Scalar:
    word = text(value).strip(" \n\r\t\v")
    if kind == CONSTANTS["FILTER_VALIDATE_BOOL"]:
        return _BOOLEANS.get(word.lower(), False)
    if kind == CONSTANTS["FILTER_VALIDATE_INT"]:
        number = numeric(word) if re.fullmatch(r"[+-]?(?:0|[1-9][0-9]*)", word) else None
        return number if isinstance(number, int) else False
    raise UndecidedError


def _dirname(path: Scalar, levels: Scalar = 1) -> str:
    result = text(path)
    if not result.startswith("/") or result.endswith("/"):
        raise UndecidedError
    for _ in range(min(_integer(levels), 64)):
        result = posixpath.dirname(result)
    return result


def _host(url: Scalar, component: Scalar) -> str:
    match = re.match(r"\w+://([\w.-]+)(?::\d+)?(?:/|$)", text(url))
    if component != CONSTANTS["PHP_URL_HOST"] or not match:
        raise UndecidedError
    return match[1]


def _scalar(value: Any) -> Scalar:
    if isinstance(value, list):
        raise UndecidedError
    return value  # type: ignore[no-any-return]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "trim": partial(_trim, str.strip),
    "ltrim": partial(_trim, str.lstrip),
    "rtrim": partial(_trim, str.rstrip),
    "strtolower": lambda subject: text(subject).translate(_LOWER),
    "strtoupper": lambda subject: text(subject).translate(_UPPER),
    "mb_strtolower": lambda subject: text(subject).lower(),
    "mb_strtoupper": lambda subject: text(subject).upper(),
    "ucfirst": lambda subject: text(subject)[:1].translate(_UPPER) + text(subject)[1:],
    "lcfirst": lambda subject: text(subject)[:1].translate(_LOWER) + text(subject)[1:],
    "strlen": lambda subject: len(encode(text(subject))),
    "str_contains": lambda subject, part: text(part) in text(subject),
    "str_starts_with": lambda subject, part: text(subject).startswith(text(part)),
    "str_ends_with": lambda subject, part: text(subject).endswith(text(part)),
    "str_replace": replace,
    "str_repeat": _repeat,
    "substr": _substring,
    "explode": _explode,
    "strval": text,
    "intval": lambda value: to_int(_scalar(value)),
    "floatval": lambda value: to_float(_scalar(value)),
    "boolval": lambda value: truthy(_scalar(value)),
    "is_numeric": lambda value: numeric(_scalar(value)) is not None,
    "abs": lambda value: abs(_number(value)),
    "ceil": lambda value: math.copysign(math.ceil(_number(value)), _number(value)),
    "floor": lambda value: math.copysign(math.floor(_number(value)), _number(value)),
    "round": _round,
    "intdiv": lambda left, right: (
        abs(_integer(left)) // abs(_integer(right)) * (-1 if (left < 0) != (right < 0) else 1)
    ),
    "range": _range,
    "filter_var": _filter,
    "dirname": _dirname,
    "parse_url": _host,
}
library.functions |= {name: pure(function) for name, function in FUNCTIONS.items()}


@library.function("sprintf")
def _sprintf(call: Call) -> Value:
    def apply(values: list[Value]) -> Value:
        template = text_of(values[0]) if values else None
        pieces = re.split(r"(%.?)", template or "%")
        fields = [piece for piece in pieces[1::2] if piece != "%%"]
        if set(fields) - {"%s", "%d"} or len(fields) >= len(values):
            return unknown_from(values, "sprintf() has a format that is not evaluated", call.span)
        arguments = iter(values[1:])
        sources = sources_of(values[:1])
        parts: list[Slot] = []
        for piece in pieces:
            if piece == "%d":
                parts.append(library.functions["intval"](call.forward("intval", [next(arguments)])))
            else:
                parts.append(next(arguments) if piece == "%s" else Known(piece.replace("%%", "%"), None, sources))
        return call.machine.combine(parts, lambda known: concatenate(known, call.span))

    return call.machine.combine(call.arguments, apply)


@library.function("implode join")
def implode(call: Call) -> Value:
    def apply(values: list[Value]) -> Value:
        glue, array = values[0] if len(values) > 1 else Known(""), as_array(values[-1])
        if not array.exact or not isinstance(glue, Known):
            return unknown_from([array.rest or glue], "the list is built at run time", call.span)
        joined = [piece for item in array.values() for piece in (glue, item)][1:]
        return call.machine.combine(joined, lambda pieces: concatenate(pieces, call.span))

    return call.machine.combine(call.arguments, apply) if 0 < len(call.arguments) < 3 else call.unknown()
