"""Boots the application on paper, then looks at what each shared object keeps and for how long."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from horizon_lint.laravel import providers
from horizon_lint.laravel.config import Config
from horizon_lint.laravel.hierarchy import CONTAINER, SHOULD_QUEUE
from horizon_lint.laravel.octane import services, writes
from horizon_lint.laravel.octane.container import Binding, Container
from horizon_lint.laravel.octane.facts import Capture, Lifetime, Lifetimes, Link, Outcome
from horizon_lint.php.declarations import Attribute, Class, Function
from horizon_lint.php.deferral import MENTION
from horizon_lint.php.files import PhpFile
from horizon_lint.php.names import short_name
from horizon_lint.php.objects import read_property
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import Array, Case, Choice, Closure, Object, Slot, Unknown, Value, force, text_of
from horizon_lint.sources.text import Span, decode

type Kept = tuple[Literal["request", "container", "config"], tuple[Link, ...]]


def lifetimes(config: Config) -> Lifetimes:
    container = Container(config, services.library)
    return container.remember("lifetimes", _Worker(container).survey)


class _Worker:
    def __init__(self, container: Container) -> None:
        self.container = container
        self.index = container.index

    def survey(self) -> Lifetimes:
        container = self.container
        self._boot()
        for file in self.index.search.files_with(b"container\\attributes"):
            for cls in self.index.load(file).classes:
                container.bind_by_attributes(cls)
        shared = [binding for binding in container.bindings.values() if binding.sharing != "fresh"]
        for binding in shared:
            self._at(binding.span, partial(container.make, binding.key, binding.span))
        # Following every route file and listener is slow, and matters only if something is kept.
        if any(map(self._kept_by, shared)):
            self._boot_routes()
            self._serve()
        for factory, lifetime in container.drivers:
            if driver := self._at(lifetime.span, partial(container.run_closure, factory, None)):
                container.held.append((driver, lifetime))
        captures = [capture for binding in list(container.bindings.values()) for capture in self._captures(binding)]
        reported = {capture.binding.lower() for capture in captures if capture.kind == "request"}
        captures = [c for c in captures if c.outcome != "first request" or self._is_resolved_on_its_own(c, reported)]
        return Lifetimes([*captures, *self._held()], list(writes.statics(container)))

    def _file(self, span: Span) -> PhpFile:
        return self.container.project.php(span.path) or PhpFile(span.file)

    def _at[T](self, span: Span, work: Callable[[], T]) -> T | None:
        self.container.building = []
        return self.container.attempt(self._file(span), work, span.start)

    def _run_file(self, path: str) -> None:
        if file := self.container.include(self.container.project.root + path):
            self.container.attempt(file, partial(self.container.run_file, file, wanted=False))
        self._run_later()

    def _run_later(self) -> None:
        while self.container.later:
            self._at(self.container.project.anchor("bootstrap/app.php"), self.container.later.pop(0))

    def _boot(self) -> None:
        container = self.container
        container.booting = True
        booted = [container.new_object(cls, cls.span) for cls in providers.registered(container)]
        for step in ("register", "boot"):
            for provider in booted:
                assert provider.cls
                self._at(provider.cls.span, partial(self._provider_step, provider, provider.cls, step))
        self._run_file("bootstrap/app.php")
        container.booting = False
        for item in as_array(container.setting("octane.warm")).values():
            # Octane passes over keys that nothing has bound.
            if (
                item.span
                and (name := text_of(item))
                and (binding := container.binding_of(name))
                and not _by_attribute(self.index.find(name), binding)
            ):
                with container.keeping(Lifetime("blank", "octane.warm builds it while the worker boots", item.span)):
                    self._at(item.span, partial(container.make, name, item.span))

    def _provider_step(self, provider: Object, cls: Class, step: str) -> None:
        container = self.container
        provider.properties["app"] = container.base
        if step == "boot" and any(name.endswith("deferrableprovider") for name in self.index.ancestors(cls)):
            return
        if method := self.index.method(cls, step):
            call = container.call_at(cls.file, cls.span, step)
            call.named = container.inject(method)
            container.run(method, call, provider)

        def listed(name: str) -> Array:
            return as_array(force(read_property(container, provider, name)))

        if step == "register":
            services.bind_all(container, listed("singletons"), "shared")
            services.bind_all(container, listed("bindings"), "fresh")
        else:
            for name in ("listen", "observers", "subscribe"):
                for value in listed(name).values():
                    services.listener(container, value, value.span or cls.span, at_boot=name == "subscribe")

    def _boot_routes(self) -> None:
        self.container.booting = True
        for name in ("web", "api", "channels"):
            self._run_file(f"routes/{name}.php")
        self.container.booting = False

    def _serve(self) -> None:
        """What a request can make the base container build."""
        container, search = self.container, self.index.search
        folder = container.project.root + "app/Listeners/"
        for file in search.files if container.laravel >= (11,) else ():
            for cls in self.index.load(file).classes if file.path.startswith(folder) else ():
                if any(name.startswith(("handle", "__invoke")) and m.parameters for name, m in cls.methods.items()):
                    container.listeners.setdefault(cls.name, cls.span)
        for file in search.files_with(b"observedby"):
            for cls in self.index.load(file).classes:
                for attribute in (a for a in cls.attributes if a.name.endswith("ObservedBy")):
                    self._at(attribute.span, partial(self._observers, cls, attribute))
        for name, span in list(container.listeners.items()):
            if not self._runs_in_a_queue_worker(name):
                with container.keeping(
                    Lifetime(
                        "leak", f"the base container builds the listener {short_name(name)} during a request", span
                    )
                ):
                    self._at(span, partial(container.make, name, span))
        if bus := container.bus_resolved_at:
            with container.keeping(
                Lifetime("leak", "this gives the bus the base container, for jobs that run in-process", bus)
            ):
                for handler in self._handlers_run_in_process():
                    self._at(handler.span, partial(container.inject, handler))
        factories = [
            b.concrete for b in container.bindings.values() if isinstance(b.concrete, Closure) and b.sharing == "fresh"
        ]
        container.serving = True
        for callback in (*container.callbacks, *factories):
            if callback.span and b"$this" in callback.function.code:
                self._at(callback.span, partial(container.run_closure, callback, None))
        container.serving = False

    def _handlers_run_in_process(self) -> Iterator[Function]:
        search = self.index.search
        for match in search.matches(rb"dispatch_?(?:sync|now)\s*\(\s*(?:new\s+([\w\\]+))?"):
            source, offset = search.locate(match.start())
            written = match[1] or search.word_before(match.start() - len("::"))[0]
            cls = self.index.find(self.index.load(source).namespace_at(offset).class_name(decode(written)))
            if cls and (handler := self.index.method(cls, "handle")):
                yield handler

    def _observers(self, cls: Class, attribute: Attribute) -> None:
        services.listener(self.container, self.container.attribute_call(cls, attribute).argument(0), attribute.span)

    def _runs_in_a_queue_worker(self, name: str) -> bool:
        cls = self.index.find(name)
        if cls is None or SHOULD_QUEUE not in self.index.ancestors(cls):
            return False
        listener = self.container.new_object(cls, cls.span)
        return text_of(force(read_property(self.container, listener, "connection"))) != "sync"

    def _kept_by(self, binding: Binding) -> list[Kept]:
        instance = self.container.instances.get(binding.key.lower())
        return self._kept_in(instance, binding.span) if instance else []

    def _kept_in(self, value: Value, span: Span) -> list[Kept]:
        return self._at(span, lambda: list(self._walk(value, (), set(), is_own=True))) or []

    def _walk(self, slot: Slot, chain: tuple[Link, ...], seen: set[Value], *, is_own: bool) -> Iterator[Kept]:
        """`is_own` is false inside another shared object, which answers for its container and config itself."""
        container, value = self.container, force(slot)
        if value in seen or value in container.refreshed or isinstance(value, Case):
            return
        if isinstance(value, Unknown) and value.taint:
            yield "request", (*chain, Link(*value.taint))
        elif isinstance(value, Object) and value.opaque:
            if chain and is_own and not value.cls and (value is container.repository or value.name == CONTAINER):
                yield "config" if value is container.repository else "container", chain
            return
        seen.add(value)
        inner: list[Slot] = []
        match value:
            case Choice():
                inner = [value.yes, value.no]
            case Array():
                inner = list(value.slots.values())
            case Closure():
                used = {name for name, _ in MENTION.findall(value.span.text if value.span else "")} - {
                    p.name for p in value.function.parameters
                }
                inner = [
                    held for name, held in value.captured.items() if name in used and isinstance(force(held), Unknown)
                ]
            case Object():
                is_own &= not chain or value not in container.instances.values()
                for name, held in list(value.properties.items()):
                    declared = value.cls and self.index.property(value.cls, name)
                    place = declared.span if declared else value.cls.span if value.cls else None
                    link = (Link(f"{short_name(value.name)} keeps it in ${name}", place),) if place else ()
                    yield from self._walk(held, (*chain, *link), seen, is_own=is_own)
                if value.cls and is_own:
                    yield from (("request", (*chain, *links)) for links in writes.memoised_in(container, value))
        for held in inner:
            yield from self._walk(held, chain, seen, is_own=is_own)

    def _captures(self, binding: Binding) -> Iterator[Capture]:
        container, key = self.container, binding.key.lower()
        instance = container.instances.get(key)
        holder = (
            next((arm.name for _, arm in container.arms(instance) if isinstance(arm, Object)), None)
            if instance
            else None
        )
        if isinstance(binding.concrete, Closure) and not binding.is_instance:
            for _, chain in self._walk(binding.concrete, (), set(), is_own=True):
                built = self._at(binding.span, partial(container.make, binding.key, binding.span))
                lifetime = Lifetime("blank", "this factory closes over it while the worker boots", binding.span)
                yield Capture(
                    "request",
                    binding.key,
                    built.name if isinstance(built, Object) else holder,
                    binding.span,
                    chain,
                    "blank",
                    lifetime,
                )
                return
        flushed = {(text_of(item) or "").lower() for item in as_array(container.setting("octane.flush")).values()}
        is_forgotten = binding.sharing == "scoped" or key in flushed
        lifetimes = [resolution.lifetime for resolution in container.resolutions.get(key, ())]
        first = min(lifetimes, key=lambda lifetime: lifetime.outcome, default=None)
        for kind, chain in dict(reversed(self._kept_by(binding))).items():
            memoised = any(link.memoises for link in chain)
            outcome: Outcome | None = first and ("leak" if memoised else first.outcome)
            if is_forgotten:
                outcome = "first request" if kind == "request" and outcome == "blank" else None
            elif kind == "request":
                outcome = outcome or "latent"
            if outcome:
                yield Capture(kind, binding.key, holder, binding.span, chain, outcome, first)

    def _is_resolved_on_its_own(self, capture: Capture, reported: set[str]) -> bool:
        resolutions = self.container.resolutions[capture.binding.lower()]
        return any(r.lifetime.outcome == "blank" and not reported & set(r.inside) for r in resolutions)

    def _held(self) -> Iterator[Capture]:
        """Objects that the framework keeps, although nothing binds them."""
        for value, lifetime in self.container.held:
            if isinstance(value, Object) and value not in self.container.instances.values():
                for kind, chain in dict(reversed(self._kept_in(value, lifetime.span))).items():
                    yield Capture(
                        kind, value.name, value.name, lifetime.span.first_line(), chain, lifetime.outcome, lifetime
                    )


def _by_attribute(cls: Class | None, binding: Binding) -> bool:
    return cls is not None and binding.span == cls.span
