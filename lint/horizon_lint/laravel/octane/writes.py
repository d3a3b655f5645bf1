"""Methods that remember something of one request for the next."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from horizon_lint.laravel.octane.container import Container
from horizon_lint.laravel.octane.facts import Link, StaticState
from horizon_lint.php.declarations import Class, Function
from horizon_lint.php.names import short_name
from horizon_lint.php.outline import without_comments
from horizon_lint.php.values import Known, Object, Slot, Taint, Value, taint_of
from horizon_lint.sources.text import SourceFile, Span, decode, encode

_READS_A_REQUEST = re.compile(rb"request|auth|session", re.IGNORECASE)
_STATIC_WRITE = rb"::\s*\$\w++\s*+(?:\[[^;\n]*\]\s*+)?(?:\?\?)?=(?![=>])"
_STATIC_VARIABLE = rb"tic \$(?<=static \$)\w++\s*+[=;,]"
_OWN_WRITE = re.compile(rb"\$this\s*->\w+\s*(?:\?\?)?=[^=>]")
_RUNS_FOR_EACH_REQUEST = re.compile(rb"Octane|Middleware|RequestHandled|terminating|Closure \$next")


class Write(NamedTuple):
    """`memoises`: an earlier value is preferred to a new one. `collects`: it is an item of an array."""

    span: Span
    taint: Taint
    memoises: bool
    collects: bool
    conditional: bool


def _tainted_writes(container: Container, function: Function, this: Object | None) -> list[Write]:
    found: list[Write] = []
    code = without_comments(function.code)

    def watch(span: Span, keys: list[Value | None], slot: Slot) -> None:
        taint = taint_of(slot)
        if taint and span.file is function.file.source and function.start <= span.start < function.end:
            target = re.escape(encode(span.text)) + rb"\b"
            asks_first = rb"%b\s*(?:\[[^;\n]*\]\s*)?\?\?|\bif\s*\([^{;]*%b|=\s*%b\s*\?:" % (target, target, target)
            keyed = any(key is None or not isinstance(key, Known) for key in keys)
            memoises = bool(re.search(asks_first, code)) and not keyed
            found.append(Write(span, taint, memoises, keyed, bool(container.path or container.exits)))

    container.on_write = watch
    run = partial(container.run, function, None, this) if this else partial(container.run_unseen, function)
    container.attempt(function.file, run, function.start)
    container.on_write = None
    return found


def _is_reset(code: bytes, target: bytes) -> bool:
    return bool(re.search(rb"%b\s*=\s*(?:null|\[\s*\]|array\(\))\s*[;,)]" % re.escape(target), code, re.IGNORECASE))


def memoised_in(container: Container, instance: Object) -> Iterator[tuple[Link, ...]]:
    """Properties of a shared object that keep what the first request to ask put there."""
    assert instance.cls
    for method in filter(_may_memoise, _methods_of(container, instance.cls)):
        fresh = container.new_object(instance.cls, instance.span)
        fresh.properties = instance.properties.copy()
        for write in _tainted_writes(container, method, fresh):
            target = encode(write.span.text)
            if write.memoises and target.startswith(b"$this") and not _is_cleared(container, method, target):
                yield Link(f"{method.name}() remembers it here", write.span, memoises=True), Link(*write.taint)


def _methods_of(container: Container, cls: Class) -> list[Function]:
    return [method for holder in container.index.lineage(cls) for method in holder.methods.values()]


def _may_memoise(method: Function) -> bool:
    code = method.code
    return method.name.lower() != "__construct" and bool(_READS_A_REQUEST.search(code) and _OWN_WRITE.search(code))


def _is_cleared(container: Container, writer: Function, target: bytes) -> bool:
    """Whether a listener or middleware clears it for each request, itself or through one of the class's methods."""
    owner = writer.owner
    resetters = [method for method in _methods_of(container, owner) if _is_reset(method.code, target)] if owner else []
    naming = container.index.search.files_with(encode(short_name(owner.key))) if owner else []

    def clears(file: SourceFile) -> bool:
        code = without_comments(file.data)
        if file is not writer.file.source and not target.startswith(b"$this") and _is_reset(code, target):
            return True
        is_called = (re.search(rb"(?:->|::)%b\(" % encode(method.name), code) for method in resetters)
        return any(is_called) or any(file is m.file.source and m.name in ("handle", "terminate") for m in resetters)

    files = filter(None, (*naming, container.project.own_file("config/octane.php")))
    return any(_RUNS_FOR_EACH_REQUEST.search(file.data) and clears(file) for file in files)


def statics(container: Container) -> Iterator[StaticState]:
    search, index = container.index.search, container.index
    places = [*search.places(_STATIC_WRITE), *search.places(_STATIC_VARIABLE)]
    functions = (
        index.load(file).function_at(at)
        for file, at in places
        if _READS_A_REQUEST.search(file.data, max(at - 600, 0), at + 600)
    )
    for function in dict.fromkeys(filter(None, functions)):
        local = set(map(decode, re.findall(rb"\bstatic\s+(\$\w+)", function.code)))
        for write in _tainted_writes(container, function, None):
            text = write.span.text
            name = "$" + text.rpartition("$")[2]
            is_property = re.fullmatch(r"[\w\\]+\s*::\s*\$\w+", text)
            if not (write.memoises or write.collects or write.conditional):
                continue
            if text in local or (is_property and not _is_cleared(container, function, b"::" + encode(name))):
                owner = function.owner.name if function.owner else None
                yield StaticState(owner, name, write.memoises, write.span, Link(*write.taint))
