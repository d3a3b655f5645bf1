"""Jobs and closures, alone or in chains and batches: where each way of sending them puts them."""

from typing import cast

from horizon_lint.laravel.facts import Gap, Kind, Via
from horizon_lint.laravel.hierarchy import SHOULD_QUEUE
from horizon_lint.laravel.routing.options import lane_in, lane_or, option, own_lane, public
from horizon_lint.laravel.routing.tracer import Lane, Tracer
from horizon_lint.laravel.support.collections import is_collection
from horizon_lint.php.objects import clone
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import (
    Array,
    Bound,
    Closure,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    is_null,
    list_of,
    text_of,
)
from horizon_lint.sources.text import Span

PENDING_BATCH = r"illuminate\bus\pendingbatch"
BATCH_BEATS_CHAIN_SINCE = (12, 37)


def wrapper(tracer: Tracer, name: str, kind: Kind, span: Span | None, **properties: Slot) -> Object:
    """A job that the framework or a package makes, and that is always queued."""
    job = tracer.new_object(name, span)
    job.properties = {"#kind": Known(kind), **properties}
    return job


def as_job(tracer: Tracer, value: Value) -> Object | Unknown | None:
    if isinstance(value, Closure | Bound):
        return wrapper(tracer, "Closure", "closure", value.span)
    if isinstance(value, Object) and value.opaque:
        return Unknown("the job is made out of sight", value.span, type=value.name, needs="instance")
    return value if isinstance(value, Object | Unknown) else None


def kind_of(job: Object | Unknown) -> Kind:
    kind = text_of(force(job.properties.get("#kind", job))) if isinstance(job, Object) else None
    return cast("Kind", kind or "job")


def is_queued(tracer: Tracer, job: Object) -> bool:
    if "#kind" in job.properties or SHOULD_QUEUE in tracer.ancestors(job):
        return True
    # Of a package's class, only its name and the way that it is used can be seen.
    outside = tracer.index.outside_parent(job.cls) if job.cls else job.name
    return bool(outside and ("job" in outside.lower() or (not job.cls and "queue" in job.properties)))


def dispatch(tracer: Tracer, value: Value, site: Span, via: Via, fallback: Lane | None = None) -> None:
    """Send a job where it says. A chain's `fallback` is written into it first, and so beats an attribute."""
    for job in filter(None, (as_job(tracer, arm) for arm in tracer.split(value))):
        if isinstance(job, Unknown):
            tracer.emit(job, "job", site, Lane(job, fallback.connection) if fallback else Lane(job), via=via)
        elif job.name == PENDING_BATCH:
            _batch_in_chain(tracer, job, site, fallback or Lane())
        else:
            if fallback:
                job = _in_chain(tracer, job, fallback)
            _dispatch_object(tracer, job, site, via)


def _in_chain(tracer: Tracer, job: Object, chain: Lane) -> Object:
    link = clone(tracer, job)
    assert isinstance(link, Object)
    link.properties["queue"], link.properties["connection"] = lane_or(tracer, lane_in(tracer, job), chain)
    link.properties["chainQueue"], link.properties["chainConnection"] = chain
    return link


def _dispatch_object(tracer: Tracer, job: Object, site: Span, via: Via) -> None:
    tracer.handled(job)
    for after_response in tracer.split(public(tracer, job, "#afterResponse")):
        if is_queued(tracer, job) and truth(after_response) is not True:
            lane = own_lane(tracer, job)
            if job.cls and (method := tracer.index.method(job.cls, "queue")) and len(method.parameters) > 1:
                lane = lane._replace(queue=Unknown("its own queue() method decides", method.span))
            _send(tracer, job, site, lane, via)
    links = public(tracer, job, "#chained")
    if not is_null(links):
        chain(tracer, links, site, lane_in(tracer, job, "chainQueue", "chainConnection"))


