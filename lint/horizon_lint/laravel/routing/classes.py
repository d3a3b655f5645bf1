"""What each queued class says about its retries and locks, and what it says in vain."""

import re
from collections.abc import Iterator
from functools import partial

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import IgnoredSetting, Kind, Middleware, QueuedClass, number_of
from horizon_lint.laravel.hierarchy import SHOULD_BE_UNIQUE
from horizon_lint.laravel.routing.options import ATTRIBUTES, ATTRIBUTES_SINCE, option, public, result_of
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.declarations import Class, Function
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.names import short_name
from horizon_lint.php.objects import write_property
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import NULL, Known, Object, Value, force, is_null
from horizon_lint.sources.text import Span

_MIDDLEWARE = "illuminate\\queue\\middleware\\"
WITHOUT_OVERLAPPING = _MIDDLEWARE + "withoutoverlapping"
RELEASING = [
    WITHOUT_OVERLAPPING,
    *(_MIDDLEWARE + name + suffix for name in ("ratelimited", "throttlesexceptions") for suffix in ("", "withredis")),
    _MIDDLEWARE + "release",
]
_SAFETY_PROPERTIES = ("tries", "backoff", "uniqueFor", "retryUntil", "maxExceptions")
_OWN_CHOICE = re.compile(
    rb"\$this\s*->\s*(onQueue|onConnection|(?:queue|connection|timeout)(?=\s*=[^=]))", re.IGNORECASE
)
_LIBRARY = Library().including(SUPPORT)


@_LIBRARY.method(" ".join(RELEASING), f"__construct when unless {ANY}")
def _middleware(call: Call) -> Value:
    machine = call.machine
    middleware = call.receiver if isinstance(call.receiver, Object) else machine.new_object(call.class_name, call.span)
    if call.name == "__construct" and WITHOUT_OVERLAPPING in machine.ancestors(middleware):
        write_property(machine, middleware, "releaseAfter", call.argument(1, "releaseAfter", Known(0)))
        write_property(machine, middleware, "expiresAfter", call.argument(2, "expiresAfter"))
    elif call.name in ("releaseafter", "dontrelease"):
        write_property(machine, middleware, "releaseAfter", call.argument(0, "releaseAfter", NULL))
    elif call.name == "expireafter":
        write_property(machine, middleware, "expiresAfter", call.argument(0, "expiresAfter"))
    return middleware


def describe(config: Config, classes: dict[Class, Kind]) -> dict[str, QueuedClass]:
    runtime = Runtime(config, _LIBRARY)

    def attempt(cls: Class, kind: Kind) -> QueuedClass | None:
        return runtime.attempt(cls.file, partial(_describe, runtime, cls, kind))

    described = (runtime.remember(("class", cls, kind), partial(attempt, cls, kind)) for cls, kind in classes.items())
    return {facts.name: facts for facts in described if facts}


def _describe(runtime: Runtime, cls: Class, kind: Kind) -> QueuedClass:
    lineage = runtime.index.lineage(cls)
    code = b"".join(holder.code for holder in lineage)
    unique = SHOULD_BE_UNIQUE in runtime.index.ancestors(cls)
    work = runtime.new_object(cls, cls.span)
    if kind != "listener" and any(
        name in holder.writes for holder in lineage for name in _SAFETY_PROPERTIES if b"->" + name.encode() in code
    ):
        work = runtime.construct_unseen(cls)

    def has(name: str) -> bool:
        """Whether a method, property or attribute sets this to something that may be true."""
        if runtime.index.method(cls, name.lower()):
            return True
        return any(truth(arm) is not False for _, arm in runtime.arms(option(runtime, work, name)))

    tries = result_of(runtime, work, "tries") or option(runtime, work, "tries")
    lists = (as_array(items) for _, items in runtime.arms(result_of(runtime, work, "middleware") or NULL))
    listed = [arm for items in lists for slot in items.slots.values() for _, arm in runtime.arms(slot)]
    constructor = runtime.index.method(cls, "__construct")
    return QueuedClass(
        cls.name,
        cls.span,
        number_of(tries),
        has("backoff"),
        has("retryUntil"),
        number_of(option(runtime, work, "maxExceptions")).value == 1,
        tuple(filter(None, (_read_middleware(runtime, item) for item in listed if isinstance(item, Object)))),
        unique,
        unique and has("uniqueFor"),
        bool(unique and kind != "listener" and constructor and constructor.parameters)
        and not (runtime.index.method(cls, "uniqueid") or b"uniqueId" in code),
        tuple(_ignored(runtime, cls, kind, code)),
        tuple(span for holder in lineage for span in _env_calls(holder)),
    )


