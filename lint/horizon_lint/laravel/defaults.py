"""The configuration that Laravel and packages supply for whatever an application leaves out."""

from typing import Any, NamedTuple

from horizon_lint.laravel.composer import Version


class Env(NamedTuple):
    name: str
    fallback: Any = None
    integer: bool = False


class Defaults(NamedTuple):
    """Only the keys that matter here are listed. `by_name` are keys whose entries are merged one by one."""

    package: str
    since: Version
    values: dict[str, Any]
    by_name: tuple[str, ...] = ()


def _reserving(driver: str, prefix: str, **more: Any) -> dict[str, Any]:
    retry_after = Env(f"{prefix}_QUEUE_RETRY_AFTER", 90, integer=True)
    return {"driver": driver, "queue": Env(f"{prefix}_QUEUE", "default"), "retry_after": retry_after, **more}


def _redis(database: Env) -> dict[str, Any]:
    return {
        "url": Env("REDIS_URL"),
        "host": Env("REDIS_HOST", "127.0.0.1"),
        "port": Env("REDIS_PORT", "6379"),
        "database": database,
    }


FRAMEWORK = "laravel/framework"
_CONNECTIONS = {
    "sync": {"driver": "sync"},
    "database": _reserving(
        "database", "DB", connection=Env("DB_QUEUE_CONNECTION"), table=Env("DB_QUEUE_TABLE", "jobs")
    ),
    "beanstalkd": _reserving("beanstalkd", "BEANSTALKD", host=Env("BEANSTALKD_QUEUE_HOST", "localhost")),
    "sqs": {"driver": "sqs", "queue": Env("SQS_QUEUE", "default")},
    "redis": _reserving("redis", "REDIS", connection=Env("REDIS_QUEUE_CONNECTION", "default")),
}
_LATER_CONNECTIONS = {
    "deferred": {"driver": "deferred"},
    "failover": {"driver": "failover", "connections": ["database", "deferred"]},
}
_DEFAULT_CONNECTION = Env("QUEUE_CONNECTION", "database")
_HORIZON = {"use": "default", "env": None, "waits": {"redis:default": 60}}
_SUPERVISOR = {"connection": "redis", "queue": ["default"], "balance": "auto", "tries": 1, "timeout": 60}

# For each config file, the first entry whose package is installed at that version or later applies.
DEFAULTS: dict[str, tuple[Defaults, ...]] = {
    "queue": (
        Defaults(
            FRAMEWORK,
            (12, 35),
            {"default": _DEFAULT_CONNECTION, "connections": _CONNECTIONS | _LATER_CONNECTIONS},
            ("connections",),
        ),
        Defaults(FRAMEWORK, (11,), {"default": _DEFAULT_CONNECTION, "connections": _CONNECTIONS}, ("connections",)),
    ),
    "app": (Defaults(FRAMEWORK, (11,), {"name": Env("APP_NAME", "Laravel"), "env": Env("APP_ENV", "production")}),),
    "database": (
        Defaults(
            FRAMEWORK,
            (11,),
            {
                "default": Env("DB_CONNECTION", "sqlite"),
                "redis": {"default": _redis(Env("REDIS_DB", "0")), "cache": _redis(Env("REDIS_CACHE_DB", "1"))},
            },
        ),
    ),
    "horizon": (
        Defaults(
            "laravel/horizon",
            (5,),
            _HORIZON
            | {
                "defaults": {"supervisor-1": _SUPERVISOR},
                "environments": {
                    "production": {"supervisor-1": {"maxProcesses": 10}},
                    "local": {"supervisor-1": {"maxProcesses": 3}},
                },
            },
        ),
        Defaults(
            "laravel/horizon",
            (0,),
            _HORIZON
            | {
                "defaults": {},
                "environments": {name: {"supervisor-1": _SUPERVISOR} for name in ("production", "local")},
            },
        ),
    ),
    "octane": (Defaults("laravel/octane", (0,), {"warm": [], "flush": []}),),
    "reverb": (
        Defaults("laravel/reverb", (0,), {"apps": {"provider": "config", "apps": [{"allowed_origins": ["*"]}]}}),
    ),
    "scout": (Defaults("laravel/scout", (0,), {"queue": Env("SCOUT_QUEUE", False)}),),
    "cashier": (Defaults("laravel/cashier", (0,), {"payment_notification": Env("CASHIER_PAYMENT_NOTIFICATION")}),),
    "telescope": (
        Defaults(
            "laravel/telescope",
            (0,),
            {
                "enabled": Env("TELESCOPE_ENABLED", True),
                "queue": {"connection": Env("TELESCOPE_QUEUE_CONNECTION"), "queue": Env("TELESCOPE_QUEUE")},
            },
        ),
    ),
    "media-library": (
        Defaults(
            "spatie/laravel-medialibrary",
            (0,),
            {
                "queue_connection_name": Env("QUEUE_CONNECTION", "sync"),
                "queue_name": Env("MEDIA_QUEUE", ""),
                "queue_conversions_by_default": Env("QUEUE_CONVERSIONS_BY_DEFAULT", True),
            },
        ),
    ),
    "webhook-server": (Defaults("spatie/laravel-webhook-server", (0,), {"queue": "default", "connection": None}),),
    "event-sourcing": (Defaults("spatie/laravel-event-sourcing", (0,), {"queue": Env("EVENT_PROJECTOR_QUEUE_NAME")}),),
}

# Laravel 11 and later supply these files whether or not the application has them.
FRAMEWORK_FILES = frozenset(
    (
        "app auth broadcasting cache concurrency cors database filesystems hashing logging mail queue services "
        "session view"
    ).split()
)
