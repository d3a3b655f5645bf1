"""The container of an Octane worker: what is bound, and what building each binding keeps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.hierarchy import CONFIG, CONTAINER, GUARD, PROVIDER, REQUEST, SERVICES, USER
from horizon_lint.laravel.octane.facts import Lifetime
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.php.declarations import Class, Function, Parameter
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import (
    ABSENT,
    Array,
    Closure,
    Known,
    Need,
    Object,
    Slot,
    Taint,
    Unknown,
    Value,
    force,
    text_of,
)
from horizon_lint.sources.text import Span

ATTRIBUTES = "illuminate\\container\\attributes\\"
SHARING_ATTRIBUTES_SINCE = (12, 21)
REQUEST_STATE = {REQUEST: "the request", GUARD: "an auth guard", USER: "the signed-in user"}
REQUEST_ATTRIBUTES = {
    "currentuser": "the signed-in user",
    "authenticated": "the signed-in user",
    "auth": "an auth guard",
    "routeparameter": "a route parameter",
    "requestattribute": "a request attribute",
}
MAX_BUILD_DEPTH = 8
HELPER_STEPS = 10_000
QUICK_HELPER_STEPS = 400
"""For a call from a method that is run only to see what it writes."""
type Sharing = Literal["shared", "scoped", "fresh"]


class Binding(NamedTuple):
    """`concrete` is a class's name, a factory, or for `instance()` the object itself."""

    key: str
    sharing: Sharing
    concrete: Value
    span: Span
    is_instance: bool = False


class Resolution(NamedTuple):
    """`inside` are the bindings that were being built when this one was asked for."""

    lifetime: Lifetime
    inside: tuple[str, ...]


