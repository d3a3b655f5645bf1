"""PHP's conversions, comparisons and arithmetic, on plain values. What cannot be done exactly raises UndecidedError."""

import math
import operator
import re
from collections.abc import Callable
from typing import Any

from horizon_lint.php.values import Scalar
from horizon_lint.sources.text import encode

MAX_STRING_LENGTH = 64 * 1024
_INT_RANGE = range(-(2**63), 2**63)
_NUMBER = re.compile(r"[ \t\n\r\v\f]*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[ \t\n\r\v\f]*", re.ASCII)
_INTEGER_KEY = re.compile(r"0|-?[1-9]\d{0,18}", re.ASCII)


class UndecidedError(Exception):
    """PHP would throw here, or do something that is not modelled."""


def truthy(value: Scalar) -> bool:
    return bool(value) and value != "0"


def _parse(digits: str) -> int | float:
    if len(digits) <= 20 and digits.lstrip("+-").isdigit() and int(digits) in _INT_RANGE:
        return int(digits)
    return float(digits)


def numeric(value: Scalar) -> int | float | None:
    """The number that a value is or spells."""
    if isinstance(value, str):
        return _parse(match[1]) if (match := _NUMBER.fullmatch(value)) else None
    return None if isinstance(value, bool) else value


def to_number(value: Scalar, *, strict: bool = False) -> int | float:
    if not isinstance(value, str):
        return value if isinstance(value, float) else int(value or 0)
    if match := _NUMBER.match(value):
        return _parse(match[1])
    if strict:
        raise UndecidedError
    return 0


def to_int(value: Scalar, *, strict: bool = False) -> int:
    number = to_number(value, strict=strict)
    if not math.isfinite(number) or int(number) not in _INT_RANGE:
        raise UndecidedError
    return int(number)


def to_string(value: Scalar) -> str:
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return "1" if value else ""
    if isinstance(value, int):
        return str(value)
    text = f"{value:.14G}"
    if "E" in text or not math.isfinite(value):
        raise UndecidedError
    return text


def to_key(value: Scalar) -> str | int:
    if isinstance(value, str):
        is_integer = value[-1:].isdigit() and _INTEGER_KEY.fullmatch(value) and int(value) in _INT_RANGE
        return int(value) if is_integer else value
    return "" if value is None else to_int(value)


def compare(left: Scalar, right: Scalar) -> int:
    """`<=>` as in PHP 8."""
    first: Any
    second: Any
    if isinstance(left, bool) or isinstance(right, bool):
        first, second = truthy(left), truthy(right)
    elif left is None or right is None:
        is_text = isinstance(left, str) or isinstance(right, str)
        first, second = (bool(left), bool(right)) if is_text else (truthy(left), truthy(right))
    else:
        first, second = numeric(left), numeric(right)
        if first is None or second is None:
            first, second = encode(to_string(left)), encode(to_string(right))
        elif max(abs(first), abs(second)) > 2**53 and float in (type(first), type(second)):
            raise UndecidedError
    return int(first > second) - int(first < second)


def identical(left: Scalar, right: Scalar) -> bool:
    return type(left) is type(right) and left == right


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Scalar, Scalar], Scalar]:
    def calculate(left: Scalar, right: Scalar) -> Scalar:
        try:
            result = operation(to_number(left, strict=True), to_number(right, strict=True))
        except ArithmeticError:
            raise UndecidedError from None
        if isinstance(result, float) and math.isfinite(result):
            return result
        if isinstance(result, int) and result in _INT_RANGE:
            return result
        raise UndecidedError

    return calculate


def _divide(left: int | float, right: int | float) -> int | float:
    if isinstance(left, int) and isinstance(right, int) and left % right == 0:
        return left // right
    return float(left) / float(right)


def _remainder(left: int | float, right: int | float) -> int:
    magnitude = abs(to_int(left)) % abs(to_int(right))
    return -magnitude if left < 0 else magnitude


def _power(base: int | float, exponent: int | float) -> object:
    if abs(exponent) > 64:
        raise UndecidedError
    return base**exponent


def _bitwise(operation: Callable[[int, int], int]) -> Callable[[Scalar, Scalar], Scalar]:
    def calculate(left: Scalar, right: Scalar) -> Scalar:
        if type(left) is not int or type(right) is not int:
            raise UndecidedError
        is_shift = operation in (operator.lshift, operator.rshift)
        if (is_shift and not 0 <= right < 64) or (result := operation(left, right)) not in _INT_RANGE:
            raise UndecidedError
        return result

    return calculate


BINARY: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "+": _arithmetic(operator.add),
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(_divide),
    "%": _arithmetic(_remainder),
    "**": _arithmetic(_power),
    "&": _bitwise(operator.and_),
    "|": _bitwise(operator.or_),
    "^": _bitwise(operator.xor),
    "<<": _bitwise(operator.lshift),
    ">>": _bitwise(operator.rshift),
    "===": identical,
    "!==": lambda left, right: not identical(left, right),
    "==": lambda left, right: compare(left, right) == 0,
    "!=": lambda left, right: compare(left, right) != 0,
    "<>": lambda left, right: compare(left, right) != 0,
    "<": lambda left, right: compare(left, right) < 0,
    "<=": lambda left, right: compare(left, right) <= 0,
    ">": lambda left, right: compare(left, right) > 0,
    ">=": lambda left, right: compare(left, right) >= 0,
    "<=>": compare,
    "xor": lambda left, right: truthy(left) != truthy(right),
}


def to_float(value: Scalar) -> float:
    match = _NUMBER.match(value) if isinstance(value, str) else None
    return float(match[1] if match else to_number(value))


CASTS: dict[str, Callable[[Scalar], Scalar]] = {
    **dict.fromkeys(("int", "integer"), to_int),
    **dict.fromkeys(("float", "double", "real"), to_float),
    **dict.fromkeys(("string", "binary"), to_string),
    **dict.fromkeys(("bool", "boolean"), truthy),
}