def _read_middleware(runtime: Runtime, middleware: Object) -> Middleware | None:
    if middleware.cls or middleware.name.lower() not in RELEASING or not middleware.span:
        return None
    delay = middleware.properties.get("releaseAfter")
    releases = delay is None or not any(is_null(arm) for _, arm in runtime.arms(force(delay)))
    never_expires = all(truth(arm) is False for _, arm in runtime.arms(public(runtime, middleware, "expiresAfter")))
    for_ever = middleware.name.lower() == WITHOUT_OVERLAPPING and never_expires
    return Middleware(short_name(middleware.name), middleware.span.first_line(), releases, for_ever)


def _env_calls(cls: Class) -> Iterator[Span]:
    for match in re.finditer(rb"env(?<![\w>$:]env)\s*\(", cls.code.lower()):
        offset = cls.node.start_byte + match.start()
        if cls.file.kinds_at(offset)[1] == "function_call_expression":
            yield Span(cls.file.source, offset, offset + len("env"))


def _own_choices(method: Function | None) -> Iterator[Span]:
    """Where a method sets its own object's queue, connection or timeout."""
    for match in _OWN_CHOICE.finditer(method.code) if method else ():
        assert method
        start = method.start + match.start(1)
        if method.file.kinds_at(start)[1] in ("member_call_expression", "member_access_expression"):
            yield Span(method.file.source, start, start + len(match[1]))


def _ignored(runtime: Runtime, cls: Class, kind: Kind, code: bytes) -> Iterator[IgnoredSetting]:
    index, title = runtime.index, short_name(cls.name)

    def ignored(what: str, cure: str, span: Span, key: str) -> IgnoredSetting:
        return IgnoredSetting(what, cure, span, key, cls.name)

    def reads(member: str) -> bool:
        return bool(re.search(rb"(?:->|::)\s*\$?%b(?!\s*=[^=>])" % member.encode(), code))

    if (method := index.method(cls, "timeout")) and not reads(r"timeout\s*\("):
        yield ignored(
            f"Laravel never calls {title}::timeout()", "use a public $timeout property", method.span, "timeout"
        )
    for name in ("queue", "connection", "timeout", "retry_after", "retryAfter"):
        declared = index.property(cls, name) if b"$" + name.encode() in code else None
        if declared and declared.default and not reads(name + r"\b(?!\s*\()"):
            if name.startswith("retry") and runtime.laravel >= (8,):
                cure = (
                    "set retry_after on the connection in config/queue.php, or use $backoff for the wait between tries"
                )
                yield ignored(f"Laravel never reads {title}::${name}", cure, declared.span, name)
            elif not declared.public and kind != "package" and not (kind == "broadcast" and name == "connection"):
                yield ignored(
                    f"Laravel cannot see {title}::${name}, as it is not public", "make it public", declared.span, name
                )
    too_late = {"listener": "__construct", "mail": "build", "job": "handle"}.get(kind)
    method = index.method(cls, too_late) if too_late else None
    # A job that passes itself on may choose the queue for that second trip.
    if method and not re.search(rb"\$this\s*[,)]|Chain", method.code):
        cure = "use a property or viaQueue()" if kind == "listener" else "move it to the constructor"
        for span in _own_choices(method):
            key = span.text.lower().removeprefix("on")
            if not (kind == "listener" and reads(key + r"\b")) and (kind == "listener" or span.text.lower() != key):
                yield ignored(
                    f"{title} chooses its {key} in {method.name}(), which runs only after it has been queued",
                    cure,
                    span,
                    key,
                )
    for attribute in cls.attributes if runtime.laravel < ATTRIBUTES_SINCE else ():
        if attribute.name.lower().startswith(ATTRIBUTES) and (name := short_name(attribute.name)) in (
            "Queue",
            "Connection",
            "Timeout",
            "Tries",
            "Backoff",
            "UniqueFor",
        ):
            yield ignored(
                f"#[{name}] does nothing before Laravel 13",
                "use a property or a call in the constructor",
                attribute.span,
                name,
            )
