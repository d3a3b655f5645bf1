"""`horizon-lint review`"""

import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from horizon_lint.cli.check import check
from horizon_lint.cli.shared import (
    PATH,
    analysis_flags,
    append_step_summary,
    catalogue,
    read_options,
    tell,
    terminal,
    write,
)
from horizon_lint.errors import RunError

if TYPE_CHECKING:
    from horizon_lint.github.change import Change, Checkout
    from horizon_lint.github.pull_request import PullRequest
    from horizon_lint.github.target import Ends


@click.command(
    short_help="Comment on a GitHub pull request.",
    params=[flag for flag in check.params if flag.name in ("min_severity", "fail_on")],
)
@click.argument("path", type=PATH, default=".")
@click.option("--repo", metavar="OWNER/NAME", help="The repository. Default: GITHUB_REPOSITORY.")
@click.option("--pr", type=click.IntRange(1), metavar="NUMBER", help="The pull request. Default: GITHUB_EVENT_PATH's.")
@click.option("--since", metavar="REF", help="Compare with the merge base with REF. Default: the pull request's base.")
@click.option("--dry-run", is_flag=True, help="Print what would be posted. With --since it needs no token or network.")
@analysis_flags
def review(
    path: Path,
    repo: str | None,
    pr: int | None,
    since: str | None,
    dry_run: bool,
    min_severity: str,
    fail_on: str,
    color: str,
    **flags: Any,
) -> int:
    """Post a GitHub pull request's new findings as review comments. The token comes from GITHUB_TOKEN."""
    from horizon_lint.github.change import Checkout
    from horizon_lint.github.plan import Plan
    from horizon_lint.github.preview import preview
    from horizon_lint.github.target import find_target

    target = find_target(repo, pr, os.environ)
    token = os.environ.get("GITHUB_TOKEN", "").strip()
    if not dry_run and not target:
        raise RunError("no pull request to review: pass --repo and --pr, or preview with --dry-run --since REF")
    if not dry_run and not token:
        raise RunError("set GITHUB_TOKEN to a token that may write pull requests, or pass --dry-run")
    checkout = Checkout(path, read_options(**flags), catalogue())

    def analyse(ends: Ends | None) -> Change:
        base = since if since is not None else ends and checkout.base_of(ends)
        if base is None:
            raise RunError("nothing to compare with: pass --since REF, or name a pull request and set GITHUB_TOKEN")
        return checkout.analyse(base, ends and ends.head, min_severity)

    if target and token:
        from horizon_lint.github.pull_request import PullRequest

        with closing(PullRequest(target, token)) as pull:
            change = analyse(target.ends or _ends_at_hand(pull, checkout))
            _publish(pull, change, dry_run, color)
    else:
        change = analyse(target and target.ends)
        write(preview(Plan(change, change.local_diff()), target and target.files_url(change.head)))
    return int(change.report.fails(fail_on))


def _ends_at_hand(pull: PullRequest, checkout: Checkout) -> Ends:
    """A clone that lacks the pull request's head is judged at its own, which then counts as outdated."""
    ends = pull.ends()
    return ends if checkout.has(ends.head) else ends._replace(head=checkout.head or ends.head)


def _publish(pull: PullRequest, change: Change, dry_run: bool, color: str) -> None:
    from horizon_lint.github.api import ApiError
    from horizon_lint.github.preview import preview
    from horizon_lint.report import text

    if not dry_run:
        # Printed first, so that the log has the findings whatever GitHub does.
        write(text.render(change.report, terminal(color)))
    try:
        plan = pull.plan(change)
        # Asked last, so that the diff just read is known to be this commit's.
        if (latest := pull.ends().head) != change.head:
            tell(f"posting nothing: the pull request's head has moved to {latest}, and this run judged {change.head}")
        elif dry_run:
            write(preview(plan, pull.target.files_url(change.head)))
        else:
            for line in pull.carry_out(plan):
                tell(line)
    except ApiError as error:
        if dry_run or not error.is_denial:
            raise
        tell(f"warning: {error}")
        tell("the token may not write to the pull request (a fork's never may), so the findings are annotations")
        _annotate(change)


def _annotate(change: Change) -> None:
    from horizon_lint.report.github import render

    write(render(change.report))
    append_step_summary(change.report)
