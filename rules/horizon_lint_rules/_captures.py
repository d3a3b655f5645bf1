"""What the three `singleton-captures-*` rules share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from horizon_lint.engine.findings import Finding, Label, Severity, labels, subject
from horizon_lint.laravel.environment import Environment

if TYPE_CHECKING:
    from horizon_lint.laravel.octane.facts import Capture


def captures(environment: Environment, kind: str) -> Iterator[Capture]:
    lifetimes = environment.lifetimes
    return (capture for capture in (lifetimes.captures if lifetimes else ()) if capture.kind == kind)


def finding(capture: Capture, severity: Severity, message: str, help: str) -> Finding:
    chain = (Label(link.span.first_line(), link.label, own=True) for link in capture.chain)
    lifetime = capture.lifetime and Label(capture.lifetime.span.first_line(), capture.lifetime.cause, own=True)
    return Finding(
        severity,
        message,
        help,
        Label(
            capture.span, "one object serves every request" if capture.outcome in ("blank", "leak") else "bound here"
        ),
        subject(capture.holder, binding=capture.binding),
        labels(*chain, lifetime),
    )
