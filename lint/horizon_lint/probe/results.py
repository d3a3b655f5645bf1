"""What a probe finds. The names of these fields are those of the JSON."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from horizon_lint.probe.keys import Master, Supervisor

type Check = Literal[
    "nothing-found",
    "horizon-dead",
    "paused",
    "supervisor-missing",
    "supervisor-differs",
    "unread-queue",
    "backlog",
    "wait",
    "failures",
]
type Status = Literal["ok", "idle", "unread", "paused", "behind", "outside", "unknown", "not-probed"]


class Limits(NamedTuple):
    backlog: int
    wait: int
    failed: int


class Problem(NamedTuple):
    check: Check
    message: str
    queue: str | None = None
    supervisor: str | None = None


@dataclass
class Row:
    """The counts are None for a queue that was not probed."""

    connection: str
    queue: str
    status: Status = "not-probed"
    ready: int | None = None
    delayed: int | None = None
    reserved: int | None = None
    wait: int | None = None
    processes: int | None = None
    workers: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)


@dataclass
class Report:
    environments: list[str]
    connection: str
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    queues: list[Row] = field(default_factory=list)
    masters: list[Master] = field(default_factory=list)
    supervisors: list[Supervisor] = field(default_factory=list)
    failed_last_hour: int | None = None
