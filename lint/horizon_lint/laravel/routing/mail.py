"""Mailables."""

from horizon_lint.laravel.hierarchy import MAILABLE, SHOULD_QUEUE, facade
from horizon_lint.laravel.routing.options import MAIL_ATTRIBUTES_SINCE, option, or_else, own_lane
from horizon_lint.laravel.routing.tracer import Tracer, tracer_of
from horizon_lint.php.deferral import is_live
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.values import NULL, Object, Value
from horizon_lint.sources.text import Span

library = Library()
# Where each method takes the mailable and the queue's name.
_METHODS = {
    "send": (0, 9),
    "sendnow": (0, 9),
    "queue": (0, 1),
    "later": (1, 2),
    "onqueue": (1, 0),
    "queueon": (1, 0),
    "lateron": (2, 0),
}


def queue_mail(tracer: Tracer, mailable: Object, site: Span, queue: Value = NULL) -> None:
    own = own_lane(tracer, mailable, MAIL_ATTRIBUTES_SINCE)
    lane = own._replace(queue=or_else(tracer, queue, lambda: own.queue))
    tracer.emit(mailable, "mail", site, lane, option(tracer, mailable, "timeout"))


@library.method(facade("mail"), " ".join(_METHODS))
@library.method(ANY, "send sendNow queue later")
def _send(call: Call) -> Value:
    """The mailer may be reached in many ways. What shows that it is one is that it is given a mailable."""
    tracer = tracer_of(call)
    mailable_at, queue_at = _METHODS[call.name]
    given = [*call.arguments, *call.named.values()][mailable_at : mailable_at + 1]
    if given and (is_live(given[0]) or not call.name.startswith("send") or "mail" in call.span.text.lower()):
        for mailable in tracer.objects(given[0]):
            if MAILABLE in (ancestors := tracer.ancestors(mailable)):
                tracer.handled(mailable)
                if call.name != "sendnow" and (call.name != "send" or SHOULD_QUEUE in ancestors):
                    queue_mail(tracer, mailable, call.span, call.argument(queue_at, "queue"))
    return call.unknown()


@library.method(MAILABLE, "render")
def _render(call: Call) -> Value:
    tracer_of(call).handled(call.receiver)
    return call.unknown()
