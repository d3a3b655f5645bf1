"""Evaluates every place that may send work, and accounts for the classes that none of them sends."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import Gap, Traced
from horizon_lint.laravel.hierarchy import (
    AS_JOB,
    BATCHABLE,
    DISPATCHABLE,
    EVENT_DISPATCHABLE,
    MAILABLE,
    NOTIFICATION,
    SHOULD_BROADCAST,
)
from horizon_lint.laravel.routing import (
    events,
    groups,
    jobs,
    mail,
    notifications,
    package_calls,
    packages,
    spellings,
    transactions,
)
from horizon_lint.laravel.routing.reuse import TraceKey, sites_of
from horizon_lint.laravel.routing.sites import Place, Sites
from horizon_lint.laravel.routing.tracer import Lane, Send, Trace, Tracer
from horizon_lint.laravel.runtime import Entry, file_of
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.declarations import Class, Function
from horizon_lint.php.library import Library
from horizon_lint.php.names import short_name
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import Array, Object
from horizon_lint.sources.text import Span

MAX_CALLER_DEPTH = 3
LIBRARY = Library().including(
    SUPPORT,
    spellings.library,
    groups.library,
    transactions.library,
    events.library,
    mail.library,
    notifications.library,
    package_calls.library,
)
# The framework calls these, so their callers are not worth searching for.
_CALLED_BY_THE_FRAMEWORK = ("handle", "__invoke", "__construct", "tomail")


class Discovery(NamedTuple):
    """`dormant` is work whose every site is switched off by a condition that is false in this environment."""

    sends: list[Send]
    dormant: list[Send]
    gaps: list[Gap]
    classes: list[Class]


def discover(config: Config) -> Discovery:
    sites = sites_of(config.project)
    tracer = Tracer(config, LIBRARY, set(sites.work))
    return tracer.remember("discovery", _Survey(tracer, sites).run)


class _Survey:
    def __init__(self, tracer: Tracer, sites: Sites) -> None:
        self.tracer = tracer
        self.sites = sites
        self.traces: dict[Entry, Trace] = {}
        self.callers: frozenset[Place] = frozenset()

    def run(self) -> Discovery:
        tracer = self.tracer
        entries = tracer.mark(self.sites.places)
        for entry in sorted(entries, key=_order):
            self.traces[entry] = self._trace_entry(entry, entries[entry])
        searched: set[Function] = set()
        for _ in range(MAX_CALLER_DEPTH):
            wanted = [
                e
                for e, trace in self.traces.items()
                if isinstance(e, Function) and e not in searched and _wants_callers(e, trace)
            ]
            searched.update(wanted)
            calls = self.sites.calls_of(wanted)
            self.callers = self.callers.union(calls)
            for entry, offsets in tracer.mark(calls).items():
                entries[entry] = [*entries.get(entry, ()), *offsets]
                self.traces[entry] = self._trace_entry(entry, entries[entry])
        traces = list(self.traces.values())
        traces += [
            self._trace(("package", p.marker, p.job, cls), cls or None, partial(packages.trace_package, tracer, p, cls))
            for p, cls in packages.uses(tracer)
        ]
        sends = self._settled_sends() + [send for trace in traces[len(self.traces) :] for send in trace.sends]
        return self._with_unsent(sends, traces)

    def _trace(self, key: Hashable, at: Entry | Class | None, work: Callable[[], object]) -> Trace:
        tracer = self.tracer

        def watch() -> Trace:
            work()
            tracer.finish()
            return tracer.trace

        def attempt() -> Trace:
            tracer.begin()
            file = at.file if isinstance(at, Class | Function) else at
            trace = (tracer.attempt(file, watch, _order(at)[1]) if at and file else watch()) or Trace()
            trace.names = {*tracer.index.asked}
            return trace

        return tracer.remember(key, attempt)

    def _trace_entry(self, entry: Entry, offsets: list[int]) -> Trace:
        key = TraceKey(entry, tuple(sorted(set(offsets))), self.callers)
        trace = self._trace(key, entry, partial(self._enter, entry, offsets, None))
        needs_subclass = trace.needs_subclass or any(send.needs == "subclass" for send in trace.sends)
        if isinstance(entry, Function) and entry.owner and needs_subclass:
            heirs = self.tracer.index.descendants(entry.owner.name, extended=entry.owner.kind == "class")
            if concrete := tuple(cls for cls in heirs if not cls.abstract):
                return self._trace(key._replace(heirs=concrete), entry, partial(self._enter_as_each, entry, concrete))
        return trace

    def _enter_as_each(self, method: Function, heirs: tuple[Class, ...]) -> None:
        for cls in heirs:
            self._enter(method, [], cls)

    def _enter(self, entry: Entry, offsets: list[int], cls: Class | None) -> None:
        tracer = self.tracer
        trace = tracer.trace
        tracer.index.asked.update(own.key for own in (*file_of(entry).classes, cls) if own)
        result = tracer.run_unseen(entry, cls) if cls and isinstance(entry, Function) else tracer.enter(entry)
        returned = [
            item
            for _, arm in tracer.arms(result)
            for item in (as_array(arm).values() if isinstance(arm, Array) else [arm])
        ]
        trace.returns_pending |= any(map(spellings.is_pending, returned))
        tracer.run_leftovers()
        tracer.finish()
        if isinstance(entry, Function) and entry.name.lower() == "tomail":
            trace.handled |= {work.span: work.name.lower() for work in tracer.made}
        loose = [work for work in tracer.made if work.span not in trace.handled]
        trace.returns_work |= (
            bool(loose) and isinstance(entry, Function) and (b"return" in entry.code or b"&" in entry.code)
        )
        for work in loose:
            assert work.span
            trace.escaped.append((work.span, self._aside(partial(self._send_as_it_stands, work, work.span))))
        source = file_of(entry).source
        reached = [span for span in (*trace.handled, *(work.span for work in loose)) if span and span.file is source]
        mentions = (at for at in offsets if (source, at) in self.sites.mentions)
        missed = [at for at in mentions if not any(span.start <= at < span.end for span in reached)]
        if any("comment" not in (kind := file_of(entry).kinds_at(at)[0]) and "string" not in kind for at in missed):
            self._trace_switched_off(entry)

    def _trace_switched_off(self, entry: Entry) -> None:
        """Work behind a variable that a deployment may well set is routed, unless its workers are behind it too."""
        tracer, trace = self.tracer, self.tracer.trace
        tracer.doubting = True
        sends = self._aside(partial(tracer.enter, entry))
        tracer.doubting = False
        live = set(trace.handled.values())
        horizon = tracer.source(tracer.project.root + "config/horizon.php") if trace.placeholders and sends else None
        may_be_on = trace.placeholders and not (horizon and any(name in horizon.text for name in trace.placeholders))
        for send in sends:
            if may_be_on and (send.route.cls or "").lower() not in live and send.route.kind != "closure":
                trace.sends.append(send._replace(route=send.route._replace(sent=False, behind_a_switch=True)))
            else:
                trace.dormant.append(send)

    def _aside(self, work: Callable[[], object]) -> list[Send]:
        """What some work would send, without counting it as sent."""
        tracer = self.tracer
        real, tracer.trace = tracer.trace, Trace()
        work()
        tracer.finish()
        sends, tracer.trace = tracer.trace.sends, real
        return sends

    def _settled_sends(self) -> list[Send]:
        """What a function sends with unknown arguments gives way to what it sends for the callers that were found."""
        followers: dict[Function, set[Entry]] = {}
        for entry, trace in self.traces.items():
            for function in trace.followed:
                followers.setdefault(function, set()).add(entry)
        unfollowed = {name for trace in self.traces.values() for name in trace.unfollowed}
        sends = []
        for entry, trace in self.traces.items():
            vague = {(send.route.site, send.route.cls) for send in trace.sends if send.needs or trace.returns_pending}
            if not isinstance(entry, Function) or not followers.get(entry, set()) - {entry}:
                vague.clear()
            elif entry.name.lower() in unfollowed and entry.name.lower() not in _CALLED_BY_THE_FRAMEWORK:
                sends += [send for send in trace.sends if send.needs == "caller" and send.route.queue.unknown]
            sends += [send for send in trace.sends if (send.route.site, send.route.cls) not in vague]
        return sends

    def _with_unsent(self, sends: list[Send], traces: list[Trace]) -> Discovery:
        handled = {span: name for trace in traces for span, name in trace.handled.items()}
        has_sites = set(handled.values())
        dormant = [send for trace in traces for send in trace.dormant]
        switched_off = {(send.route.cls or "").lower() for send in (*dormant, *sends)}
        gaps = [gap for trace in traces for gap in trace.gaps]
        has_vague_batch = bool(gaps) or any(send.route.cls is None and send.route.via == "batch" for send in sends)
        escaped: dict[str, list[Send]] = {}
        for span, possible in (pair for trace in traces for pair in trace.escaped if pair[0] not in handled):
            for send in possible:
                escaped.setdefault((send.route.cls or "").lower(), []).append(send)
                gaps.append(
                    Gap(
                        f"what becomes of {send.route.title}",
                        "it is handed to code that is not followed",
                        span.first_line(),
                    )
                )
        for cls in self.sites.work:
            if cls.abstract or cls.kind != "class" or cls.key in has_sites or cls.key in switched_off:
                continue
            own = escaped.get(cls.key) or self._trace(("unsent", cls), cls, partial(self._send_unseen, cls)).sends
            doubt = self._doubt_about(cls, has_vague_batch and cls.key in escaped)
            for send in own:
                route = send.route._replace(sent=self._is_sent_by_the_framework(cls, send))
                sends.append(send._replace(route=route._replace(queue=Traced(unknown=doubt)) if doubt else route))
        return Discovery(_distinct(sends), _distinct(dormant), gaps, list(self.sites.work))

    def _doubt_about(self, cls: Class, may_be_batched: bool) -> str | None:
        if may_be_batched and BATCHABLE in self.tracer.index.ancestors(cls):
            return "it may join a batch whose jobs are not known"
        name = short_name(cls.name).encode("utf-8", "surrogateescape")
        unreadable = (file for file in self.tracer.index.loaded.values() if file.problem and file is not cls.file)
        return next((f"{file.path} names it and is unreadable" for file in unreadable if name in file.data), None)

    def _is_listener(self, cls: Class) -> bool:
        if self.sites.is_registered_as_listener(cls):
            return True
        names_itself = any(word in cls.key for word in ("listener", "observer", "subscriber"))
        return names_itself and (DISPATCHABLE not in self.tracer.index.ancestors(cls) or "\\listeners\\" in cls.key)

    def _is_sent_by_the_framework(self, cls: Class, send: Send) -> bool:
        if send.route.kind == "broadcast":
            return any(b"dispatchesevents" in before for before in self.sites.statements_naming(cls))
        if send.route.kind != "listener":
            return False
        handlers = (
            m
            for c in self.tracer.index.lineage(cls)
            for name, m in c.methods.items()
            if name.startswith(("handle", "__invoke"))
        )
        is_discovered = cls.file.path.startswith(self.tracer.project.root + "app/Listeners/") and any(
            m.parameters for m in handlers
        )
        return (is_discovered and self.tracer.laravel >= (11,)) or self.sites.is_registered_as_listener(cls)

    def _send_unseen(self, cls: Class) -> None:
        tracer = self.tracer
        if self._is_listener(cls) and not {MAILABLE, NOTIFICATION, SHOULD_BROADCAST} & {*tracer.index.ancestors(cls)}:
            events.listen(tracer, tracer.new_object(cls, cls.span), cls.span)
        else:
            self._send_as_it_stands(tracer.construct_unseen(cls), cls.span)

    def _send_as_it_stands(self, work: Object, site: Span) -> None:
        tracer = self.tracer
        ancestors = tracer.ancestors(work)
        if NOTIFICATION in ancestors or (work.cls and tracer.index.method(work.cls, "via")):
            notifications.notify(tracer, work, site)
        elif MAILABLE in ancestors:
            mail.queue_mail(tracer, work, site)
        elif SHOULD_BROADCAST in ancestors or EVENT_DISPATCHABLE in ancestors:
            events.fire(tracer, work, site)
        elif any(name.startswith(package_calls.EXCEL) for name in ancestors):
            tracer.emit(work, "package", site, Lane())
        elif AS_JOB not in ancestors and not any(name.startswith("spatie\\eventsourcing") for name in ancestors):
            jobs.dispatch(tracer, work, site, "other")


def _distinct(sends: list[Send]) -> list[Send]:
    """A queue that is unknown for several reasons is still one route."""
    found: dict[Hashable, Send] = {}
    for send in sends:
        route, queue = send.route, send.route.queue
        key = route._replace(queue=Traced(unknown="?", parts=queue.parts)) if queue.unknown else route
        found.setdefault((key, send.routable), send)
    return list(found.values())


def _order(entry: Entry | Class) -> tuple[str, int]:
    if isinstance(entry, Function):
        return entry.file.path, entry.start
    return entry.span.order if isinstance(entry, Class) else (entry.path, 0)


def _wants_callers(function: Function, trace: Trace) -> bool:
    is_vague = trace.returns_work or trace.returns_pending or any(send.needs == "caller" for send in trace.sends)
    return is_vague and function.name.lower() not in _CALLED_BY_THE_FRAMEWORK
