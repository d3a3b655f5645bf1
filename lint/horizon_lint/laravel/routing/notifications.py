"""Notifications, which are queued once for each channel."""

from horizon_lint.laravel.hierarchy import NOTIFICATION, SHOULD_QUEUE, facade
from horizon_lint.laravel.routing.options import lane_in, option, or_else, own_lane, result_of
from horizon_lint.laravel.routing.tracer import Lane, Tracer, tracer_of
from horizon_lint.php.declarations import Class
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import NULL, Known, Object, Unknown, Value, list_of, text_of
from horizon_lint.sources.text import Span

OWN_QUEUE_COVERS_OTHER_CHANNELS_SINCE = (12, 37)
BROADCAST_CHANNELS = ("broadcast", r"Illuminate\Notifications\Channels\BroadcastChannel")
_CHANNEL_METHODS = {
    "mail": "tomail",
    "database": "todatabase",
    "slack": "toslack",
    "broadcast": "tobroadcast",
    "vonage": "tovonage",
}
library = Library()


def _mentions(tracer: Tracer, cls: Class | None, *words: bytes) -> bool:
    return bool(cls) and any(
        word in c.code.lower() for c in (tracer.index.lineage(cls) if cls else ()) for word in words
    )


def notify(tracer: Tracer, notification: Object, site: Span, *, now: bool = False) -> None:
    tracer.handled(notification)
    is_queued = not now and SHOULD_QUEUE in tracer.ancestors(notification)
    if not _mentions(tracer, notification.cls, b"viaqueues", b"viaconnections", b"broadcast"):
        if is_queued:
            tracer.emit(
                notification,
                "notification",
                site,
                own_lane(tracer, notification),
                option(tracer, notification, "timeout"),
            )
        return
    tables = [result_of(tracer, notification, name) for name in ("viaQueues", "viaConnections")]
    via = tracer.each(
        result_of(tracer, notification, "via") or NULL, lambda v: list_of([v]) if isinstance(v, Known) else v
    )
    for channel in tracer.members(via):
        for name in (
            [text_of(channel)] if isinstance(channel, Known) else _likely_channels(tracer, notification, tables)
        ):
            if is_queued:
                own = own_lane(tracer, notification)
                lane = Lane(
                    _for_channel(tracer, tables[0], name, own.queue),
                    _for_channel(tracer, tables[1], name, own.connection),
                )
                tracer.emit(notification, "notification", site, lane, option(tracer, notification, "timeout"))
            if name in BROADCAST_CHANNELS:
                _broadcast(tracer, notification, site)


def _likely_channels(tracer: Tracer, notification: Object, tables: list[Value | None]) -> list[str | None]:
    """When `via()` is decided at run time: the channels that the class routes, or writes a message for."""
    assert notification.cls
    routed = [key for table in tables if table for _, arm in tracer.arms(table) for key in as_array(arm).slots]
    written = [name for name, method in _CHANNEL_METHODS.items() if tracer.index.method(notification.cls, method)]
    return [name for name in dict.fromkeys([*routed, *written]) if isinstance(name, str)] or [None]


def _for_channel(tracer: Tracer, table: Value | None, channel: str | None, own: Value) -> Value:
    if table is None:
        return own
    fallback = own if tracer.laravel >= OWN_QUEUE_COVERS_OTHER_CHANNELS_SINCE else NULL
    return or_else(tracer, tracer.each(table, lambda arm: as_array(arm).get(channel or "")), lambda: fallback)


def _broadcast(tracer: Tracer, notification: Object, site: Span) -> None:
    """The broadcast channel queues a job of its own, which takes its queue from the message."""
    for message in tracer.split(result_of(tracer, notification, "toBroadcast") or NULL):
        lane = lane_in(tracer, message) if isinstance(message, Object) else Lane()
        if isinstance(message, Unknown) and _mentions(tracer, notification.cls, b"onqueue", b"onconnection"):
            lane = Lane(message)
        tracer.emit(notification, "broadcast", site, lane, routable=False)


@library.method(ANY, "notify notifyNow")
@library.method(rf"{facade('notification')} illuminate\contracts\notifications\dispatcher", "send sendNow")
def _notify(call: Call) -> Value:
    tracer = tracer_of(call)
    position, name = (0, "instance") if call.name.startswith("notify") else (1, "notification")
    for notification in tracer.objects(call.argument(position, name)):
        if notification.cls in tracer.work or NOTIFICATION in tracer.ancestors(notification):
            notify(tracer, notification, call.span, now=call.name.endswith("now"))
    return call.unknown()
