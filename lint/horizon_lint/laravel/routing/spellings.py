"""Every way of writing "send this job"."""

from horizon_lint.laravel.facts import Via
from horizon_lint.laravel.hierarchy import (
    AS_JOB,
    BUS,
    EVENT_DISPATCHABLE,
    MAILABLE,
    NOTIFICATION,
    QUEUE,
    SCHEDULE,
    SHOULD_BROADCAST,
    SHOULD_QUEUE,
    facade,
)
from horizon_lint.laravel.routing import events, jobs
from horizon_lint.laravel.routing.groups import PENDING_CHAIN, pending_group
from horizon_lint.laravel.routing.jobs import PENDING_BATCH, action_job, as_job, wrapper
from horizon_lint.laravel.routing.options import lane_in, lane_or
from horizon_lint.laravel.routing.tracer import Lane, tracer_of
from horizon_lint.php.deferral import is_live
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.objects import clone, read_property, write_property
from horizon_lint.php.operators import truth
from horizon_lint.php.values import FALSE, NULL, TRUE, Known, Object, Slot, Unknown, Value, force, peek, text_of

PENDING_DISPATCH = r"illuminate\foundation\bus\pendingdispatch"
library = Library()

# Methods that set properties of whatever they are called on.
_SETTERS = {
    "onqueue": ("queue",),
    "onconnection": ("connection",),
    "allonqueue": ("queue", "chainQueue"),
    "allonconnection": ("connection", "chainConnection"),
    "chain": ("#chained",),
    "settimeout": ("timeout",),
}
_SWITCHES = {"aftercommit": ("afterCommit", TRUE), "beforecommit": ("afterCommit", FALSE)}
_HARMLESS = "delay withoutDelay through onGroup withDeduplicator withBatchId catch"
# Where each method of a queue takes the job and the queue's name.
_PUSHES = {"push": (0, 2), "pushon": (1, 0), "later": (1, 3), "lateron": (2, 0), "bulk": (0, 2)}
_IN_PROCESS = "dispatchSync dispatchNow dispatchAfterResponse"


@library.method(ANY, " ".join([*_SETTERS, *_SWITCHES]))
def configure(call: Call) -> Value:
    tracer, receiver = tracer_of(call), call.receiver
    if not isinstance(receiver, Object):
        call.unknown()
        return receiver if isinstance(receiver, Unknown) else call.unknown()
    if call.name in _SWITCHES:
        write_property(tracer, receiver, *_SWITCHES[call.name])
    elif not receiver.opaque:
        value = next(iter([*call.arguments, *call.named.values()]), NULL)
        for name in _SETTERS[call.name]:
            write_property(tracer, receiver, name, value)
    return receiver


@library.method(ANY, _HARMLESS)
@library.method(f"{MAILABLE} {NOTIFICATION} {PENDING_BATCH} {PENDING_CHAIN}", ANY)
def _fluent(call: Call) -> Value:
    receiver, result = call.receiver, call.unknown()
    return receiver if isinstance(receiver, Object) else result


def pending(call: Call, work: Value, via: Via = "dispatch") -> Value:
    """A job that is sent when its holder is destroyed, so that later calls on the holder still count."""
    tracer = tracer_of(call)

    def hold(value: Value) -> Value:
        job = as_job(tracer, value)
        holder = tracer.new_object(PENDING_DISPATCH, call.span)
        if isinstance(job, Object):
            held = holder.properties["#job"] = clone(tracer, job)
            tracer.at_end(lambda: jobs.dispatch(tracer, held, call.span, via))
        elif job:
            options = holder.properties["#job"] = wrapper(tracer, "", "job", None, queue=job)
            tracer.at_end(lambda: tracer.emit(job, "job", call.span, lane_in(tracer, options), via=via))
        return holder

    return tracer.each(work, hold)


def is_pending(value: Value) -> bool:
    """Whether it holds work whose queue can still be chosen."""
    return isinstance(value, Object) and (value.name == PENDING_DISPATCH or "#jobs" in value.properties)


@library.method(PENDING_DISPATCH, " ".join([ANY, *_SETTERS, *_SWITCHES, _HARMLESS, "afterResponse"]))
def _on_pending(call: Call) -> Value:
    holder = call.receiver
    assert isinstance(holder, Object)
    if isinstance(job := holder.properties.get("#job"), Object):
        if call.name == "afterresponse":
            write_property(call.machine, job, "#afterResponse", call.argument(0, default=TRUE))
        else:
            call.machine.call_method(job, call)
    return holder


@library.function("dispatch")
def _dispatch_function(call: Call) -> Value:
    return pending(call, call.argument(0, "job"))


@library.function("dispatch_sync dispatch_now")
def in_process(call: Call) -> Value:
    tracer_of(call).handled(call.argument(0, "job"))
    return call.unknown()


@library.method(ANY, f"dispatch dispatchIf dispatchUnless {_IN_PROCESS} withChain makeJob makeUniqueJob broadcast")
def _dispatch_method(call: Call) -> Value:
    tracer = tracer_of(call)
    if isinstance(call.receiver, Unknown) and call.is_static:
        queues = call.name in ("dispatch", "dispatchif", "dispatchunless")
        return pending(call, call.receiver) if queues else call.unknown()
    is_from_a_package = "\\" in call.class_name and not call.class_name.lower().startswith("illuminate\\")
    if is_from_a_package or tracer.index.find(call.class_name):
        return _dispatch_class(call)
    # Whatever the receiver is, it is given a job or an event: it is a dispatcher.
    work = (
        call.argument(0)
        if call.arguments and (is_live(call.arguments[0]) or not isinstance(peek(call.arguments[0]), Known))
        else NULL
    )
    for value in tracer.split(work):
        if isinstance(value, Object) and SHOULD_BROADCAST in tracer.ancestors(value):
            events.fire(tracer, value, call.span)
        elif isinstance(value, Object) and value.cls in tracer.work and not _is_event_dispatcher(call):
            _on_bus(call, value)
    return call.unknown()


