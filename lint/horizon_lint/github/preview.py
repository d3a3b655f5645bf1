"""What `--dry-run` prints."""

from collections.abc import Iterator

from horizon_lint.github.plan import Plan
from horizon_lint.report.escaping import printable


def preview(plan: Plan, files_url: str | None) -> str:
    blocks = [f"=== would {action}\n{body}".strip() for action, body in _actions(plan, files_url)]
    lines = "\n\n".join(blocks or ["Nothing to send."]).expandtabs(4).split("\n")
    return "".join(printable(line) + "\n" for line in lines)


def _actions(plan: Plan, files_url: str | None) -> Iterator[tuple[str, str]]:
    for _, (path, first, last), body in plan.drafts:
        yield f"comment on {printable(path)}:{first}" + f"-{last}" * (first < last), body
    yield from ((f"edit the comment {comment.id}", body) for comment, body in plan.edits)
    yield from ((f"delete the comment {comment.id}", "") for comment in plan.deletions)
    if summary := plan.summary(files_url):
        yield "edit the summary" if plan.earlier_summary else "post the summary", summary
