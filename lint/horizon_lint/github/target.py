"""Which pull request to review, as the flags and GitHub Actions' variables say."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from horizon_lint.errors import RunError

PUBLIC_API = "https://api.github.com"
PUBLIC_SERVER = "https://github.com"


class Ends(NamedTuple):
    """The commits that a pull request compares."""

    head: str
    base: str
    base_branch: str


class Target(NamedTuple):
    """`ends` are those of the event that started this run. `server` is None where it is not known."""

    repository: str
    number: int
    api: str
    server: str | None
    ends: Ends | None

    def files_url(self, commit: str | None) -> str | None:
        return f"{self.server}/{self.repository}/blob/{commit}/" if self.server and commit else None


def ends_of(pull: Any, source: str) -> Ends:
    match pull:
        case {"head": {"sha": str(head)}, "base": {"sha": str(base)} as branch} if all(
            re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in (head, base)
        ):
            return Ends(head, base, str(branch.get("ref", "")))
    raise RunError(f"{source} does not give the pull request's head and base commits")


def find_target(repository: str | None, number: int | None, variables: Mapping[str, str]) -> Target | None:
    """None when nothing names a pull request."""
    running_in = variables.get("GITHUB_REPOSITORY")
    repository = repository or running_in
    if repository and not re.fullmatch(r"[\w-]+/(?!\.\.?$)[\w.-]+", repository, re.ASCII):
        raise RunError(f'the repository must be written as OWNER/NAME, not "{repository}"')
    pull = _pull_of_event(variables.get("GITHUB_EVENT_PATH")) if running_in in (repository, None) else {}
    number = number or pull.get("number")
    if not isinstance(number, int):
        return None
    if not repository:
        raise RunError("name the repository with --repo OWNER/NAME, or set GITHUB_REPOSITORY")
    server, api = (variables.get(name, "").rstrip("/") for name in ("GITHUB_SERVER_URL", "GITHUB_API_URL"))
    # An Enterprise server's token must not go to github.com for want of one variable.
    api = api or (PUBLIC_API if server in ("", PUBLIC_SERVER) else f"{server}/api/v3")
    ends = ends_of(pull, "GITHUB_EVENT_PATH") if pull.get("number") == number and "head" in pull else None
    return Target(repository, number, api, server or (PUBLIC_SERVER if api == PUBLIC_API else None), ends)


def _pull_of_event(path: str | None) -> dict[str, Any]:
    try:
        event = json.loads(Path(path).read_bytes()) if path else {}
    except OSError as error:
        raise RunError(f"cannot read GITHUB_EVENT_PATH ({path}): {error.strerror}") from None
    except ValueError:
        raise RunError(f"GITHUB_EVENT_PATH ({path}) is not valid JSON") from None
    match event:
        case {"pull_request": dict(pull)}:
            return {"number": event.get("number"), **pull}
        case {"issue": {"pull_request": _, "number": number}}:
            return {"number": number}
    return {}
