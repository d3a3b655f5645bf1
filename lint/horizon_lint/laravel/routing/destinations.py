"""The last steps of routing: `Queue::route`, the defaults, failover and `Queue::forward`."""

from typing import NamedTuple

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.connections import Connections
from horizon_lint.laravel.facts import IN_PROCESS_DRIVERS, Route, Traced, name_of
from horizon_lint.laravel.hierarchy import QUEUE
from horizon_lint.laravel.routing.tracer import Send
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.frames import Call
from horizon_lint.php.library import Library
from horizon_lint.php.values import NULL, Array, Known, Source, Unknown, Value

ROUTES_SINCE = (13,)
FORWARDS_SINCE = (13, 26)
_UNKNOWN_KEY = ""


class Target(NamedTuple):
    queue: Traced[str]
    connection: Traced[str]


def _registrations(config: Config) -> dict[str, dict[str, Target]]:
    tables: dict[str, dict[str, Target]] = {"route": {}, "forward": {}}
    library = Library().including(SUPPORT)

    @library.method(QUEUE, "route forward")
    def register(call: Call) -> Value:
        is_route = call.name == "route"
        first, connection = call.argument(0, "class" if is_route else "queue"), call.argument(2, "connection")
        listed = (
            [(key if isinstance(key, Unknown) else Known(key), value) for key, value in first.items()]
            if isinstance(first, Array)
            else [(first, call.argument(1, "queue" if is_route else "to"))]
        )
        for key, value in listed:
            queue, via = (value.get(1), value.get(0)) if isinstance(value, Array) else (value, connection)
            name = name_of(key)
            if name.unknown:
                queue = Unknown(f"Queue::{call.name} is given a name that is computed at run time", call.span)
            tables[call.name][(name.value or _UNKNOWN_KEY).lower() if is_route else name.value or _UNKNOWN_KEY] = (
                Target(name_of(queue), name_of(via))
            )
        return NULL

    def find() -> dict[str, dict[str, Target]]:
        search = runtime.index.search
        calls = search.matches(rb"::\s*(?:route|forward)\s*\(", b"queue") if runtime.laravel >= ROUTES_SINCE else ()
        runtime.visit(
            search.locate(m.start()) for m in calls if search.word_before(m.start())[0] in search.spellings("queue")
        )
        return tables

    runtime = Runtime(config, library)
    return runtime.remember("queue routes", find)


class Destinations:
    def __init__(self, config: Config, connections: Connections) -> None:
        tables = _registrations(config)
        self._index = config.project.index
        self._connections = connections
        self._routes = tables["route"]
        self._forwards = tables["forward"] if config.project.composer.laravel >= FORWARDS_SINCE else {}

    def forwarded(self, queue: Traced[str], connection: Traced[str]) -> Traced[str]:
        """The driver renames a queue for whoever pushes to it and whoever reads it."""
        target = self._forwards.get(queue.value or _UNKNOWN_KEY)
        applies = target and not target.queue.unset and target.connection.value in (None, connection.value)
        return target.queue if target and applies else queue

    def resolve(self, send: Send) -> Route | None:
        """None for work that runs in the sending process."""
        queue, connection = send.route.queue, send.route.connection
        if send.routable and (self._routes or self._forwards):
            name = r"Illuminate\Queue\CallQueuedClosure" if send.route.cls == "Closure" else send.route.cls
            keys = (*self._index.ancestors(name or ""), _UNKNOWN_KEY)
            if target := next((self._routes[key] for key in keys if key in self._routes), None):
                queue = target.queue if queue.unset else queue
            else:
                target = self._forwards.get(queue.value or _UNKNOWN_KEY)
            connection = target.connection if target and connection.unset else connection
        connection = self._connections.default if connection.unset else connection
        known = self._connections.get(connection)
        if known and known.first_member:
            connection = known.first_member
            known = self._connections.get(connection)
        if known and known.driver in IN_PROCESS_DRIVERS:
            return None
        if queue.unset:
            default = (
                known.queue if known else Traced[str](unknown=connection.unknown or "its connection does not exist")
            )
            # The value that went missing, if there is one, is the place to look at.
            why = Source("framework", f'the default queue of the connection "{connection.value}"', span=default.span)
            queue = default._replace(span=None, literal=False, sources=(*queue.sources, why, *default.sources))
        return send.route._replace(queue=self.forwarded(queue, connection), connection=connection)