class Container(Runtime):
    """`lifetime` is set while whatever gets resolved is kept by the base container."""

    loop_steps = HELPER_STEPS

    def __init__(self, config: Config, library: Library) -> None:
        super().__init__(config, library, eager=True)
        self.bindings: dict[str, Binding] = {}
        self.aliases: dict[str, str] = {}
        self.instances: dict[str, Value] = {}
        self.resolutions: dict[str, list[Resolution]] = {}
        self.lifetime: Lifetime | None = None
        self.booting = False
        self.serving = False
        self.building: list[str] = []
        self.callbacks: list[Closure] = []
        """Closures that boot hands over, to be called during requests."""
        self.later: list[Callable[[], object]] = []
        self.held: list[tuple[Value, Lifetime]] = []
        self.listeners: dict[str, Span] = {}
        self.drivers: list[tuple[Closure, Lifetime]] = []
        self.bus_resolved_at: Span | None = None
        self.refreshed: set[Value] = set()
        self.base = self.new_object(CONTAINER, None, opaque=True)
        self.sandbox = self.new_object(CONTAINER, None, opaque=True)
        self.repository = self.new_object(CONFIG, None, opaque=True)

    @contextmanager
    def keeping(self, lifetime: Lifetime | None) -> Iterator[None]:
        outer, self.lifetime = self.lifetime, self.lifetime or lifetime
        try:
            yield
        finally:
            self.lifetime = outer

    def callback_escapes(self, callback: Closure) -> None:
        if self.booting:
            self.callbacks.append(callback)

    def run(
        self, function: Function, call: Call | None, this: Object | None = None, static: Class | None = None
    ) -> Value:
        work = partial(super().run, function, call, this, static)
        owner = static or (this.cls if this else function.owner)
        if call is None or function.name == "__construct" or (owner and PROVIDER in self.index.ancestors(owner)):
            return work()
        unknown = Unknown(f"{function.name}() is not followed", call.span)
        # What a request hands to a shared object may be flushed before the next one, so it is not a capture.
        if self.serving and this and not self.building:
            return unknown
        return self.within(QUICK_HELPER_STEPS if self.on_write else HELPER_STEPS, call.frame, work) or unknown

    def parameter(self, function: Function, parameter: Parameter, needs: Need | None) -> Value:
        name = function.type_of(parameter)
        return self.request_state(name or "", function.file.span(parameter.node)) or super().parameter(
            function, parameter, needs
        )

    def request_state(self, name: str, span: Span) -> Unknown | None:
        """An application's own user model is not the signed-in user, so only the contract counts as that."""
        ancestors = self.index.ancestors(name)
        label = next(
            (
                label
                for kind, label in REQUEST_STATE.items()
                if kind in ancestors and (kind != USER or name.lower() == USER)
            ),
            None,
        )
        return from_request(label, span, name) if label else None

    def resolve(self, key: Value, call: Call) -> Value:
        name = text_of(key)
        if name is None:
            return Unknown("it comes from the container", call.span)
        if call.name in ("$app", "$laravel"):
            return self.base
        through_base = None
        if self.booting:
            through_base = Lifetime("blank", "it is resolved here, while the worker boots", call.span)
        elif call.receiver is self.base:
            through_base = Lifetime("leak", "a provider's own container resolves it here, during a request", call.span)
        given = call.argument(1, "parameters") if call.name != "offsetget" else ABSENT
        with self.keeping(through_base):
            return self.make(name, call.span, as_array(given) if isinstance(given, Array) and given.slots else None)

    def binding_of(self, name: str) -> Binding | None:
        key = name.lstrip("\\").lower()
        key = self.aliases.get(key, key)
        if key not in self.bindings and (cls := self.index.find(key) if "\\" in key else None):
            self.bind_by_attributes(cls)
        return self.bindings.get(key)

    def bind_by_attributes(self, cls: Class) -> None:
        stated = {attribute.name.lower().removeprefix(ATTRIBUTES): attribute for attribute in cls.attributes}
        if self.laravel >= SHARING_ATTRIBUTES_SINCE and stated.keys() & {"singleton", "scoped", "bind"}:
            concrete = (
                self.attribute_call(cls, stated["bind"]).argument(0, "concrete")
                if "bind" in stated
                else Known(cls.name)
            )
            sharing: Sharing = "shared" if "singleton" in stated else "scoped" if "scoped" in stated else "fresh"
            self.bindings.setdefault(cls.key, Binding(cls.name, sharing, concrete, cls.span))

    def make(self, name: str, span: Span, parameters: Array | None = None) -> Value:
        name = SERVICES.get(name, name.lstrip("\\"))
        binding = self.binding_of(name)
        if binding is None:
            ancestors = self.index.ancestors(name)
            if CONTAINER in ancestors:
                return self.base if self.lifetime else self.sandbox
            return (
                self.repository
                if CONFIG in ancestors
                else self.request_state(name, span) or self.build(name, span, parameters)
            )
        key = binding.key.lower()
        if key in self.building or len(self.building) > MAX_BUILD_DEPTH:
            return Unknown("it depends on itself", span)
        is_kept = binding.sharing != "fresh" and parameters is None
        if is_kept and self.lifetime:
            first_time = key not in self.resolutions
            self.resolutions.setdefault(key, []).append(Resolution(self.lifetime, tuple(self.building)))
            if first_time:
                self.instances.pop(key, None)  # built again, so that its dependencies are seen to be kept too
        if is_kept and key in self.instances:
            return self.instances[key]
        self.building.append(key)
        try:
            value = self._concrete(binding, span, parameters)
        finally:
            self.building.pop()
        if is_kept:
            self.instances[key] = value
        return value

    def _concrete(self, binding: Binding, span: Span, parameters: Array | None) -> Value:
        def build(concrete: Value) -> Value:
            if isinstance(concrete, Closure) and not binding.is_instance:
                container = self.base if self.lifetime else self.sandbox
                return self.run_closure(concrete, Call(concrete.frame, span, "", [container, parameters or Array({})]))
            name = None if binding.is_instance else text_of(concrete)
            if name is None:
                return concrete
            return (
                self.build(name, span, parameters)
                if name.lower() == binding.key.lower()
                else self.make(name, span, parameters)
            )

        return self.each(binding.concrete, build)

    def build(self, name: str, span: Span, parameters: Array | None = None) -> Value:
        cls = self.index.find(name)
        if (
            cls is None
            or cls.abstract
            or cls.kind != "class"
            or len(self.running) + len(self.building) > 2 * MAX_BUILD_DEPTH
            or self.building.count("#" + cls.key)
        ):
            return Unknown("it comes from the container", span, type=name)
        call = self.call_at(cls.file, span, "__construct")
        if constructor := self.index.method(cls, "__construct"):
            self.building.append("#" + cls.key)
            try:
                call.named = self.inject(constructor, parameters)
            finally:
                self.building.pop()
        return self.instantiate(cls, call)

    def inject(self, function: Function, given: Array | None = None) -> dict[str, Slot]:
        arguments: dict[str, Slot] = {}
        for parameter in function.parameters:
            span, name = function.file.span(parameter.node), function.type_of(parameter)
            stated = (
                attribute.name.lower().removeprefix(ATTRIBUTES) for attribute in function.attributes_of(parameter)
            )
            if given and parameter.name in given.slots:
                arguments[parameter.name] = force(given.slots[parameter.name])
            elif label := next(filter(None, map(REQUEST_ATTRIBUTES.get, stated)), None):
                arguments[parameter.name] = from_request(label, span)
            elif name and not parameter.variadic:
                # Since Laravel 12 a default is preferred to a class that nothing has bound.
                prefers_default = (
                    parameter.default and self.laravel >= (12,) and self.index.find(name) and not self.binding_of(name)
                )
                if not prefers_default:
                    with self.keeping(
                        Lifetime("blank", "it is injected here, while the worker boots", span) if self.booting else None
                    ):
                        arguments[parameter.name] = self.make(name, span)
        return arguments


def from_request(label: str, span: Span, type: str | None = None) -> Unknown:
    return Unknown("it comes from the request", span, type=type, taint=Taint(label, span))


def container_of(call: Call) -> Container:
    assert isinstance(call.machine, Container)
    return call.machine