def _send(tracer: Tracer, job: Object, site: Span, lane: Lane, via: Via) -> None:
    overrides = via in ("batch", "push")
    discarded = option(tracer, job, "queue") if overrides else Known(None)
    tracer.emit(
        job,
        kind_of(job),
        site,
        lane,
        option(tracer, job, "timeout"),
        via=via,
        routable=not overrides,
        discarded=discarded,
    )
    _follow_into_worker(tracer, job, lane, via)


def _follow_into_worker(tracer: Tracer, job: Object, lane: Lane, via: Via) -> None:
    """A running job may send more work to its own queue, chain or batch, which only this dispatch knows."""
    cls = job.cls
    if cls is None or cls in tracer.handling:
        return
    for method in tracer.methods_that_read_their_lane(cls):
        running = clone(tracer, job)
        assert isinstance(running, Object)
        running.opaque, running.watched = True, False
        for name in ("queue", "connection", "chainQueue", "chainConnection"):
            running.properties[name] = public(tracer, job, name)
        if via == "batch":
            running.properties["#batch"] = wrapper(tracer, PENDING_BATCH, "job", None, **lane._asdict())
        tracer.run_in_worker(method, running)


def push(tracer: Tracer, value: Value, site: Span, lane: Lane, via: Via) -> None:
    """Put a job on a queue, whatever it says itself and whether or not it asks to be queued."""
    for arm in tracer.split(value):
        job = (
            wrapper(tracer, name.partition("@")[0], "job", arm.span) if (name := text_of(arm)) else as_job(tracer, arm)
        )
        if isinstance(job, Object):
            _send(tracer, job, site, lane, via)
        elif job:
            tracer.emit(job, "job", site, lane, via=via, routable=False)


def _is_list(value: Value) -> bool:
    return isinstance(value, Array) or is_collection(value)


def chain(tracer: Tracer, links: Slot, site: Span, lane: Lane, *, from_its_start: bool = False) -> None:
    """The bus sends a chain's first job, and each job sends the next with dispatch()."""
    for listed in tracer.split(links):
        items = as_array(listed)
        first = next(iter(items.slots.values()), None) if from_its_start and not items.sparse else None
        heads = [arm for _, arm in tracer.arms(first)] if first else []
        for link in tracer.members(listed):
            dispatch(tracer, link, site, "chain" if link in heads else "dispatch", lane)


def batch(tracer: Tracer, jobs: Slot, site: Span, lane: Lane) -> None:
    members = [member for _, member in tracer.arms(jobs)]
    has_known = any(_is_list(member) and as_array(member).slots for member in members)
    for job in tracer.members(jobs):
        if _is_list(job):
            first, *later = as_array(job).slots.values() or [as_array(job).rest or Known(None)]
            push(tracer, force(first), site, lane, "batch")
            chain(tracer, list_of(later), site, lane)
        elif isinstance(job, Unknown) and has_known and not job.needs:
            tracer.trace.gaps.append(Gap("some jobs of a batch", job.reason, site.first_line()))
        else:
            push(tracer, job, site, lane, "batch")


def _batch_in_chain(tracer: Tracer, pending: Object, site: Span, outer: Lane) -> None:
    own = lane_in(tracer, pending)
    is_recent = tracer.laravel >= BATCH_BEATS_CHAIN_SINCE
    lane = lane_or(tracer, own, outer) if is_recent else lane_or(tracer, outer, own)
    batch(tracer, pending.properties["#jobs"], site, lane)
    if not is_recent and is_null(outer.queue) and not is_null(own.queue):
        tracer.emit(wrapper(tracer, r"Illuminate\Bus\ChainedBatch", "job", site), "job", site, outer, via="chain")


def action_job(tracer: Tracer, action: Object) -> Object:
    """The job that Laravel Actions wraps an action in."""
    options = {name: public(tracer, action, f"job{name.title()}") for name in ("queue", "connection", "timeout")}
    decorator = wrapper(tracer, action.name, "job", action.span, **options)
    assert action.cls
    if method := tracer.index.method(action.cls, "configurejob"):
        tracer.run(method, tracer.call_at(method.file, method.span, "configurejob", [decorator]), action)
    return decorator
