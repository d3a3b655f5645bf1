"""Reverb accepts connections from any site."""

import re
from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, at, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for origins in environment.broadcasting.origins:
        for entry in origins.entries if not origins.is_bare_string else ():
            if entry.value in ("*", "*.*"):
                yield Finding(
                    "note",
                    "Reverb accepts connections from pages on any site",
                    "list the application's own hosts under allowed_origins in config/reverb.php",
                    at(entry, "every origin", origins.span),
                    subject(key="allowed_origins"),
                )
            elif re.fullmatch(r"\*[\w-]+\.[a-z]+(?:\.[a-z]{2})?", entry.value or ""):
                yield Finding(
                    "warning",
                    "an allowed origin has no dot after its *, "
                    "so Reverb also accepts any domain that merely ends the same way",
                    "list the domain and its subdomains apart, as 'example.com' and '*.example.com'",
                    at(entry, "anyone can register a name that matches this", origins.span),
                    subject(key="allowed_origins"),
                )
