"""Broadcast events, and queued listeners."""

from horizon_lint.laravel.hierarchy import BROADCAST_NOW, SHOULD_BROADCAST, facade
from horizon_lint.laravel.routing.jobs import wrapper
from horizon_lint.laravel.routing.options import option, or_else, own_lane, public, result_of
from horizon_lint.laravel.routing.tracer import Lane, Tracer, tracer_of
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.operators import truth
from horizon_lint.php.values import NULL, TRUE, Object, Value
from horizon_lint.sources.text import Span

ANONYMOUS_EVENT = r"illuminate\broadcasting\anonymousevent"
library = Library()


def fire(tracer: Tracer, event: Object, site: Span) -> None:
    tracer.handled(event)
    ancestors = tracer.ancestors(event)
    if SHOULD_BROADCAST not in ancestors or BROADCAST_NOW in ancestors:
        return
    if truth(result_of(tracer, event, "shouldBroadcastNow") or NULL):
        return
    own = own_lane(tracer, event)
    queue = result_of(tracer, event, "broadcastQueue")
    queue = queue or or_else(tracer, public(tracer, event, "broadcastQueue"), lambda: own.queue)
    tracer.emit(event, "broadcast", site, Lane(queue, own.connection), option(tracer, event, "timeout"))


def listen(tracer: Tracer, listener: Object, site: Span) -> None:
    """`listener` has not been constructed, because Laravel reads these options off such an object."""
    own = own_lane(tracer, listener)
    queue, connection = result_of(tracer, listener, "viaQueue"), result_of(tracer, listener, "viaConnection")
    lane = Lane(queue or own.queue, connection or own.connection)
    tracer.emit(listener, "listener", site, lane, option(tracer, listener, "timeout"))


@library.function("event broadcast")
@library.method(
    rf"{facade('event')} {facade('broadcast')} illuminate\contracts\events\dispatcher", "dispatch event queue"
)
def _fire(call: Call) -> Value:
    tracer = tracer_of(call)
    for event in tracer.objects(call.argument(0, "event")):
        fire(tracer, event, call.span)
    return call.unknown()


@library.method(facade("broadcast"), "on private presence")
def _anonymous(call: Call) -> Value:
    return call.machine.new_object(ANONYMOUS_EVENT, call.span)


@library.method(ANONYMOUS_EVENT, "as with via toOthers send")
def _on_anonymous(call: Call) -> Value:
    tracer = tracer_of(call)
    if call.name == "send":
        event = wrapper(tracer, r"Illuminate\Broadcasting\AnonymousEvent", "broadcast", call.span)
        tracer.emit(event, "broadcast", call.span, Lane())
        return TRUE
    return call.receiver