def _is_event_dispatcher(call: Call) -> bool:
    return any(
        "event" in name
        for name in (call.class_name.lower(), *call.machine.ancestors(call.receiver))
        if name.startswith(("illuminate", "event"))
    )


def _dispatch_class(call: Call) -> Value:
    """`Job::dispatch(...)` and its kin, which also make the job."""
    tracer = tracer_of(call)
    cls = call.frame.static if call.is_relative else tracer.index.find(call.class_name)
    if cls and cls.abstract:
        return pending(call, Unknown("the job depends on the subclass", call.span, needs="subclass"))
    ancestors = tracer.index.ancestors(cls or call.class_name)
    if cls and cls not in tracer.work and AS_JOB not in ancestors and not tracer.index.outside_parent(cls):
        return call.unknown()
    if call.name == "withchain":
        return pending_group(call, PENDING_CHAIN, call.argument(0), first=Known(cls.name if cls else call.class_name))
    if call.name in ("dispatchif", "dispatchunless"):
        test = call.argument(0, "boolean")
        verdict = truth(test) if isinstance(test, Known) else None
        if verdict == (call.name == "dispatchunless") and not tracer.doubting:
            return call.unknown()
        call = call.forward("dispatch", call.arguments[1:], call.named)
    if call.name in _IN_PROCESS.lower().split():
        tracer.handled(tracer.new_object(cls or call.class_name, call.span))
        return call.unknown()
    if cls and AS_JOB in ancestors:
        decorator = action_job(tracer, tracer.new_object(cls, call.span))
        return decorator if call.name.startswith("make") else pending(call, decorator, "other")
    work = tracer.instantiate(cls or call.class_name, call)
    assert isinstance(work, Object)
    if EVENT_DISPATCHABLE in ancestors or SHOULD_BROADCAST in ancestors:
        events.fire(tracer, work, call.span)
        return call.unknown()
    return pending(call, work)


def _on_bus(call: Call, work: Value) -> None:
    tracer = tracer_of(call)
    if call.name in ("dispatch", "dispatchtoqueue"):
        # DispatchesJobs goes through the dispatch() function, which takes a unique job's lock.
        is_trait = isinstance(call.receiver, Object) and call.receiver is call.frame.this
        jobs.dispatch(tracer, work, call.span, "dispatch" if is_trait else "bus" if _is_bus(call) else "other")
    else:
        tracer.handled(work)


def _is_bus(call: Call) -> bool:
    return BUS in (*call.machine.index.ancestors(call.class_name), *call.machine.ancestors(call.receiver))


@library.method(rf"{BUS} illuminate\foundation\bus\dispatchesjobs", f"dispatch dispatchToQueue {_IN_PROCESS}")
def _bus_dispatch(call: Call) -> Value:
    _on_bus(call, call.argument(0, "command"))
    return call.unknown()


@library.method(BUS, "bulk")
def _bus_bulk(call: Call) -> Value:
    for job in tracer_of(call).members(call.argument(0, "jobs")):
        jobs.dispatch(tracer_of(call), job, call.span, "bus")
    return NULL


@library.method(QUEUE, "connection")
def _queue_connection(call: Call) -> Value:
    queue = call.machine.new_object(QUEUE, call.span)
    queue.properties["connection"] = call.argument(0, "name")
    return queue


@library.method(QUEUE, " ".join(_PUSHES))
def _push(call: Call) -> Value:
    tracer = tracer_of(call)
    job_at, queue_at = _PUSHES[call.name]
    connection: Slot = read_property(tracer, call.receiver, "connection") if isinstance(call.receiver, Object) else NULL
    lane = Lane(call.argument(queue_at, "queue"), force(connection))
    work = call.argument(job_at, "jobs" if call.name == "bulk" else "job")
    for job in tracer.members(work) if call.name == "bulk" else [work]:
        jobs.push(tracer, job, call.span, lane, "push")
    return call.unknown()


@library.method(f"{SCHEDULE} {ANY}", "job")
def _schedule(call: Call) -> Value:
    tracer = tracer_of(call)
    is_schedule = SCHEDULE in (*tracer.index.ancestors(call.class_name), *tracer.ancestors(call.receiver))
    for value in tracer.split(call.argument(0, "job")):
        cls = tracer.index.find(text_of(value) or "")
        job = clone(tracer, tracer.instantiate(cls, call.forward("__construct", [])) if cls else value)
        if isinstance(job, Object) and (is_schedule or SHOULD_QUEUE in tracer.ancestors(job)):
            given = Lane(call.argument(1, "queue"), call.argument(2, "connection"))
            job.properties["queue"], job.properties["connection"] = lane_or(tracer, given, lane_in(tracer, job))
            jobs.dispatch(tracer, job, call.span, "schedule")
        elif isinstance(job, Unknown) and is_schedule:
            jobs.dispatch(tracer, job, call.span, "schedule")
    return call.unknown()


@library.method(facade("artisan"), "queue")
def _queue_command(call: Call) -> Value:
    cls = call.machine.index.find(text_of(call.argument(0)) or "")
    name = cls.name if cls else r"Illuminate\Foundation\Console\QueuedCommand"
    return pending(call, wrapper(tracer_of(call), name, "command", call.span))


@library.function(r"illuminate\events\queueable queueable")
def _queueable(call: Call) -> Value:
    call.unknown()
    return pending(call, wrapper(tracer_of(call), "Closure", "listener", call.span))
