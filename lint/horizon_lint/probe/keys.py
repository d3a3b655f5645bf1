"""What Laravel's and Horizon's keys hold."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from horizon_lint.probe.server import Command, Server

# The hashes expire within 30 s of the last heartbeat, whatever the clocks say. This allows for clocks that differ.
HEARTBEAT_SECONDS = 120
HOUR = 3600
_QUEUES = "queues:"


class Master(NamedTuple):
    name: str
    environment: str | None
    paused: bool


class Supervisor(NamedTuple):
    """`name` is MASTER:SUPERVISOR. `processes` counts those that read each queue."""

    name: str
    paused: bool
    connection: str
    queues: list[str]
    timeout: float
    processes: dict[str, int]


class HorizonState(NamedTuple):
    """`found` is whether a Horizon has left any trace under the prefix. The counts are of the last hour."""

    found: bool
    masters: list[Master]
    supervisors: list[Supervisor]
    failed: int
    pending: int


@dataclass
class Backlog:
    """`expired` are the reserved jobs whose worker is overdue."""

    ready: int = 0
    delayed: int = 0
    reserved: int = 0
    expired: int = 0
    oldest_id: str | None = None
    oldest_since: float | None = None


def read_horizon(server: Server, prefix: str, now: float) -> HorizonState:
    traces = ("masters", "supervisors", "recent_jobs", "failed_jobs", "measured_queues")
    master_names, supervisor_names, failed, pending, found = server.ask(
        [
            *(("ZRANGEBYSCORE", prefix + key, now - HEARTBEAT_SECONDS, "+inf") for key in ("masters", "supervisors")),
            # Jobs are scored by negative time.
            *(("ZCOUNT", prefix + key, "-inf", HOUR - now) for key in ("failed_jobs", "pending_jobs")),
            ("EXISTS", *(prefix + key for key in traces)),
        ]
    )

    def records(kind: str, names: list[str], *fields: str) -> list[list[Any]]:
        replies = server.ask([("HMGET", f"{prefix}{kind}:{name}", "status", *fields) for name in sorted(names)])
        return [[name, *reply] for name, reply in zip(sorted(names), replies, strict=True) if reply[0]]

    masters = [
        Master(name, environment or None, status == "paused")
        for name, status, environment in records("master", master_names, "environment")
    ]
    supervisors = [_supervisor(*record) for record in records("supervisor", supervisor_names, "options", "processes")]
    return HorizonState(bool(found), masters, supervisors, failed, pending)


def _supervisor(name: str, status: str, options_json: str | None, pools_json: str | None) -> Supervisor:
    options = _object(options_json)
    connection = str(options.get("connection") or "")
    queues = str(options.get("queue") or "").split(",")
    processes = dict.fromkeys(queues, 0)
    for pool, count in _object(pools_json).items():
        for queue in set(pool.removeprefix(connection + ":").split(",")):
            processes[queue] = processes.get(queue, 0) + int(_number(count) or 0)
    return Supervisor(name, status == "paused", connection, queues, _number(options.get("timeout")) or 0, processes)


def queue_keys(server: Server) -> list[str]:
    """Under every prefix, so that a wrong one is seen without a second pass."""
    return [key for key in server.scan(f"*{_QUEUES}*") if not key.endswith(":notify")]


def read_queues(server: Server, prefix: str, keys: list[str], now: float) -> dict[str, Backlog]:
    own = [key for key in keys if key.startswith(prefix + _QUEUES)]
    asked: list[tuple[str, str, Command]] = []
    for key, kind in zip(own, server.ask([("TYPE", key) for key in own]), strict=True):
        name = key.removeprefix(prefix + _QUEUES)
        queue, _, part = name.rpartition(":")
        if kind == "list":
            asked += (name, "ready", ("LLEN", key)), (name, "oldest", ("LINDEX", key, 0))
        elif kind == "zset" and part in ("delayed", "reserved"):
            asked.append((queue, part, ("ZCARD", key)))
            if part == "reserved":
                asked.append((queue, "expired", ("ZCOUNT", key, "-inf", now)))
    backlogs: dict[str, Backlog] = defaultdict(Backlog)
    for (queue, part, _), reply in zip(asked, server.ask([command for *_, command in asked]), strict=True):
        if part == "oldest":
            _date_oldest(backlogs[queue], _object(reply))
        else:
            setattr(backlogs[queue], part, reply)
    return dict(backlogs)


def _date_oldest(backlog: Backlog, payload: dict[str, Any]) -> None:
    if pushed := _number(payload.get("pushedAt")) or _number(payload.get("createdAt")):
        backlog.oldest_since = pushed + (_number(payload.get("delay")) or 0)
        identifier = payload.get("uuid") or payload.get("id")
        backlog.oldest_id = identifier if isinstance(identifier, str) and identifier.isascii() else None


def discount_time_not_ready(server: Server, prefix: str, backlogs: dict[str, Backlog]) -> None:
    """A payload keeps the time of its first push. Horizon notes when a delayed or retried job became ready."""
    dated = [backlog for backlog in backlogs.values() if backlog.oldest_id]
    commands: list[Command] = [("HMGET", f"{prefix}{backlog.oldest_id}", "updated_at") for backlog in dated]
    for backlog, reply in zip(dated, server.ask(commands, tolerating=("WRONGTYPE",)), strict=True):
        backlog.oldest_since = max(backlog.oldest_since or 0, _number(reply and reply[0]) or 0)


def prefixes_with_queues(server: Server, keys: list[str]) -> list[str]:
    return sorted({key.partition(_QUEUES)[0] for key in _of_type(server, keys, ("list", "zset"))})


def prefixes_with_horizon(server: Server) -> list[str]:
    return [key.removesuffix("masters") for key in _of_type(server, server.scan("*masters"), ("zset",))]


def _of_type(server: Server, keys: list[str], kinds: tuple[str, ...]) -> list[str]:
    """Keys that this user may not read are another application's."""
    replies = server.ask([("TYPE", key) for key in keys], tolerating=("NOPERM",))
    return [key for key, kind in zip(keys, replies, strict=True) if kind in kinds]


def _object(text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "")
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def _number(value: Any) -> float | None:
    """PHP writes many numbers as strings."""
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) else None
