"""The framework calls that bind, keep, or read from the request."""

from functools import partial

from horizon_lint.laravel.hierarchy import BUS, CONTAINER, GUARD, PROVIDER, REQUEST, facade
from horizon_lint.laravel.octane.container import Binding, Container, Sharing, container_of, from_request
from horizon_lint.laravel.octane.facts import Lifetime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import ABSENT, FALSE, NULL, Array, Closure, Known, Object, Unknown, Value, is_null, text_of
from horizon_lint.sources.text import Span

AUTH = r"illuminate\auth\authmanager"
SESSION = r"illuminate\contracts\session\session"
_AUTH = rf"{AUTH} illuminate\contracts\auth\factory {facade('auth')} auth"
_SESSION = rf"{SESSION} illuminate\session\store illuminate\session\sessionmanager {facade('session')} session"
_SHARING: dict[str, Sharing] = {"singleton": "shared", "instance": "shared", "scoped": "scoped", "bind": "fresh"}
library = Library().including(SUPPORT)


def bind(
    container: Container, key: Value, concrete: Value, sharing: Sharing, span: Span, *, is_instance: bool = False
) -> None:
    if isinstance(key, Closure):
        key, concrete = Known(key.function.return_type), key
    if name := (text_of(key) or "").lstrip("\\"):
        container.bindings[name.lower()] = Binding(
            name, sharing, Known(name) if is_null(concrete) else concrete, span.first_line(), is_instance
        )
        container.instances.pop(name.lower(), None)


def bind_all(container: Container, listed: Value, sharing: Sharing) -> None:
    for key, value in as_array(listed).items():
        if value.span:
            bind(container, Known(key) if isinstance(key, str) else value, value, sharing, value.span)


@library.method(CONTAINER, "singleton singletonIf scoped scopedIf bind bindIf instance")
def _bind(call: Call) -> Value:
    container = container_of(call)
    kind, key, concrete = call.name.removesuffix("if"), call.argument(0, "abstract"), call.argument(1, "concrete")
    is_bound = (text_of(key) or "").lower() in container.bindings
    # What is bound during a request is the sandbox's, and goes with it.
    if container.booting and not (call.name.endswith("if") and is_bound):
        sharing = "shared" if kind == "bind" and truth(call.argument(2, "shared")) else _SHARING[kind]
        bind(container, key, concrete, sharing, call.span, is_instance=kind == "instance")
        if kind == "instance":
            container.resolve(key, call.forward("make", []))
    return concrete


@library.method(ANY, "withSingletons withScopedSingletons withBindings")
def _bind_listed(call: Call) -> Value:
    sharing: Sharing = "scoped" if "scoped" in call.name else "fresh" if "bindings" in call.name else "shared"
    bind_all(container_of(call), call.argument(0), sharing)
    return call.unknown()


@library.method(CONTAINER, "alias")
def _alias(call: Call) -> Value:
    key, alias = text_of(call.argument(0, "abstract")), text_of(call.argument(1, "alias"))
    if key and alias:
        container_of(call).aliases[alias.lower()] = key.lower()
    return NULL


@library.method(CONTAINER, "refresh rebinding")
def _refresh(call: Call) -> Value:
    container, target = container_of(call), call.argument(1)
    if text_of(call.argument(0)) == "request":
        container.refreshed |= (
            {call.machine.narrow(slot) for slot in target.captured.values()}
            if isinstance(target, Closure)
            else {target}
        )
    return Unknown("it is renewed for each request", call.span)


@library.method(CONTAINER, "runningInConsole")
def _in_console(_: Call) -> Value:
    return FALSE


@library.method(f"{CONTAINER} {PROVIDER} {ANY}", "booted booting registered")
@library.method(facade("route"), "group")
@library.method(ANY, "group")
def _run_at_boot(call: Call) -> Value:
    container = container_of(call)
    callback = call.argument(len(call.arguments) - 1) if call.arguments else NULL
    if isinstance(callback, Closure) and container.booting:
        container.later.append(partial(container.run_closure, callback, call.forward("", [container.base])))
    return call.receiver


