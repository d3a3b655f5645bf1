"""A finding is data. Rules make findings, and reports only format them."""

from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

from horizon_lint.laravel.facts import Number, Traced
from horizon_lint.php.names import short_name
from horizon_lint.sources.text import Span

type Severity = Literal["error", "warning", "note"]
type Subject = dict[str, str | Number]

RANK: dict[str, int] = {"note": 0, "warning": 1, "error": 2}
NAMES = ("binding", "channel", "class", "connection", "key", "queue", "supervisor")
WHERE = "\ue001"
"""Stands in a message for the environments affected, which only the engine knows."""


class Label(NamedTuple):
    """An ignore comment counts at a finding's primary label, and at any other that is `own`."""

    span: Span
    text: str = ""
    own: bool = False


class Edit(NamedTuple):
    span: Span
    text: str


class Fix(NamedTuple):
    description: str
    edits: tuple[Edit, ...]


class Finding(NamedTuple):
    """Findings of one rule with the same `cause` are shown as one. The fields from `rule` on are the engine's."""

    severity: Severity
    message: str
    help: str
    primary: Label
    subject: Subject
    related: tuple[Label, ...] = ()
    cause: Hashable | None = None
    fix: Fix | None = None
    rule: str = ""
    application: str = ""
    environments: tuple[str, ...] = ()
    deployed: tuple[str, ...] = ()

    @property
    def span(self) -> Span:
        return self.primary.span

    @property
    def title(self) -> str:
        """What tells it from others with the same cause, if anything does: its class's short name, or its queue."""
        return short_name(str(self.subject.get("class") or self.subject.get("queue") or ""))

    @property
    def names(self) -> dict[str, str]:
        return {key: str(self.subject[key]) for key in NAMES if key in self.subject} or {"path": self.span.path}

    @property
    def identity(self) -> tuple[object, ...]:
        return self.application, self.rule, *self.names.items()

    @property
    def fingerprint(self) -> str:
        """Baselines store this, so how it is computed must never change."""
        import hashlib
        import json

        return hashlib.sha256(json.dumps(self.identity).encode()).hexdigest()[:32]

    def is_covered_by(self, severity: str, deployed: Iterable[str]) -> bool:
        """Whether an earlier finding with this fingerprint was as bad, and as widespread."""
        return RANK[self.severity] <= RANK[severity] and set(self.deployed) <= set(deployed)


def subject(cls: str | None = None, **values: str | Number | None) -> Subject:
    return {key: value for key, value in {"class": cls, **values}.items() if value is not None}


def at(value: Traced[str] | Traced[Number], text: str, otherwise: Span) -> Label:
    """A label where a value is written, which also says where it came from."""
    return Label((value.span or otherwise).first_line(), f"{text} ({value.provenance})" if value.provenance else text)


def labels(*candidates: Label | None) -> tuple[Label, ...]:
    return tuple(filter(None, candidates))


def listed(words: Iterable[str], most: int = 4) -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    items = list(dict.fromkeys(words))
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} and {items[-1]}"


def listed_environments(names: Iterable[str]) -> str:
    return listed('the "*" block' if name == "*" else name for name in names)


def quoted(words: Iterable[str], most: int = 4) -> str:
    return listed((f'"{word}"' for word in words), most)


def fold(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Group the findings that have one cause."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        key = (finding.application, finding.rule, finding.severity, finding.environments, finding.cause)
        groups.setdefault(finding.identity if finding.cause is None else key, []).append(finding)
    return list(groups.values())
