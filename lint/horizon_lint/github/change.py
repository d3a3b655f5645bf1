"""Analyses both ends of a change."""

import hashlib
import json
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from horizon_lint.engine import run
from horizon_lint.engine.analysis import Analysis
from horizon_lint.engine.rules import Catalogue
from horizon_lint.engine.settings import Options
from horizon_lint.errors import RunError
from horizon_lint.github.hunks import Diff, local_diff
from horizon_lint.github.moves import Move, moves
from horizon_lint.github.target import Ends
from horizon_lint.sources.git import CommitTree, commit_of, merge_base
from horizon_lint.sources.layout import application_roots, prefix_of
from horizon_lint.sources.tree import Tree


class Change(NamedTuple):
    """`head` is None for the work tree. `scope` tells this run's comments from those of other runs on the same PR."""

    root: str
    base: str
    head: str | None
    scope: str
    report: run.Report
    moves: list[Move]

    def local_diff(self) -> Diff:
        return local_diff(self.root, self.base, self.head) if self.report.findings else {}


class Checkout:
    """The applications at a path. Its files may be a merge commit's, whose lines are not the pull request's."""

    def __init__(self, path: Path, options: Options, catalogue: Catalogue) -> None:
        found = run.find_applications([path])
        self._tree = found[0][0]
        self._roots = [root for _, root in found]
        self._options = options
        self._catalogue = catalogue
        self.root = str(self._tree.root)
        folder = min(prefix_of(path.resolve(), self._tree.root), self._roots[0], key=len)
        self._scope = hashlib.sha256(json.dumps([folder, *sorted(options.environments)]).encode()).hexdigest()[:8]

    @property
    def head(self) -> str | None:
        return commit_of(self.root, "HEAD")

    def has(self, ref: str) -> bool:
        return commit_of(self.root, ref) is not None

    def base_of(self, ends: Ends) -> str:
        """The base branch may have moved past what this clone holds, which leaves the merge base where it was."""
        branch = f"origin/{ends.base_branch}"
        return branch if not self.has(ends.base) and self.has(branch) else ends.base

    def analyse(self, since: str, head: str | None, min_severity: str) -> Change:
        if head and not self.has(head) and self.head:
            raise RunError(
                f"this clone lacks the pull request's head; run `git fetch origin {head}`, "
                "or check out with `fetch-depth: 0`"
            )
        base = merge_base(self.root, since, head or "HEAD")
        with ExitStack() as readers:
            tree: Tree = readers.enter_context(closing(CommitTree(self.root, head, self._tree))) if head else self._tree
            roots = [root for root in application_roots(tree) if root in self._roots] if head else self._roots
            earlier = readers.enter_context(closing(CommitTree(self.root, base, tree)))
            results = [run.Checked(self._tree.root, Analysis(tree, r, self._options, self._catalogue)) for r in roots]
            for result in results:
                result.compare_with(earlier)
            report = run.report(results, min_severity, with_fixes=True)
            return Change(self.root, base, head, self._scope, report, moves(results))
