"""Constructs that look like functions, and functions about types and calls."""

from horizon_lint.php.expressions import isset
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.paths import Outcome
from horizon_lint.php.values import NEVER, Array, Known, Object, Unknown, Value, text_of, unknown_from

library = Library()
library.function("isset")(isset)
_TYPES = {"is_null": type(None), "is_string": str, "is_int": int, "is_bool": bool, "is_float": float, "is_array": Array}


@library.function("empty")
def _empty(call: Call) -> Value:
    def test(value: Value) -> Value:
        verdict = truth(value)
        return unknown_from([value], "it is decided at run time", call.span) if verdict is None else Known(not verdict)

    return call.machine.each(call.argument(0), test)


@library.function(" ".join(_TYPES))
def _is_type(call: Call) -> Value:
    def test(value: Value) -> Value:
        if isinstance(value, Unknown):
            return value.derived()
        return Known(type(value.value if isinstance(value, Known) else value) is _TYPES.get(call.name), call.span)

    return call.machine.each(call.argument(0), test)


@library.function("exit die")
def stop(call: Call) -> Value:
    call.machine.leave(Outcome.THROW)
    return NEVER


@library.function("get_class")
def _get_class(call: Call) -> Value:
    value = call.argument(0)
    return Known(value.name, call.span) if isinstance(value, Object) and not value.opaque else call.unknown()


@library.function("class_exists enum_exists")
def _class_exists(call: Call) -> Value:
    name = text_of(call.argument(0))
    return Known(True, call.span) if name and call.machine.index.find(name.lstrip("\\")) else call.unknown()


@library.function("call_user_func")
def _call(call: Call) -> Value:
    return call.invoke(call.argument(0), *call.arguments[1:])


@library.function("call_user_func_array")
def _call_with_array(call: Call) -> Value:
    arguments = as_array(call.argument(1))
    return call.invoke(call.argument(0), *arguments.slots.values()) if arguments.exact else call.unknown()


@library.function("preg_match preg_match_all")
def _preg_match(call: Call) -> Value:
    result = call.unknown()
    call.arguments[2:3] = [result] * len(call.arguments[2:3])
    return result