@library.method(CONTAINER, "call")
def _call(call: Call) -> Value:
    callback = call.argument(0)
    if not isinstance(callback, Closure):
        return call.unknown()
    return call.machine.run_closure(callback, call.forward("", [], container_of(call).inject(callback.function)))


def listener(container: Container, value: Value, span: Span, *, at_boot: bool = False) -> None:
    """The event dispatcher keeps the base container, and builds listeners with it."""
    items = value.values() if isinstance(value, Array) else [value]
    method = text_of(value.get(1)) if isinstance(value, Array) else None
    is_callable_pair = method and "\\" not in method
    for item in items[:1] if is_callable_pair else items:
        if isinstance(item, Array):
            listener(container, item, span)
        elif isinstance(item, Object) and item.cls and not item.opaque:
            container.held.append((item, Lifetime("blank", "the event dispatcher keeps it from here on", span)))
        elif name := text_of(item):
            name = name.partition("@")[0]
            if at_boot:
                with container.keeping(Lifetime("blank", "this subscriber is built while the worker boots", span)):
                    container.make(name, span)
            else:
                container.listeners.setdefault(name, item.span or span)


@library.method(
    rf"{facade('event')} illuminate\contracts\events\dispatcher illuminate\events\dispatcher", "listen subscribe"
)
@library.method(ANY, "observe")
def _listen(call: Call) -> Value:
    container = container_of(call)
    if container.booting:
        listener(
            container, call.argument(call.name == "listen", "listener"), call.span, at_boot=call.name == "subscribe"
        )
    return call.unknown()


@library.method(BUS, "map pipeThrough")
def _resolve_bus(call: Call) -> Value:
    container = container_of(call)
    container.bus_resolved_at = container.bus_resolved_at or (call.span if container.booting else None)
    return call.unknown()


@library.method(facade("view"), "share")
def _share(call: Call) -> Value:
    container, value = container_of(call), call.argument(1, "value")
    if container.booting and isinstance(value, Object) and value.cls and not value.opaque:
        container.held.append((value, Lifetime("blank", "every view is given it from here on", call.span)))
    return call.unknown()


@library.method(facade("cache"), "extend")
def _extend_cache(call: Call) -> Value:
    container, factory = container_of(call), call.argument(1, "callback")
    if container.booting and isinstance(factory, Closure):
        container.drivers.append(
            (factory, Lifetime("leak", "the cache manager keeps the driver that this makes", call.span))
        )
    return NULL


@library.method(facade("cache"), "repository")
def _cache_repository(call: Call) -> Value:
    return call.argument(0)


@library.function("request")
@library.method(REQUEST, "instance")
def _request(call: Call) -> Value:
    return (
        from_request("a value from the request", call.span)
        if call.arguments
        else from_request("the request", call.span, REQUEST)
    )


@library.method(REQUEST, ANY)
@library.method(facade("cookie"), "get has")
def _request_value(call: Call) -> Value:
    if call.name in ("macro", "settrustedproxies", "settrustedhosts", "create"):
        return call.unknown()
    if call.name == "session":
        return Unknown("it is the session", call.span, type=SESSION)
    receiver = call.receiver
    return (
        receiver.derived()
        if isinstance(receiver, Unknown) and receiver.taint
        else from_request("a value from the request", call.span)
    )


@library.function("auth")
def _auth(call: Call) -> Value:
    is_manager = call.argument(0) is ABSENT
    return (
        Unknown("it is the auth manager", call.span, type=AUTH)
        if is_manager
        else from_request("an auth guard", call.span, GUARD)
    )


@library.method(_AUTH, "user id guard check guest")
def _auth_value(call: Call) -> Value:
    return from_request("an auth guard" if call.name == "guard" else "the signed-in user", call.span)


@library.function("session")
@library.method(_SESSION, "get all has pull only token getId")
def _session(call: Call) -> Value:
    if call.name == "session" and (not call.arguments or isinstance(call.argument(0), Array)):
        return Unknown("it is the session", call.span, type=SESSION)
    return from_request("a value from the session", call.span)


@library.function("once logger info report")
def _not_kept(call: Call) -> Value:
    return Unknown("it is not kept between requests", call.span)
