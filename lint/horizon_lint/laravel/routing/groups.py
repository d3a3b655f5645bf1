"""How chains and batches are put together and sent."""

from horizon_lint.laravel.hierarchy import AS_JOB, BATCHABLE, BUS
from horizon_lint.laravel.routing import jobs
from horizon_lint.laravel.routing.jobs import PENDING_BATCH, action_job, wrapper
from horizon_lint.laravel.routing.options import lane_in
from horizon_lint.laravel.routing.tracer import Lane, tracer_of
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array, merge
from horizon_lint.php.values import NULL, Array, Closure, Known, Object, Unknown, Value, force, list_of, text_of

PENDING_CHAIN = r"illuminate\foundation\bus\pendingchain"
library = Library()


def pending_group(call: Call, kind: str, work: Value, first: Value = NULL) -> Object:
    holder = call.machine.new_object(kind, call.span)
    holder.properties = {"#jobs": call.machine.each(work, _as_list), "#first": first}
    return holder


def _as_list(value: Value) -> Value:
    is_single = isinstance(value, Closure) or (isinstance(value, Object) and "items" not in value.properties)
    return list_of([value]) if is_single else Array({}) if isinstance(value, Known) else as_array(value)


@library.method(BUS, "batch chain")
def _bus_group(call: Call) -> Value:
    return pending_group(call, PENDING_BATCH if call.name == "batch" else PENDING_CHAIN, call.argument(0, "jobs"))


@library.method(f"{PENDING_BATCH} {PENDING_CHAIN}", "add append prepend")
def _add(call: Call) -> Value:
    tracer, holder = tracer_of(call), call.receiver
    assert isinstance(holder, Object)
    more = tracer.each(call.argument(0), _as_list)
    if "#jobs" not in holder.properties:
        jobs.batch(tracer, more, call.span, lane_in(tracer, holder))
    else:
        held = holder.properties["#jobs"]
        pieces = (more, held) if call.name == "prepend" else (held, more)
        lists = [arm for slot in pieces for _, arm in tracer.arms(slot)]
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
    jobs.chain(tracer, listed, site, lane, from_its_start=not first)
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
