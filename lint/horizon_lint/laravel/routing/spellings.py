"""Every way of writing "send this job"."""

from horizon_lint.laravel.facts import Via
from horizon_lint.laravel.hierarchy import (
    AS_JOB,
    BATCHABLE,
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
from horizon_lint.laravel.routing.jobs import PENDING_BATCH, as_job, wrapper
from horizon_lint.laravel.routing.options import lane_in, lane_or, public
from horizon_lint.laravel.routing.tracer import Lane, Tracer, tracer_of
from horizon_lint.php.deferral import is_live
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.objects import clone, read_property, write_property
from horizon_lint.php.operators import as_array, merge, truth
from horizon_lint.php.values import (
    ABSENT,
    FALSE,
    NULL,
    TRUE,
    Array,
    Closure,
    Known,
    Object,
    Slot,
    Unknown,
    Value,
    force,
    list_of,
    peek,
    text_of,
)

PENDING_DISPATCH = r"illuminate\foundation\bus\pendingdispatch"
PENDING_CHAIN = r"illuminate\foundation\bus\pendingchain"
PENDING = (PENDING_DISPATCH, PENDING_CHAIN, PENDING_BATCH)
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
    if isinstance(call.receiver, Unknown) and call.span.text.partition("::")[0].strip()[:1] == "$" and _is_static(call):
        return (
            pending(call, call.receiver)
            if call.name.startswith("dispatch") and call.name not in _IN_PROCESS.lower().split()
            else call.unknown()
        )
    if (
        call.class_name and not call.class_name.lower().startswith("illuminate\\") and "\\" in call.class_name
    ) or tracer.index.find(call.class_name):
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


def _is_static(call: Call) -> bool:
    text = call.span.text.lower()
    return text[: text.find(call.name)].rstrip().endswith("::")


def _is_event_dispatcher(call: Call) -> bool:
    return any(
        "event" in name
        for name in (call.class_name.lower(), *call.machine.ancestors(call.receiver))
        if name.startswith(("illuminate", "event"))
    )


def _dispatch_class(call: Call) -> Value:
    """`Job::dispatch(...)` and its kin, which also make the job."""
    tracer = tracer_of(call)
    is_relative = call.span.text.lower().startswith(("self", "static", "parent"))
    cls = call.frame.static if is_relative else tracer.index.find(call.class_name)
    if cls and cls.abstract:
        return pending(call, Unknown("the job depends on the subclass", call.span, needs="subclass"))
    if cls and cls not in tracer.work and not tracer.index.outside_parent(cls):
        return call.unknown()
    ancestors = tracer.index.ancestors(cls or call.class_name)
    if call.name == "withchain":
        return _pending_work(call, PENDING_CHAIN, call.argument(0), first=Known(cls.name if cls else call.class_name))
    if call.name in ("dispatchif", "dispatchunless"):
        verdict = (
            truth(test)
            if not isinstance(test := call.argument(0, "boolean"), Closure) and isinstance(test, Known)
            else None
        )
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


def action_job(tracer: Tracer, action: Object) -> Object:
    """The job that Laravel Actions wraps an action in."""
    options = {name: public(tracer, action, f"job{name.title()}") for name in ("queue", "connection", "timeout")}
    decorator = wrapper(tracer, action.name, "job", action.span, **options)
    assert action.cls
    if method := tracer.index.method(action.cls, "configurejob"):
        tracer.run(method, tracer.call_at(method.file, method.span, "configurejob", [decorator]), action)
    return decorator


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


def _pending_work(call: Call, kind: str, work: Value, first: Value = NULL) -> Object:
    holder = call.machine.new_object(kind, call.span)
    holder.properties = {"#jobs": call.machine.each(work, _as_list), "#first": first}
    return holder


def _as_list(value: Value) -> Value:
    is_single = isinstance(value, Closure) or (isinstance(value, Object) and "items" not in value.properties)
    return list_of([value]) if is_single else Array({}) if isinstance(value, Known) else as_array(value)


@library.method(BUS, "batch chain")
def _bus_group(call: Call) -> Value:
    return _pending_work(call, PENDING_BATCH if call.name == "batch" else PENDING_CHAIN, call.argument(0, "jobs"))


@library.method(f"{PENDING_BATCH} {PENDING_CHAIN}", "add append prepend")
def _add(call: Call) -> Value:
    tracer, holder = tracer_of(call), call.receiver
    assert isinstance(holder, Object)
    more = tracer.each(call.argument(0), _as_list)
    if "#jobs" not in holder.properties:
        jobs.batch(tracer, more, call.span, lane_in(tracer, holder))
    else:
        lists = [arm for slot in (holder.properties["#jobs"], more) for _, arm in tracer.arms(slot)]
        holder.properties["#jobs"] = merge(map(as_array, lists), call.span)
    return holder


@library.method(f"{PENDING_BATCH} {PENDING_CHAIN}", "dispatch dispatchIf dispatchUnless dispatchAfterResponse")
def _dispatch_group(call: Call) -> Value:
    tracer, holder = tracer_of(call), call.receiver
    assert isinstance(holder, Object)
    lane, site, listed = lane_in(tracer, holder), holder.span or call.span, holder.properties.get("#jobs", Array({}))
    if holder.name == PENDING_BATCH:
        jobs.batch(tracer, listed, site, lane)
        return _running_batch(call, lane)
    if first := text_of(force(holder.properties["#first"])):
        cls = tracer.index.find(first)
        is_action = cls and AS_JOB in tracer.index.ancestors(cls)
        job = (
            action_job(tracer, tracer.new_object(cls, site))
            if cls and is_action
            else tracer.instantiate(cls or first, call)
        )
        jobs.dispatch(tracer, job, site, "chain", lane)
    jobs.chain(tracer, listed, site, lane)
    return call.unknown()


def _running_batch(call: Call, lane: Lane) -> Value:
    return wrapper(tracer_of(call), PENDING_BATCH, "job", call.span, **lane._asdict())


@library.method(BATCHABLE, "batch")
def _own_batch(call: Call) -> Value:
    if isinstance(call.receiver, Object) and "#batch" in call.receiver.properties:
        return force(call.receiver.properties["#batch"])
    return _running_batch(call, Lane(Unknown("it goes to the batch that is running", call.span, needs="instance")))


@library.method(r"illuminate\bus\batch", "add")
def _add_to_unseen_batch(call: Call) -> Value:
    tracer = tracer_of(call)
    lane = Lane(Unknown("it goes to a batch that is made out of sight", call.span))
    jobs.batch(tracer, tracer.each(call.argument(0), _as_list), call.span, lane)
    return call.unknown()


@library.method(ANY, "appendToChain prependToChain")
def _extend_chain(call: Call) -> Value:
    tracer, running = tracer_of(call), call.receiver
    lane = Lane(Unknown("it joins the chain that is running", call.span, needs="instance"))
    if isinstance(running, Object) and "chainQueue" in running.properties:
        lane = lane_in(tracer, running, "chainQueue", "chainConnection")
    jobs.chain(tracer, tracer.each(call.argument(0), _as_list), call.span, lane)
    return running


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


@library.method(
    rf"{facade('db')} illuminate\database\connectioninterface illuminate\database\databasemanager {ANY}", "transaction"
)
def _transaction(call: Call) -> Value:
    tracer, callback = tracer_of(call), call.argument(0, "callback", ABSENT)
    if not isinstance(callback, Closure):
        return call.unknown()
    with tracer.inside_transaction(call.span.first_line()):
        result = call.invoke(callback)
    if isinstance(result, Object) and result.name == PENDING_DISPATCH and tracer.transaction is None:
        call.method(result, "aftercommit")  # it is handed out of the transaction, and sent only then
    return result


@library.function("defer")
@library.method(ANY, "afterCommit afterResponse terminating")
def _outside_transaction(call: Call) -> Value:
    if not call.arguments:
        return configure(call) if call.name == "aftercommit" else call.unknown()
    with tracer_of(call).inside_transaction(None):
        return call.unknown()
