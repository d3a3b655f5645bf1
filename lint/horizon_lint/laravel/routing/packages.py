"""Packages that queue work from inside vendor/, with no call in the application. A new one is one row."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from horizon_lint.laravel.facts import Kind
from horizon_lint.laravel.hierarchy import BROADCASTS_EVENTS, SHOULD_QUEUE
from horizon_lint.laravel.routing.jobs import wrapper
from horizon_lint.laravel.routing.options import option, or_else, public, result_of
from horizon_lint.laravel.routing.tracer import Lane, Tracer
from horizon_lint.php.declarations import Class
from horizon_lint.php.objects import read_property
from horizon_lint.php.operators import truth
from horizon_lint.php.outline import without_comments
from horizon_lint.php.paths import first_of
from horizon_lint.php.values import NULL, Known, Object, Value

type Lookup = Callable[[Tracer, Object], Value]
"""Finds a value, given an object of the application's class."""


def setting(key: str) -> Lookup:
    return lambda tracer, _: tracer.setting(key)


def method(name: str) -> Lookup:
    return lambda tracer, subject: result_of(tracer, subject, name) or NULL


def own(name: str) -> Lookup:
    return lambda tracer, subject: option(tracer, subject, name)


def member(name: str) -> Lookup:
    return lambda tracer, subject: tracer.narrow(read_property(tracer, subject, name))


def _asks_for_a_queue(tracer: Tracer, subject: Object) -> Value:
    return Known(SHOULD_QUEUE in tracer.ancestors(subject))


def _queues_conversions(tracer: Tracer, model: Object) -> Value:
    assert model.cls
    code = without_comments(b"".join(cls.code for cls in tracer.index.lineage(model.cls))).lower()
    if b"responsiveimages" in code or b"->queued(" in code:
        return Known(True)
    if code.count(b"addmediaconversion(") <= len(re.findall(rb"->(?:nonqueued|deferred)\(", code)):
        return Known(False)
    return tracer.setting("media-library.queue_conversions_by_default")


def _queue_of_handled_events(tracer: Tracer, handler: Object) -> Value:
    assert handler.cls
    types = {function.type_of(p) for function in handler.cls.methods.values() for p in function.parameters[:1]}
    events = [
        tracer.new_object(cls, cls.span) for name in sorted(filter(None, types)) if (cls := tracer.index.find(name))
    ]
    stored = [event for event in events if any(name.endswith("shouldbestored") for name in tracer.ancestors(event))]
    return first_of([(((event.name, True),), public(tracer, event, "queue")) for event in stored] or [((), NULL)])


class Package(NamedTuple):
    """Work is queued for each class that descends from `marker` or, without one, once as the class `job`.

    `when` must not be false. Of `queue` and of `connection`, the first that is set decides.
    """

    names: str
    marker: str = ""
    job: str = ""
    when: Lookup | None = None
    queue: tuple[Lookup, ...] = ()
    connection: tuple[Lookup, ...] = ()
    timeout: Lookup | None = None
    kind: Kind = "package"
    constructed: bool = False
    marker_is_trait: bool = False


_FILAMENT = Package(
    "filament/actions filament/filament", queue=(method("getJobQueue"),), connection=(method("getJobConnection"),)
)
_EVENT_SOURCING = Package(
    "spatie/laravel-event-sourcing",
    when=_asks_for_a_queue,
    queue=(_queue_of_handled_events, setting("event-sourcing.queue")),
)
_OWN_VALUES = Package(
    "",
    when=_asks_for_a_queue,
    queue=(own("queue"),),
    connection=(own("connection"),),
    timeout=own("timeout"),
    constructed=True,
)
_WORKFLOW = _OWN_VALUES._replace(names="laravel-workflow/laravel-workflow", when=None, constructed=False)

PACKAGES = (
    Package(
        "laravel/framework",
        BROADCASTS_EVENTS,
        queue=(member("broadcastQueue"), method("broadcastQueue")),
        connection=(member("broadcastConnection"), method("broadcastConnection")),
        kind="broadcast",
        marker_is_trait=True,
    ),
    Package(
        "laravel/scout",
        r"Laravel\Scout\Searchable",
        marker_is_trait=True,
        when=setting("scout.queue"),
        queue=(method("syncWithSearchUsingQueue"), setting("scout.queue.queue")),
        connection=(method("syncWithSearchUsing"), setting("scout.queue.connection")),
    ),
    Package(
        "laravel/telescope",
        job=r"Laravel\Telescope\Jobs\ProcessPendingUpdates",
        when=setting("telescope.enabled"),
        queue=(setting("telescope.queue.queue"),),
        connection=(setting("telescope.queue.connection"),),
    ),
    Package(
        "laravel/cashier",
        job=r"Laravel\Cashier\Notifications\ConfirmPayment",
        when=setting("cashier.payment_notification"),
    ),
    _OWN_VALUES._replace(names="laravel/nova", marker=r"Laravel\Nova\Actions\Action"),
    _OWN_VALUES._replace(names="laravel/nova", marker=r"Laravel\Nova\Actions\DestructiveAction"),
    _WORKFLOW._replace(marker=r"Workflow\Activity"),
    _WORKFLOW._replace(marker=r"Workflow\Workflow"),
    _FILAMENT._replace(marker=r"Filament\Actions\Exports\Exporter"),
    _FILAMENT._replace(marker=r"Filament\Actions\Imports\Importer"),
    Package(
        "spatie/laravel-medialibrary",
        r"Spatie\MediaLibrary\InteractsWithMedia",
        marker_is_trait=True,
        when=_queues_conversions,
        queue=(setting("media-library.queue_name"),),
        connection=(setting("media-library.queue_connection_name"),),
    ),
    _OWN_VALUES._replace(names="spatie/laravel-webhook-client", marker=r"Spatie\WebhookClient\Jobs\ProcessWebhookJob"),
    _EVENT_SOURCING._replace(marker=r"Spatie\EventSourcing\EventHandlers\Reactors\Reactor"),
    _EVENT_SOURCING._replace(marker=r"Spatie\EventSourcing\EventHandlers\Projectors\Projector"),
)


def uses(tracer: Tracer) -> Iterator[tuple[Package, Class | None]]:
    for package in PACKAGES:
        if not any(name == "laravel/framework" or tracer.project.composer.has(name) for name in package.names.split()):
            continue
        if not package.marker:
            yield package, None
        else:
            heirs = tracer.index.descendants(package.marker, extended=not package.marker_is_trait)
            yield from ((package, cls) for cls in heirs if not cls.abstract)


def trace_package(tracer: Tracer, package: Package, cls: Class | None) -> None:
    if cls:
        subject, site = (
            tracer.construct_unseen(cls) if package.constructed else tracer.new_object(cls, cls.span),
            cls.span,
        )
    else:
        site = tracer.project.anchor(word=f'"{package.names}"')
        subject = wrapper(tracer, package.job, package.kind, site)

    def first(lookups: tuple[Lookup, ...]) -> Value:
        return or_else(tracer, lookups[0](tracer, subject), lambda: first(lookups[1:])) if lookups else NULL

    if package.when is None or any(truth(arm) is not False for _, arm in tracer.arms(package.when(tracer, subject))):
        timeout = package.timeout(tracer, subject) if package.timeout else NULL
        tracer.emit(
            subject, package.kind, site, Lane(first(package.queue), first(package.connection)), timeout, routable=False
        )
