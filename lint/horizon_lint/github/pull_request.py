"""Reads one pull request, and carries out a plan on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from horizon_lint.errors import RunError
from horizon_lint.github import bodies
from horizon_lint.github.anchors import Anchor
from horizon_lint.github.api import Api, ApiError
from horizon_lint.github.change import Change
from horizon_lint.github.hunks import Diff, hunks_of
from horizon_lint.github.plan import Draft, Plan, Posted
from horizon_lint.github.target import Ends, Target, ends_of


class PullRequest:
    def __init__(self, target: Target, token: str) -> None:
        self.target = target
        self._api = Api(target.api, token)
        self._repository = f"/repos/{target.repository}"
        self._pull = f"{self._repository}/pulls/{target.number}"
        self._conversation = f"{self._repository}/issues/{target.number}/comments"

    def close(self) -> None:
        self._api.close()

    def ends(self) -> Ends:
        return ends_of(self._api.get(self._pull), self.target.api)

    def plan(self, change: Change) -> Plan:
        with _as_documented():
            diff = self._diff() if change.report.findings else {}
            threads = list(self._api.pages(f"{self._pull}/comments"))
            answered = {comment.get("in_reply_to_id") for comment in threads}
            posted = [
                Posted(int(comment["id"]), comment["body"], _anchor_of(comment), comment["id"] in answered)
                for comment in threads
                if not comment.get("in_reply_to_id") and self._is_own(comment)
            ]
            conversation = filter(self._is_own, self._api.pages(self._conversation))
            said = [Posted(int(comment["id"]), comment["body"]) for comment in conversation]
        return Plan(change, diff, posted, said)

    def carry_out(self, plan: Plan) -> Iterator[str]:
        """Yields a line for each thing done."""
        if plan.drafts:
            yield self._review(plan)
        for comment, body in plan.edits:
            self._amend("PATCH", f"pulls/comments/{comment.id}", {"body": body})
        for comment in plan.deletions:
            self._amend("DELETE", f"pulls/comments/{comment.id}")
        if plan.edits or plan.deletions:
            yield f"earlier comments: edited {len(plan.edits)}, deleted {len(plan.deletions)}"
        if summary := plan.summary(self.target.files_url(plan.change.head)):
            earlier = plan.earlier_summary
            if earlier and self._amend("PATCH", f"issues/comments/{earlier.id}", {"body": summary}):
                yield "updated the summary"
            else:
                self._api.write("POST", self._conversation, {"body": summary})
                yield "posted the summary"

    def _review(self, plan: Plan) -> str:
        comments = [_comment_of(draft) for draft in plan.drafts]
        review = {"commit_id": plan.change.head, "event": "COMMENT", "body": bodies.REVIEW, "comments": comments}
        try:
            self._api.write("POST", f"{self._pull}/reviews", review)
        except ApiError as error:
            if error.status != 422:
                raise
            # GitHub does not say which comment it refused.
            plan.give_up_drafts()
            return f"warning: {error}; the findings go in the summary"
        return f"posted a review; comments: {len(comments)}"

    def _amend(self, method: str, path: str, payload: object = None) -> bool:
        """False when someone has deleted the comment since it was listed."""
        try:
            self._api.write(method, f"{self._repository}/{path}", payload)
        except ApiError as error:
            if error.status != 404:
                raise
            return False
        return True

    def _diff(self) -> Diff:
        """A file that is binary or too large comes with no patch."""
        return {file["filename"]: hunks_of(file.get("patch") or "") for file in self._api.pages(f"{self._pull}/files")}

    def _is_own(self, comment: Any) -> bool:
        """Anyone can copy the hidden marker, so the author counts too."""
        if "horizon-lint" not in (comment.get("body") or ""):
            return False
        author = comment.get("user") or {}
        return bool(author.get("login") == self._login if self._login else author.get("type") == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """None for an app's token, such as a workflow's, which may not ask who it is."""
        try:
            return str(self._api.get("/user")["login"])
        except ApiError as error:
            if not error.is_denial:
                raise
            return None


@contextmanager
def _as_documented() -> Iterator[None]:
    try:
        yield
    except AttributeError, KeyError, TypeError, ValueError:
        raise RunError("the pull request's files or comments are not in the form that GitHub documents") from None


def _anchor_of(comment: Any) -> Anchor | None:
    line = comment.get("line")
    return Anchor(comment["path"], comment.get("start_line") or line, line) if line else None


def _comment_of(draft: Draft) -> dict[str, object]:
    path, first, last = draft.anchor
    start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
    return {"path": path, "body": draft.body, "line": last, "side": "RIGHT", **start}
