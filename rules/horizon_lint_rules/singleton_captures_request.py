"""Under Octane, a shared object keeps something of one request."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Severity
from horizon_lint.laravel.environment import Environment
from horizon_lint_rules._captures import captures, finding

_READ_IT_LATER = (
    "read it inside the method that needs it, or bind the class with scoped() and resolve it only in requests"
)
_OUTCOMES: dict[str, tuple[Severity, str, str]] = {
    "blank": ("error", "from when the Octane worker booted, so every user gets a blank request", _READ_IT_LATER),
    "leak": ("error", "for the life of the Octane worker, so later users get someone else's request", _READ_IT_LATER),
    "first request": (
        "warning",
        "and is built at boot, so each Octane worker's first user gets a blank request",
        "do not resolve it at boot",
    ),
    "latent": (
        "warning",
        "and is shared; that is right today, but wrong under Octane once boot or a listener resolves it",
        "bind it with scoped()",
    ),
}


def check(environment: Environment) -> Iterator[Finding]:
    for capture in captures(environment, "request"):
        severity, consequence, help = _OUTCOMES[capture.outcome]
        yield finding(capture, severity, f"{capture.title} keeps {capture.chain[-1].label} {consequence}", help)
