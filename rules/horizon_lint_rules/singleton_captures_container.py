"""Under Octane, a long-lived object keeps the base container."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding
from horizon_lint.laravel.environment import Environment
from horizon_lint_rules._captures import captures, finding


def check(environment: Environment) -> Iterator[Finding]:
    for capture in captures(environment, "container"):
        message = f"{capture.title} keeps Octane's base container, so it misses whatever a request binds or changes"
        yield finding(capture, "warning", message, "call app() where the container is needed, instead of keeping it")
