"""Compares what should be on the pull request with what an earlier run left there."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from horizon_lint.github import bodies
from horizon_lint.github.anchors import Anchor, Remark, remarks
from horizon_lint.github.change import Change
from horizon_lint.github.hunks import Diff

MAX_COMMENTS = 30
MAX_KEYS = 200
SUMMARY_KEY = "summary"


class Posted(NamedTuple):
    """A comment by this token's owner. It has no `anchor` once the lines under it have changed."""

    id: int
    body: str
    anchor: Anchor | None = None
    has_replies: bool = False


class Draft(NamedTuple):
    remark: Remark
    anchor: Anchor
    body: str


class _Ours(NamedTuple):
    comment: Posted
    keys: list[str]
    text: str


class Plan:
    """Each body starts with a hidden line of keys, by which the next run knows it: fingerprints, or "summary"."""

    def __init__(
        self, change: Change, diff: Diff, threads: Sequence[Posted] = (), conversation: Sequence[Posted] = ()
    ) -> None:
        self.change = change
        self.drafts: list[Draft] = []
        self.edits: list[tuple[Posted, str]] = []
        self.deletions: list[Posted] = []
        self.earlier_summary = next((o.comment for o in self._ours(conversation) if o.keys == [SUMMARY_KEY]), None)
        self._commented: list[Remark] = []
        self._others: list[Remark] = []
        # Of two comments on one finding, the one to keep is the one that people answered.
        unclaimed = sorted(self._ours(threads), key=lambda ours: not ours.comment.has_replies)
        for remark in remarks(change.report.findings, diff):
            if len(self._commented) >= MAX_COMMENTS:
                remark = Remark(remark.findings)
            keys = set(_keys(remark))
            earlier = next((o for o in unclaimed if keys.intersection(o.keys) and _serves(o.comment, remark)), None)
            if earlier:
                unclaimed.remove(earlier)
            self._place(remark, earlier and earlier.comment)
        for comment, keys_left, text in unclaimed:
            if comment.has_replies:
                self._edit(comment, self._marked(keys_left, bodies.resolved(text)))
            else:
                self.deletions.append(comment)

    def give_up_drafts(self) -> None:
        """Leave it to the summary to explain the findings that have no comment yet."""
        refused = [draft.remark for draft in self.drafts]
        self._commented = [remark for remark in self._commented if remark not in refused]
        self._others = refused + self._others
        self.drafts = []

    def summary(self, files_url: str | None) -> str | None:
        """None when it is up to date, or when there is none and nothing to say."""
        if not (self.earlier_summary or self.change.report.findings or self.change.moves):
            return None
        body = self._marked([SUMMARY_KEY], bodies.summary(self.change, self._commented, self._others, files_url))
        return None if self.earlier_summary and _reads_as(self.earlier_summary, body) else body

    def _place(self, remark: Remark, earlier: Posted | None) -> None:
        if earlier and earlier.anchor != remark.anchor:
            # Under other lines than its own, a suggestion would replace the wrong code.
            remark = remark._replace(anchor=remark.anchor and earlier.anchor, suggestion=None)
        (self._commented if remark.anchor else self._others).append(remark)
        if earlier:
            self._edit(earlier, self._body(remark))
        elif remark.anchor:
            self.drafts.append(Draft(remark, remark.anchor, self._body(remark)))

    def _edit(self, comment: Posted, body: str) -> None:
        if not _reads_as(comment, body):
            self.edits.append((comment, body))

    def _body(self, remark: Remark) -> str:
        return self._marked(_keys(remark), bodies.comment(remark))

    def _marked(self, keys: Sequence[str], text: str) -> str:
        return f"<!-- horizon-lint {self.change.scope} {' '.join(keys)} -->\n{text}"

    def _ours(self, comments: Sequence[Posted]) -> list[_Ours]:
        marker = re.compile(rf"<!-- horizon-lint {self.change.scope} ([\w ]+) -->\s*(.*)", re.DOTALL)
        return [_Ours(c, found[1].split(), found[2]) for c in comments if (found := marker.match(c.body))]


def _keys(remark: Remark) -> list[str]:
    """Any one of them identifies the comment, so it lasts while findings join and leave its cause."""
    return sorted(finding.fingerprint[:16] for finding in remark.findings)[:MAX_KEYS]


def _serves(comment: Posted, remark: Remark) -> bool:
    """Whether to keep a comment, rather than post it afresh where the finding now belongs."""
    if comment.has_replies:
        return True
    if not (comment.anchor and remark.anchor):
        return False
    return comment.anchor == remark.anchor or (remark.suggestion is None and remark.concerns(comment.anchor.path))


def _reads_as(comment: Posted, body: str) -> bool:
    return comment.body.replace("\r\n", "\n").strip() == body.strip()
