"""Queue connections, and which of them share their queues."""

from collections.abc import Hashable

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import Connection, Number, Traced, by_default, name_of, number_of
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import ABSENT, Array, Known, Value, is_null, text_of

RESERVING_DRIVERS = ("redis", "database", "beanstalkd")
"""Those that hand a job out again after `retry_after`."""


class Connections:
    def __init__(self, config: Config) -> None:
        self._config = config
        listed = config.get("queue.connections")
        self._listed = as_array(listed)
        self.complete = self._listed.exact
        self.default = name_of(config.get("queue.default"))
        if self.default.unset:
            self.default = self.default._replace(unknown="queue.default is not set")
        self.by_name = {name: self._read(name) for name in self._listed.slots if isinstance(name, str)}
        self.by_name.setdefault("null", Connection("null", None, "null", None, Traced(), Traced()))

    def get(self, name: Traced[str]) -> Connection | None:
        return self.by_name.get(name.value or "")

    def is_missing(self, name: Traced[str]) -> bool:
        return self.complete and name.value is not None and name.value not in self.by_name

    def _read(self, name: str) -> Connection:
        options = as_array(self._listed.get(name))
        driver = text_of(options.get("driver"))
        queue = name_of(options.get("queue"))
        if options.get("queue") is ABSENT:
            queue = by_default("default", f'the connection "{name}" names no queue')
        elif queue.unset:
            queue = queue._replace(unknown=f'the queue of the connection "{name}" is empty')
        return Connection(
            name,
            self._listed.key_spans.get(name),
            driver,
            self._storage(name, driver, options),
            queue,
            self._retry_after(name, driver, options.get("retry_after")),
            truth(options.get("after_commit")),
            name_of(as_array(options.get("connections")).get(0)) if driver == "failover" else None,
            lacks_queue_key=options.get("queue") is ABSENT,
            retry_after_is_text=text_of(options.get("retry_after")) is not None,
            block_for=number_of(options.get("block_for")),
        )

    def _retry_after(self, name: str, driver: str | None, value: Value) -> Traced[Number]:
        if driver not in RESERVING_DRIVERS:
            return Traced() if driver else Traced(unknown=f'the driver of the connection "{name}" is not known')
        # Horizon's connector passes a null on, and then no job is ever handed out again.
        if value is ABSENT or (is_null(value) and not (driver == "redis" and self._config.project.has_horizon)):
            return by_default(60, "Laravel's default, as retry_after is not set", self._listed.key_spans.get(name))
        return number_of(value)

    def _storage(self, name: str, driver: str | None, options: Array) -> Hashable | None:
        match driver:
            case "redis":
                server = name_of(options.get("connection"))
                return None if server.unknown else (driver, self._redis_server(server.value or "default"))
            case "database":
                database, table = name_of(options.get("connection")), name_of(options.get("table"))
                if database.unknown or table.unknown:
                    return None
                return driver, database.value or text_of(self._config.get("database.default")), table.value or "jobs"
        return driver and (driver, *(_plain(options.get(key)) for key in ("host", "region")))

    def _redis_server(self, name: str) -> Hashable:
        """Two names for one server, database and prefix are one place. Horizon's own has a prefix of its own."""
        if name == "horizon":
            return name
        uses = {
            text_of(as_array(options).get("connection")) or "default"
            for options in self._listed.values()
            if text_of(as_array(options).get("driver")) == "redis"
        }
        server = self._config.get(f"database.redis.{name}") if len(uses) > 1 else None
        if not isinstance(server, Array):
            return name
        prefix = (
            server.get("prefix") if "options" not in server.slots else as_array(server.get("options")).get("prefix")
        )
        place = server.get("url") if truth(server.get("url")) else server.get("host")
        return (
            _plain(place),
            _plain(server.get("port")) or "6379",
            _plain(server.get("database")) or "0",
            _plain(prefix),
        )


def _plain(value: Value) -> str | None:
    return name_of(value).value if isinstance(value, Known) else None
