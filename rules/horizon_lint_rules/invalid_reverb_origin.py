"""An allowed origin can never match, so Reverb refuses the application's own pages."""

import re
from collections.abc import Iterator

from horizon_lint.engine.findings import Edit, Finding, Fix, Label, at, labels, subject
from horizon_lint.laravel.environment import Environment

_HOST = re.compile(r"[a-z0-9*._-]+|\[[0-9a-f:]+\]|[^\x00-\x7f]+[\w.-]*")
_URL = re.compile(r"(?:[a-z]+://)?([a-z0-9*._-]+)(?::\d+)?/?")
_HELP = "write each entry as a bare host in lower case, with no scheme, port or spaces"


def check(environment: Environment) -> Iterator[Finding]:
    for origins in environment.broadcasting.origins:
        entries = origins.entries
        wrong = [entry for entry in entries if not entry.unknown and not _HOST.fullmatch(entry.value or "")]
        key = subject(key="allowed_origins")
        if origins.is_bare_string:
            message = "allowed_origins is a string and not a list, so Reverb throws on every connection"
            yield Finding("error", message, "put it in an array", Label(origins.span), key)
        elif (wrong or not entries) and not any(entry.value == "*" for entry in entries):
            refuses_all = len(wrong) == len(entries)
            # An example file's value is usually a placeholder, or the address of someone's laptop.
            is_proven = refuses_all and not any(entry.is_placeholder for entry in wrong)
            hosts = [(entry, _URL.fullmatch(entry.value or "")) for entry in wrong]
            edits = tuple(
                Edit(entry.span, f"'{url[1]}'") for entry, url in hosts if url and entry.literal and entry.span
            )
            yield Finding(
                "error" if is_proven else "warning",
                "no allowed origin can match a host, so Reverb refuses every browser"
                if refuses_all
                else "an allowed origin can never match a host, so Reverb refuses its pages",
                _HELP,
                at(wrong[0], "only the host is compared with this", origins.span)
                if wrong
                else Label(origins.span, "the list is empty"),
                key,
                labels(*(at(entry, "nor can this match", origins.span) for entry in wrong[1:])),
                fix=Fix("remove the scheme and port", edits) if edits and len(edits) == len(wrong) else None,
            )
