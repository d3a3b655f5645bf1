"""`env()`, `config()`, `app()`, paths and flow helpers."""

import posixpath

from horizon_lint.laravel.facts import matches
from horizon_lint.laravel.hierarchy import CONFIG, CONTAINER, FACADE
from horizon_lint.laravel.runtime import runtime_of
from horizon_lint.php.builtins.language import stop
from horizon_lint.php.conditions import choose, decide
from horizon_lint.php.enums import enum_value
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import (
    ABSENT,
    FALSE,
    NULL,
    Array,
    Bound,
    Closure,
    Known,
    Lazy,
    Object,
    Source,
    Unknown,
    Value,
    is_null,
    text_of,
    unknown_from,
)

library = Library()
library.function("abort dd")(stop)
_FOLDERS = {"base_path": "", "basepath": "", "app_path": "app", "config_path": "config", "configpath": "config"}


def value_of(call: Call, value: Value, *arguments: Value) -> Value:
    """A value, or the result of a closure that stands for one."""
    return call.invoke(value, *arguments) if isinstance(value, Closure | Bound) else value


@library.function("env")
@library.method(r"illuminate\support\env", "get")
def _env(call: Call) -> Value:
    runtime = runtime_of(call)

    def read(key: Value) -> Value:
        name = text_of(key)
        if name is None:
            return unknown_from([key], "the variable's name is computed at run time", call.span)
        value = runtime.config.env(name, Lazy(lambda: value_of(call, call.argument(1, "default"))), call.span)
        if call.frame.context is None:
            runtime.note_variable(name)
            if isinstance(value, Known):
                return Known(value.value, value.span, (*value.sources, Source("uncached", "", name, call.span)))
        return value

    return runtime.each(call.argument(0, "key"), read)


@library.function("config")
@library.method(CONFIG, "get offsetGet string integer float boolean array")
def _config(call: Call) -> Value:
    runtime = runtime_of(call)

    def read(key: Value) -> Value:
        if key is ABSENT:
            return runtime.resolve(Known("config"), call)
        if (name := text_of(key)) is None:
            return NULL if isinstance(key, Array) else unknown_from([key], "the config key is not known", call.span)
        return runtime.each(runtime.setting(name, call.frame.context), lambda value: located(name, value))

    def located(name: str, value: Value) -> Value:
        if value is ABSENT:
            value = value_of(call, call.argument(1, "default"))
            if is_null(value):
                return Known(None, call.span, (Source("fallback", f"the config key {name} does not exist"),))
        if isinstance(value, Unknown):
            return Unknown(value.reason, value.span or call.span, parts=value.parts)
        return Known(value.value, call.span, value.sources) if isinstance(value, Known) and not value.span else value

    return runtime.each(call.argument(0, "key"), read)


@library.function("app resolve")
@library.method(CONTAINER, "make makeWith get offsetGet getInstance")
def _resolve(call: Call) -> Value:
    key = call.argument(0, "abstract", Known("app"))
    return call.machine.each(key, lambda name: runtime_of(call).resolve(name, call))


@library.method(ANY, "$app $laravel")
def _own_container(call: Call) -> Value:
    return runtime_of(call).resolve(Known("app"), call)


@library.method(FACADE, "__callStatic")
def _through_facade(call: Call) -> Value:
    cls = call.machine.index.find(call.class_name)
    if cls is None or not call.machine.index.method(cls, "getfacadeaccessor"):
        return call.unknown()
    key = call.machine.call_static(Known(cls.name), call.forward("getfacadeaccessor", []))
    service = runtime_of(call).resolve(key, call.forward("make", []))
    return call.machine.call_method(service, call.forward(call.name, call.arguments, call.named))


@library.method(CONTAINER, "environment isProduction isLocal")
def _environment(call: Call) -> Value:
    runtime = runtime_of(call)
    runtime.note_variable("APP_ENV")
    current = runtime.config.variables.get("APP_ENV") or ""
    if call.name != "environment":
        return Known(current == call.name[2:], call.span)
    if not call.arguments:
        return Known(current, call.span)
    first = call.argument(0)
    listed = first.values() if isinstance(first, Array) else map(runtime.narrow, call.arguments)
    patterns = [text_of(pattern) for pattern in listed]
    if None in patterns or (isinstance(first, Array) and not first.exact):
        return call.unknown()
    return Known(any(matches(pattern or "", current) for pattern in patterns), call.span)


@library.method(CONTAINER, "runningUnitTests")
def _never(_: Call) -> Value:
    return FALSE


@library.function("base_path app_path config_path")
@library.method(CONTAINER, "basePath configPath")
def _path(call: Call) -> Value:
    inner = text_of(call.argument(0, "path", Known("")))
    if inner is None:
        return call.unknown()
    return Known(posixpath.normpath(f"/{runtime_of(call).project.root}{_FOLDERS[call.name]}/{inner}"), call.span)


@library.function("value")
def _value(call: Call) -> Value:
    return call.machine.each(call.argument(0), lambda value: value_of(call, value))


@library.function(r"enum_value illuminate\support\enum_value")
def _enum_value(call: Call) -> Value:
    return call.machine.each(call.argument(0), enum_value)


@library.function("tap with")
def _tap(call: Call) -> Value:
    subject, callback = call.argument(0), call.argument(1)
    result = subject if callback is ABSENT else call.invoke(callback, subject)
    return subject if call.name == "tap" else result


@library.function("blank filled")
def _blank(call: Call) -> Value:
    def test(value: Value) -> Value:
        if isinstance(value, Known):
            blank: bool | None = value.value is None or (isinstance(value.value, str) and not value.value.strip())
        else:
            blank = None if isinstance(value, Object) or truth(value) is None else not truth(value)
        return (
            unknown_from([value], "it is decided at run time", call.span)
            if blank is None
            else Known(blank == (call.name == "blank"))
        )

    return call.machine.each(call.argument(0), test)


@library.function("data_get")
@library.method(r"illuminate\support\arr", "get")
def _data_get(call: Call) -> Value:
    value, key = call.argument(0), text_of(call.argument(1))
    if key is None or "*" in key:
        return call.unknown()
    for step in [key] if key in as_array(value).slots else key.split("."):
        value = (
            ABSENT
            if isinstance(value, Known)
            else as_array(value).get(int(step) if step.isascii() and step.isdigit() and len(step) < 18 else step)
        )
    return value_of(call, call.argument(2)) if value is ABSENT else value


@library.method(ANY, "tap")
def _tap_method(call: Call) -> Value:
    if not isinstance(call.receiver, Object):
        return call.unknown()
    receiver = call.receiver
    call.invoke(call.argument(0), receiver)
    return receiver


@library.method(ANY, "when unless")
def _conditionable(call: Call) -> Value:
    receiver = call.receiver
    if not isinstance(receiver, Object) or len(call.arguments) + len(call.named) < 2:
        return call.unknown()
    test = value_of(call, call.argument(0, "value"), receiver)

    def side(verdict: bool) -> Value:
        callback = call.argument(1, "callback") if verdict == (call.name == "when") else call.argument(2, "default")
        result = NULL if is_null(callback) else call.invoke(callback, receiver, test)
        return call.machine.each(result, lambda value: receiver if is_null(value) else value)

    return choose(call.machine, decide(call.machine, test, test, doubt=call.machine.doubting), side)
