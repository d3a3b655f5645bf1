"""The ancestors of framework and package classes, which a bare checkout does not hold. All in lower case."""

SHOULD_QUEUE = r"illuminate\contracts\queue\shouldqueue"
QUEUE_AFTER_COMMIT = r"illuminate\contracts\queue\shouldqueueaftercommit"
SHOULD_BE_UNIQUE = r"illuminate\contracts\queue\shouldbeunique"
SHOULD_BROADCAST = r"illuminate\contracts\broadcasting\shouldbroadcast"
BROADCAST_NOW = r"illuminate\contracts\broadcasting\shouldbroadcastnow"
BROADCASTS_EVENTS = r"illuminate\database\eloquent\broadcastsevents"
DISPATCHABLE = r"illuminate\foundation\bus\dispatchable"
EVENT_DISPATCHABLE = r"illuminate\foundation\events\dispatchable"
BATCHABLE = r"illuminate\bus\batchable"
MAILABLE = r"illuminate\mail\mailable"
NOTIFICATION = r"illuminate\notifications\notification"
PROVIDER = r"illuminate\support\serviceprovider"
FACADE = r"illuminate\support\facades\facade"
CONTAINER = r"illuminate\contracts\container\container"
CONFIG = r"illuminate\contracts\config\repository"
REQUEST = r"symfony\component\httpfoundation\request"
GUARD = r"illuminate\contracts\auth\guard"
USER = r"illuminate\contracts\auth\authenticatable"
COLLECTION = r"illuminate\support\collection"
AS_JOB = r"lorisleiva\actions\concerns\asjob"
BUS = r"illuminate\contracts\bus\dispatcher"
QUEUE = r"illuminate\contracts\queue\factory"
SCHEDULE = r"illuminate\console\scheduling\schedule"


def facade(name: str) -> str:
    return "illuminate\\support\\facades\\" + name


_HEIRS = {
    SHOULD_QUEUE: [
        QUEUE_AFTER_COMMIT,
        r"spatie\webhookclient\jobs\processwebhookjob",
        r"spatie\webhookserver\callwebhookjob",
    ],
    SHOULD_BE_UNIQUE: [r"illuminate\contracts\queue\shouldbeuniqueuntilprocessing"],
    SHOULD_BROADCAST: [BROADCAST_NOW],
    BROADCASTS_EVENTS: [r"illuminate\database\eloquent\broadcastseventsaftercommit"],
    DISPATCHABLE: [r"illuminate\foundation\queue\queueable", r"spatie\webhookclient\jobs\processwebhookjob"],
    NOTIFICATION: [r"illuminate\auth\notifications\resetpassword", r"illuminate\auth\notifications\verifyemail"],
    CONTAINER: [
        r"illuminate\container\container",
        r"illuminate\contracts\foundation\application",
        r"illuminate\foundation\application",
        r"psr\container\containerinterface",
        facade("app"),
    ],
    CONFIG: [r"illuminate\config\repository", facade("config")],
    REQUEST: [r"illuminate\http\request", r"illuminate\foundation\http\formrequest", facade("request")],
    GUARD: [r"illuminate\contracts\auth\statefulguard", r"illuminate\auth\sessionguard"],
    USER: [r"illuminate\foundation\auth\user"],
    COLLECTION: [r"illuminate\database\eloquent\collection", r"illuminate\support\lazycollection"],
    AS_JOB: [r"lorisleiva\actions\concerns\asaction", r"lorisleiva\actions\action"],
    BUS: [r"illuminate\bus\dispatcher", r"illuminate\contracts\bus\queueingdispatcher", facade("bus")],
    QUEUE: [r"illuminate\queue\queuemanager", r"illuminate\contracts\queue\queue", facade("queue")],
    SCHEDULE: [facade("schedule")],
}
# Facades that every application can also name without a namespace.
_GLOBAL_FACADES = "app artisan auth broadcast bus cache config cookie db event mail notification queue request"
_GLOBAL_FACADES += " schedule session view"

ANCESTORS: dict[str, tuple[str, ...]] = {
    **{heir: tuple(a for a, heirs in _HEIRS.items() if heir in heirs) for heirs in _HEIRS.values() for heir in heirs},
    **{name: (facade(name),) for name in _GLOBAL_FACADES.split()},
    "str": (r"illuminate\support\str",),
    "arr": (r"illuminate\support\arr",),
    "excel": (r"maatwebsite\excel\facades\excel",),
}

# The container's short keys.
SERVICES = {
    "app": CONTAINER,
    "config": CONFIG,
    "queue": QUEUE,
    "request": REQUEST,
    "auth.driver": GUARD,
    "events": facade("event"),
    "db": facade("db"),
    "view": facade("view"),
    "cache": facade("cache"),
}
