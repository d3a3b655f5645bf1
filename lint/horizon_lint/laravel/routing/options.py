"""Reading a queue, a connection or a timeout off an object, as Laravel does from outside it."""

from collections.abc import Callable

from horizon_lint.laravel.hierarchy import ANCESTORS
from horizon_lint.laravel.routing.tracer import Lane
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.php.declarations import Attribute, Class
from horizon_lint.php.names import short_name
from horizon_lint.php.objects import declared_default, read_property
from horizon_lint.php.operators import binary, truth
from horizon_lint.php.values import NULL, Known, Object, Slot, Unknown, Value, force, is_null

ATTRIBUTES = "illuminate\\queue\\attributes\\"
ATTRIBUTES_SINCE = (13,)
PROPERTY_BEATS_ATTRIBUTE_SINCE = (13, 4)
MAIL_ATTRIBUTES_SINCE = (13, 13)
SUBCLASS_PROPERTY_WINS_SINCE = (13, 14)
TRAIT_ATTRIBUTES_SINCE = (13, 16)
# Parents in these namespaces are known to choose no queue.
_NEUTRAL_PARENTS = ("illuminate\\", "laravel\\", "filament\\", "spatie\\", "lorisleiva\\", "exception")


def public(runtime: Runtime, work: Object, name: str) -> Value:
    """A property. One that is not public cannot be seen."""
    declared = work.cls and runtime.index.property(work.cls, name)
    return NULL if declared and not declared.public else runtime.narrow(read_property(runtime, work, name))


def find_attribute(runtime: Runtime, cls: Class, name: str) -> tuple[Class, Class, Attribute] | None:
    """The nearest attribute, the class or trait that it is written on, and the class that it counts for."""
    for holder in runtime.index.lineage(cls):
        traits = map(runtime.index.find, holder.traits if runtime.laravel >= TRAIT_ATTRIBUTES_SINCE else ())
        for carrier in (holder, *filter(None, traits)) if holder.kind != "trait" else ():
            for attribute in carrier.attributes:
                if attribute.name.lower() == ATTRIBUTES + name.lower():
                    return holder, carrier, attribute
    return None


def option(runtime: Runtime, work: Object, name: str, since: tuple[int, ...] = ATTRIBUTES_SINCE) -> Value:
    """A property or, in Laravel 13, the attribute of the same name."""
    value, cls = public(runtime, work, name), work.cls
    found = cls and runtime.laravel >= since and find_attribute(runtime, cls, name)
    if not cls or not found:
        return value
    holder, carrier, attribute = found
    call = runtime.attribute_call(carrier, attribute)
    stated = force(next(iter([*call.arguments, *call.named.values()]), NULL))
    declared = runtime.index.property(cls, name)
    default = declared_default(runtime, declared)
    in_subclass = (
        declared
        and declared.public
        and runtime.index.lineage(cls).index(declared.owner) < runtime.index.lineage(cls).index(holder)
    )

    def pick(own: Value) -> Value:
        if runtime.laravel < PROPERTY_BEATS_ATTRIBUTE_SINCE:
            return stated
        if not is_null(own) and not truth(binary("===", own, default, None)):
            return own
        return own if in_subclass and runtime.laravel >= SUBCLASS_PROPERTY_WINS_SINCE else stated

    return runtime.each(value, pick)


def or_else(runtime: Runtime, first: Slot, fallback: Callable[[], Value]) -> Value:
    return runtime.each(first, lambda v: fallback() if isinstance(v, Known) and v.value in (None, "") else v)


def lane_or(runtime: Runtime, first: Lane, second: Lane) -> Lane:
    return Lane(
        or_else(runtime, first.queue, lambda: second.queue),
        or_else(runtime, first.connection, lambda: second.connection),
    )


def lane_in(runtime: Runtime, holder: Object, queue: str = "queue", connection: str = "connection") -> Lane:
    return Lane(public(runtime, holder, queue), public(runtime, holder, connection))


def own_lane(runtime: Runtime, work: Object, since: tuple[int, ...] = ATTRIBUTES_SINCE) -> Lane:
    lane = Lane(option(runtime, work, "queue", since), option(runtime, work, "connection", since))
    parent = runtime.index.outside_parent(work.cls) if work.cls else None if "#kind" in work.properties else work.name
    if not parent or parent.lower() in ANCESTORS or parent.lower().startswith(_NEUTRAL_PARENTS if work.cls else ()):
        return lane
    doubt = Unknown(f"{short_name(parent)} is not in the repository, and may choose it", work.span)
    return lane._replace(queue=or_else(runtime, lane.queue, lambda: doubt))


def result_of(runtime: Runtime, work: Object, name: str) -> Value | None:
    """What one of the class's methods returns to the framework, if it has that method."""
    method = work.cls and runtime.index.method(work.cls, name.lower())
    if not method:
        return None
    call = runtime.call_at(method.file, method.span, name.lower())
    call.arguments += [runtime.parameter(method, parameter, None) for parameter in method.parameters]
    return runtime.run(method, call, work)
