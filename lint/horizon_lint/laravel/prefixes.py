"""Where in Redis an application keeps its queues and Horizon its records."""

from typing import NamedTuple

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import Traced, name_of
from horizon_lint.laravel.support.strings import slug
from horizon_lint.php.operators import as_array
from horizon_lint.php.scalars import UndecidedError
from horizon_lint.php.values import ABSENT, Array, Known, is_null


class Place(NamedTuple):
    """`server` may hold a password, so it is only ever compared. An unset `prefix` is none at all."""

    server: tuple[str | None, ...]
    database: str
    prefix: Traced[str]


def horizon_place(config: Config) -> Place:
    written = as_array(config.get("horizon")).get("prefix")
    prefix = _stock_prefix(config, "HORIZON_PREFIX", "_", "_horizon:") if written is ABSENT else name_of(written)
    name = name_of(config.get("horizon.use")).value or "default"
    return _place(config, name, prefix._replace(value="horizon:") if prefix.unset else prefix)


def queue_place(config: Config, connection: str) -> Place:
    options = as_array(as_array(config.get("queue.connections")).get(connection))
    name = name_of(options.get("connection")).value or "default"
    if name == "horizon" and config.project.has_horizon:
        return horizon_place(config)
    return _place(config, name, _queue_prefix(config, name))


def _place(config: Config, name: str, prefix: Traced[str]) -> Place:
    url, host, port, database = (
        name_of(config.get(f"database.redis.{name}.{key}")).value for key in ("url", "host", "port", "database")
    )
    return Place((url,) if url else (host, port or "6379"), database or "0", prefix)


def _queue_prefix(config: Config, name: str) -> Traced[str]:
    redis = config.get("database.redis")
    # An array that is written nowhere is the framework's own.
    if isinstance(redis, Array) and redis.span is None:
        is_hyphenated = config.project.composer.laravel >= (13,)
        return _stock_prefix(config, "REDIS_PREFIX", *(("-", "-database-") if is_hyphenated else ("_", "_database_")))
    written = (
        config.get(f"database.redis.{key}") for key in (f"{name}.prefix", f"{name}.options.prefix", "options.prefix")
    )
    return name_of(next((value for value in written if not is_null(value)), ABSENT))


def _stock_prefix(config: Config, variable: str, separator: str, suffix: str) -> Traced[str]:
    if config.variables.layer_of(variable):
        return name_of(config.env(variable, ABSENT, None))
    name = name_of(config.env("APP_NAME", Known("laravel"), None))
    try:
        return name if name.unknown else name._replace(value=slug(name.value or "", separator) + suffix)
    except UndecidedError:
        return Traced(unknown="it is made from an APP_NAME that is not ASCII")
