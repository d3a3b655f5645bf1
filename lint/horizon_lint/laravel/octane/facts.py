"""What long-lived objects and statics keep."""

from typing import Literal, NamedTuple

from horizon_lint.php.names import short_name
from horizon_lint.sources.text import Span

type Outcome = Literal["blank", "leak", "first request", "latent"]
"""Users get the boot-time placeholder, someone else's request, the placeholder once a worker, or nothing wrong yet."""


class Link(NamedTuple):
    """A step from a binding towards the value that it keeps. One that `memoises` is taken during a request."""

    label: str
    span: Span
    memoises: bool = False


class Lifetime(NamedTuple):
    """What makes an object outlive a request."""

    outcome: Literal["blank", "leak"]
    cause: str
    span: Span


class Capture(NamedTuple):
    """The last link of `chain` is the captured value."""

    kind: Literal["request", "container", "config"]
    binding: str
    holder: str | None
    span: Span
    chain: tuple[Link, ...]
    outcome: Outcome
    lifetime: Lifetime | None

    @property
    def title(self) -> str:
        return short_name(self.holder or self.binding)


class StaticState(NamedTuple):
    cls: str | None
    name: str
    memoises: bool
    span: Span
    value: Link


class Lifetimes(NamedTuple):
    captures: list[Capture]
    statics: list[StaticState]
