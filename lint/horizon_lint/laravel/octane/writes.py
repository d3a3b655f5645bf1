"""Methods that remember something of one request for the next."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from horizon_lint.laravel.octane.container import Container
from horizon_lint.laravel.octane.facts import Link, StaticState
from horizon_lint.php.declarations import Function
from horizon_lint.php.outline import without_comments
from horizon_lint.php.values import Known, Object, Slot, Taint, Value, taint_of
from horizon_lint.sources.text import Span, encode

_READS_A_REQUEST = re.compile(rb"request|auth|session", re.IGNORECASE)
_STATIC_WRITE = rb"::\s*\$\w++\s*+(?:\[[^;\n]*\]\s*+)?(?:\?\?)?=(?![=>])"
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
            found.append(
                Write(
                    span,
                    taint,
                    bool(re.search(asks_first, code)) and not keyed,
                    keyed,
                    bool(container.path or container.exits),
                )
            )

    container.on_write = watch
    run = partial(container.run, function, None, this) if this else partial(container.run_unseen, function)
    container.attempt(function.file, run, function.start)
    container.on_write = None
    return found


def _is_reset(code: bytes, target: bytes) -> bool:
    return bool(re.search(rb"%b\s*=\s*(?:null|\[\s*\]|array\(\))\s*;" % re.escape(target), code, re.IGNORECASE))


def memoised_in(container: Container, instance: Object) -> Iterator[tuple[Link, ...]]:
    """Properties of a shared object that keep what the first request to ask put there."""
    assert instance.cls
    for holder in container.index.lineage(instance.cls):
        for method in holder.methods.values():
            code = method.code
            if (
                method.name.lower() != "__construct"
                and _READS_A_REQUEST.search(code)
                and re.search(rb"\$this\s*->\w+\s*(?:\?\?)?=[^=>]", code)
            ):
                fresh = container.new_object(instance.cls, instance.span)
                fresh.properties = instance.properties.copy()
                for write in _tainted_writes(container, method, fresh):
                    if (
                        write.memoises
                        and write.span.text.startswith("$this")
                        and not _is_reset_for_each_request(container, method, encode(write.span.text))
                    ):
                        yield Link(f"{method.name}() remembers it here", write.span), Link(*write.taint)


def _is_reset_for_each_request(container: Container, writer: Function, target: bytes) -> bool:
    """Whether a listener or middleware clears it, itself or through one of the class's methods."""
    search = container.index.search
    holders = container.index.lineage(writer.owner) if writer.owner else ()
    resetters = [m for holder in holders for m in holder.methods.values() if _is_reset(m.code, target)]
    naming = search.files_with(encode(writer.owner.name.rpartition("\\")[2]).lower()) if writer.owner else []
    for file in (*naming, *filter(None, [container.project.own_file("config/octane.php")])):
        if _RUNS_FOR_EACH_REQUEST.search(file.data):
            code = without_comments(file.data)
            if (
                re.search(rb"%b\s*=\s*(?:null|\[\s*\])" % re.escape(target), code)
                and not target.startswith(b"$this")
                and file is not writer.file.source
            ):
                return True
            if any(
                re.search(rb"(?:->|::)%b\(" % encode(m.name), code)
                or (file is m.file.source and m.name in ("handle", "terminate"))
                for m in resetters
            ):
                return True
    return False


def statics(container: Container) -> Iterator[StaticState]:
    search, index = container.index.search, container.index
    places = [*search.places(_STATIC_WRITE), *search.places(rb"tic \$(?<=static \$)\w++\s*+[=;,]")]
    functions = (
        index.load(file).function_at(at)
        for file, at in places
        if _READS_A_REQUEST.search(file.data, max(at - 600, 0), at + 600)
    )
    for function in dict.fromkeys(filter(None, functions)):
        local = {name.decode("latin-1") for name in re.findall(rb"\bstatic\s+(\$\w+)", function.code)}
        for write in _tainted_writes(container, function, None):
            text = write.span.text
            is_static = text in local or re.fullmatch(r"[\w\\]+\s*::\s*\$\w+", text)
            if is_static and (write.memoises or write.collects or write.conditional):
                name = "$" + text.rpartition("$")[2]
                if text in local or not _is_reset_for_each_request(container, function, b"::" + encode(name)):
                    yield StaticState(
                        function.owner.name if function.owner else None,
                        name,
                        write.memoises,
                        write.span,
                        Link(*write.taint),
                    )
