"""Under Octane, a long-lived object keeps the base configuration."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding
from horizon_lint.laravel.environment import Environment
from horizon_lint_rules._captures import captures, finding


def check(environment: Environment) -> Iterator[Finding]:
    for capture in captures(environment, "config"):
        message = (
            f"{capture.title} keeps Octane's base configuration, so it misses what a request sets, "
            "and its own writes outlast the request"
        )
        yield finding(
            capture,
            "warning",
            message,
            "call config() where a value is needed, or copy out the values that never change",
        )
