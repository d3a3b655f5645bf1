"""Packages that queue work when the application calls them."""

from horizon_lint.laravel.hierarchy import SHOULD_QUEUE
from horizon_lint.laravel.routing import spellings
from horizon_lint.laravel.routing.jobs import wrapper
from horizon_lint.laravel.routing.options import lane_in, lane_or, or_else, public
from horizon_lint.laravel.routing.tracer import Lane, Tracer, tracer_of
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import truth
from horizon_lint.php.values import TRUE, Array, Object, Unknown, Value, list_of, text_of

WEBHOOK_CALL = r"spatie\webhookserver\webhookcall"
QUEUE_CHECK = r"spatie\health\checks\checks\queuecheck"
JOB_PIPELINE = r"stancl\jobpipeline\jobpipeline"
QUEUEABLE_ACTION = r"spatie\queueableaction\queueableaction"
EXCEL = "maatwebsite\\excel\\"
library = Library()

# What to search the source for, when each package is installed.
CALLS = {
    "spatie/laravel-webhook-server": rb"webhookcall\s*::",
    "spatie/laravel-health": rb"queuecheck\s*::",
    "stancl/jobpipeline": rb"jobpipeline\s*::",
    "stancl/tenancy": rb"jobpipeline\s*::",
    "maatwebsite/excel": rb"excel\s*::\s*queue",
}


@library.method(f"{WEBHOOK_CALL} {QUEUE_CHECK} {JOB_PIPELINE}", f"{ANY} send")
def _builder(call: Call) -> Value:
    return call.receiver if isinstance(call.receiver, Object) else call.machine.new_object(call.class_name, call.span)


@library.method(WEBHOOK_CALL, "dispatch dispatchIf dispatchUnless")
def _send_webhook(call: Call) -> Value:
    tracer = tracer_of(call)
    chosen = lane_in(tracer, call.receiver) if isinstance(call.receiver, Object) else Lane()
    lane = lane_or(
        tracer, chosen, Lane(tracer.setting("webhook-server.queue"), tracer.setting("webhook-server.connection"))
    )
    name = text_of(tracer.setting("webhook-server.webhook_job")) or r"Spatie\WebhookServer\CallWebhookJob"
    return spellings.pending(call, wrapper(tracer, name, "package", call.span, **lane._asdict()))


@library.method(QUEUE_CHECK, "new")
def _queue_check(call: Call) -> Value:
    tracer = tracer_of(call)
    check = tracer.new_object(QUEUE_CHECK, call.span)

    def send_heartbeats() -> None:
        job = wrapper(tracer, r"Spatie\Health\Jobs\HealthQueueJob", "package", call.span)
        for chosen in tracer.split(public(tracer, check, "queue")):
            for queue in tracer.members(chosen) if isinstance(chosen, Array) else [chosen]:
                tracer.emit(job, "package", call.span, Lane(queue))

    tracer.at_end(send_heartbeats)
    return check


@library.method(JOB_PIPELINE, "make")
def _pipeline(call: Call) -> Value:
    tracer = tracer_of(call)
    for job in tracer.members(call.argument(0, "jobs")):
        tracer.trace.handled[job.span] = (text_of(job) or "").lower()
    return tracer.new_object(JOB_PIPELINE, call.span)


@library.method(JOB_PIPELINE, "shouldBeQueued")
def _queue_pipeline(call: Call) -> Value:
    tracer = tracer_of(call)
    if truth(call.argument(0, "shouldBeQueued", TRUE)) is not False:
        job = wrapper(tracer, r"Stancl\JobPipeline\JobPipeline", "package", call.span)
        tracer.emit(job, "package", call.span, Lane(call.argument(1, "queue")))
    return call.receiver


def _instance(tracer: Tracer, value: Value) -> Object | None:
    cls = tracer.index.find(value.type or "") if isinstance(value, Unknown) else None
    if isinstance(value, Object):
        cls = value.cls if value.opaque else None
    return tracer.construct_unseen(cls) if cls else value if isinstance(value, Object) else None


@library.method(QUEUEABLE_ACTION, "onQueue")
def _queue_action(call: Call) -> Value:
    tracer = tracer_of(call)
    if action := _instance(tracer, call.receiver):
        own = lane_in(tracer, action)
        lane = own._replace(queue=or_else(tracer, call.argument(0, "queue"), lambda: own.queue))
        tracer.emit(action, "job", call.span, lane, public(tracer, action, "timeout"), routable=False)
    return Unknown("it is a queued action", call.span)


@library.method(f"{EXCEL}facades\\excel {EXCEL}excel", "queue queueImport store import download raw")
@library.method(f"{EXCEL}concerns\\exportable {EXCEL}concerns\\importable", "queue store import download raw")
def _excel(call: Call) -> Value:
    tracer = tracer_of(call)
    is_own = isinstance(call.receiver, Object) and call.receiver.cls
    sheet = _instance(tracer, call.receiver if is_own else call.argument(0))
    if sheet is None:
        return call.unknown()
    tracer.handled(sheet)
    ancestors = tracer.ancestors(sheet)
    is_import = "import" in call.name or (EXCEL + "concerns\\importable" in ancestors and call.name == "queue")
    if is_import and not (SHOULD_QUEUE in ancestors and EXCEL + "concerns\\withchunkreading" in ancestors):
        return call.unknown()
    if not is_import and call.name != "queue" and not (call.name == "store" and SHOULD_QUEUE in ancestors):
        return call.unknown()
    # A chain: one job opens the file, and others do the rows. Only an import's own options reach those.
    names = ("queue", "connection", "timeout") if is_import else ()
    rows = wrapper(tracer, sheet.name, "package", sheet.span, **{name: public(tracer, sheet, name) for name in names})
    opening = wrapper(tracer, sheet.name, "package", sheet.span, **{"#chained": list_of([rows])})
    return spellings.pending(call, opening, "other")
