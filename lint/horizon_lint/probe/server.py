"""One connection to Redis, and its failures as single lines.

No message repeats the URL or the server's own words, since either can hold a password.
"""

import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.connection import Connection, parse_url

from horizon_lint.errors import RunError

type Command = tuple[str | int | float, ...]

TIMEOUT_SECONDS = 3
SCAN_COUNT = 2000
_NOT_ONE_SERVER = "is part of a cluster, or a sentinel; probe covers only a single server"


class Server:
    """Connects when first asked, and again after a failure. `flag` is what the user knows it by."""

    def __init__(self, url: str, flag: str) -> None:
        self._flag = flag
        try:
            options = _options(url)
            self.database = str(options.get("db", 0))
            self._connection: Any = options.pop("connection_class", Connection)(**options)
        except ValueError, TypeError, exceptions.RedisError:
            raise RunError(
                f"{flag} is not a valid Redis URL: use redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or "
                "unix://[USER:PASSWORD@]/PATH[?db=DB], with special characters percent-encoded"
            ) from None

    def close(self) -> None:
        self._connection.disconnect()

    def ask(self, commands: Sequence[Command], tolerating: Sequence[str] = ()) -> list[Any]:
        """The replies to one pipeline. An error whose code is tolerated is None."""
        with self._explaining("AUTH or SELECT"):
            self._connection.connect()
            if commands:
                self._connection.send_packed_command(self._connection.pack_commands(commands))
        replies = []
        for command in commands:
            with self._explaining(str(command[0])):
                try:
                    replies.append(self._connection.read_response())
                except exceptions.ResponseError as error:
                    if error.status_code not in tolerating:
                        raise
                    replies.append(None)
        return replies

    def require_single(self) -> None:
        """A SCAN of one node would miss the others' queues. HELLO needs no permission, unlike INFO."""
        hello = self.ask([("HELLO", 2)], tolerating=("ERR", "NOPERM"))[0] or []
        if dict(zip(hello[::2], hello[1::2], strict=False)).get("mode") in ("cluster", "sentinel"):
            raise RunError(f"the Redis at {self._flag} {_NOT_ONE_SERVER}")

    def scan(self, pattern: str) -> list[str]:
        keys, cursor = set(), "0"
        while True:
            cursor, found = self.ask([("SCAN", cursor, "MATCH", pattern, "COUNT", SCAN_COUNT)])[0]
            keys.update(found)
            if cursor == "0":
                return sorted(keys)

    @contextmanager
    def _explaining(self, command: str) -> Iterator[None]:
        try:
            yield
        except (exceptions.RedisError, OSError, ValueError) as error:
            # Replies may still be on their way, and would be taken for those of the next pipeline.
            self.close()
            raise RunError(f"the Redis at {self._flag} {_trouble(error, command)}") from None


def _options(url: str) -> dict[str, Any]:
    options: dict[str, Any] = parse_url(url)  # type: ignore[no-untyped-call]
    parts = urlsplit(url)
    # redis-py would fall back on localhost and database 0, and take a piece of an unescaped password for the host.
    has_address = options.get("path") or (options.get("host") and re.fullmatch(r"/?\d*/?", parts.path))
    if not has_address or parts.fragment or "@" in parts.query:
        raise ValueError
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    fixed = {"protocol": 2, "driver_info": None, "decode_responses": True, "encoding_errors": "surrogateescape"}
    return timeouts | options | fixed


def _trouble(error: Exception, command: str) -> str:
    match error:
        case exceptions.AuthenticationError():
            return "refused the login: the user or password is wrong, or missing"
        case exceptions.NoPermissionError():
            return f"denied {command}: this user needs that command, and access to the keys under both prefixes"
        case exceptions.AskError() | exceptions.ClusterError() | exceptions.ClusterCrossSlotError():
            return _NOT_ONE_SERVER
        case exceptions.TimeoutError():
            return "did not answer in time"
        case exceptions.BusyLoadingError():
            return "is still loading its data"
        case exceptions.MaxClientsReachedError():
            return "has no room for another client"
        case exceptions.ResponseError():
            return f"refused {command} ({error.status_code or 'ERR'})"
        case exceptions.InvalidResponse() | ValueError():
            return "does not answer as Redis does"
    cause = error if isinstance(error, OSError) else error.__context__
    if isinstance(cause, ssl.SSLError):
        return f"cannot be reached: TLS failed ({cause.reason})"
    return f"cannot be reached: {getattr(cause, 'strerror', None) or 'the connection was closed'}"
