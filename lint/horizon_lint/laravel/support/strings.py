"""`Str`, and the fluent strings of `str()`."""

import re
from collections.abc import Callable
from typing import Any

from horizon_lint.php.builtins.text import pure, replace, text
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.objects import write_property
from horizon_lint.php.operators import concatenate
from horizon_lint.php.scalars import UndecidedError
from horizon_lint.php.values import Known, Object, Scalar, Value, force

STR = r"illuminate\support\str"
STRINGABLE = r"illuminate\support\stringable"
library = Library()


def slug(title: Scalar, separator: str = "-") -> str:
    if not text(title).isascii() or separator not in ("-", "_"):
        raise UndecidedError
    words = re.sub(r"[^\w\s-]", "", text(title).replace("@", " at ").lower())
    return separator.join(re.findall(r"[a-z0-9]+", words))


def _snake(value: Scalar, delimiter: str = "_") -> str:
    joined = "".join(word[:1].upper() + word[1:] for word in text(value).split())
    return re.sub(r"(?<=.)(?=[A-Z])", lambda _: delimiter, joined).lower()


def studly(value: Scalar) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[-_\s]", text(value)))


def camel(value: Scalar) -> str:
    return studly(value)[:1].lower() + studly(value)[1:]


def _any_of(test: Callable[[str, str], bool]) -> Callable[[Scalar, Any], bool]:
    return lambda value, parts: any(p and test(text(value), p) for p in (parts if isinstance(parts, list) else [parts]))


_METHODS: dict[str, Callable[..., Any]] = {
    "slug": slug,
    "snake": _snake,
    "kebab": lambda value: _snake(value, "-"),
    "studly": studly,
    "camel": camel,
    "lower": lambda value: text(value).lower(),
    "upper": lambda value: text(value).upper(),
    "trim": lambda value: text(value).strip(),
    "before": lambda value, part: text(value).partition(part)[0],
    "after": lambda value, part: text(value).split(part, 1)[-1],
    "afterlast": lambda value, part: text(value).rpartition(part)[2],
    "contains": _any_of(str.__contains__),
    "startswith": _any_of(str.startswith),
    "endswith": _any_of(str.endswith),
}
library.methods[STR] = {name: pure(function) for name, function in (_METHODS | {"replace": replace}).items()}
library.function("str_slug")(pure(slug))


@library.function("class_basename")
def _class_basename(call: Call) -> Value:
    value = call.argument(0)
    if isinstance(value, Object) and not value.opaque:
        value = Known(value.name)
    return library.methods[STR]["afterlast"](call.forward(call.name, [value, Known("\\")]))


def _fluent(call: Call, value: Value) -> Value:
    instance = call.machine.new_object(STRINGABLE, call.span, opaque=True)
    write_property(call.machine, instance, "string", value)
    return instance


@library.function("str")
@library.method(STR, "of")
def _of(call: Call) -> Value:
    return _fluent(call, call.argument(0)) if call.arguments else call.unknown()


@library.method(STRINGABLE, ANY)
def _fluent_method(call: Call) -> Value:
    assert isinstance(call.receiver, Object)
    subject = force(call.receiver.properties["string"])
    if call.name in ("tostring", "value", "__tostring"):
        return subject
    if call.name in ("append", "prepend"):
        pieces = [subject, *call.arguments] if call.name == "append" else [*call.arguments, subject]
        return _fluent(call, call.machine.combine(pieces, lambda values: concatenate(values, call.span)))
    if call.name not in library.methods[STR] or call.name == "of":
        call.receiver = subject
        return call.unknown()
    arguments = [*call.arguments[:2], subject] if call.name == "replace" else [subject, *call.arguments]
    result = library.methods[STR][call.name](call.forward(call.name, arguments, call.named))
    return result if call.name.endswith(("contains", "with")) else _fluent(call, result)
