"""What the engine needs to know of a rule."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from horizon_lint.engine.findings import Finding
from horizon_lint.laravel.environment import Environment
from horizon_lint.sources.text import Span


class Leftover(NamedTuple):
    """An ignore comment or a baseline entry that silences nothing. `key` tells it from the others."""

    rule: str
    span: Span
    key: str
    in_baseline: bool
    known_rules: tuple[str, ...]


class Catalogue(NamedTuple):
    """`leftover_rule` names the one rule that judges suppressions, and so runs after the others."""

    checks: Mapping[str, Callable[[Environment], Iterable[Finding]]]
    leftover_rule: str
    check_leftover: Callable[[Leftover], Finding]

    @property
    def names(self) -> tuple[str, ...]:
        return *self.checks, self.leftover_rule
