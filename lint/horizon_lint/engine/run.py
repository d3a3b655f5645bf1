"""One run: from paths to the findings that are worth showing."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from horizon_lint.engine.analysis import Analysis, new_findings
from horizon_lint.engine.findings import RANK, Finding
from horizon_lint.engine.fixes import edited, edits_of, prove
from horizon_lint.engine.rules import Catalogue
from horizon_lint.engine.settings import Options
from horizon_lint.errors import RunError
from horizon_lint.laravel.application import Application
from horizon_lint.laravel.facts import Gap
from horizon_lint.sources.folder import FolderTree
from horizon_lint.sources.git import CommitTree, merge_base
from horizon_lint.sources.layout import application_roots, open_checkout, roots_at
from horizon_lint.sources.tree import Tree

MAX_FIX_ROUNDS = 4


def find_applications(paths: Sequence[Path]) -> list[tuple[FolderTree, str]]:
    """The checkout and the root of each application that these paths name."""
    found: dict[tuple[Path, str], tuple[FolderTree, str]] = {}
    trees: dict[Path, FolderTree] = {}
    for path in paths:
        tree, inside = open_checkout(path, trees)
        roots = roots_at(tree, inside)
        if not roots:
            raise RunError(
                f"no Laravel application at {path}: found no artisan, config/horizon.php or config/queue.php"
            )
        found |= {(tree.root, root): (tree, root) for root in roots}
    return list(found.values())


class Checked:
    """One application's analysis, and the same application at the base commit if there is one."""

    def __init__(self, folder: Path, analysis: Analysis) -> None:
        self.folder = folder
        self.analysis = analysis
        self.base: Analysis | None = None
        self._earlier: list[Finding] = []

    def compare_with(self, tree: Tree) -> None:
        analysis = self.analysis
        if analysis.root in application_roots(tree):
            try:
                self.base = analysis.of(tree)
            except RunError:
                # The change may be the one that mends the settings.
                settings = analysis.options._replace(settings=analysis.settings.file)
                self.base = Analysis(tree, analysis.root, settings, analysis.catalogue, analysis)
            self._earlier = self.base.findings

    @property
    def reportable(self) -> list[Finding]:
        analysis = self.analysis
        findings = [f for f in new_findings(analysis.findings, self._earlier) if not analysis.baseline.covers(f)]
        # Under --since an entry is news only when this change is what leaves it unused.
        earlier = {finding.fingerprint for finding in self._earlier} if analysis.stale_entries else set()
        return findings + [f for f in analysis.stale_entries if not self.base or f.subject["key"] in earlier]

    def fix(self, min_severity: str) -> tuple[list[Finding], dict[str, bytes]]:
        """Make every fix that holds, in memory. Returns the findings that went and the files' new content."""
        fixed: list[Finding] = []
        contents: dict[str, bytes] = {}
        for _ in range(MAX_FIX_ROUNDS):
            proved, self.analysis = prove(self.analysis, _at_least(min_severity, self.reportable))
            if not proved:
                break
            fixed += proved
            contents |= edited(edits_of(proved)) or {}
        return fixed, contents


def check(paths: Sequence[Path], options: Options, catalogue: Catalogue, since: str | None = None) -> list[Checked]:
    results = [Checked(tree.root, Analysis(tree, root, options, catalogue)) for tree, root in find_applications(paths)]
    for result in results if since is not None else ():
        _ = result.analysis.findings  # read first, so that the base commit can share the files
        folder = str(result.folder)
        base = CommitTree(folder, merge_base(folder, since or ""), result.analysis.tree)
        result.compare_with(base)
        base.close()
    return results


class Report(NamedTuple):
    """`hidden` are below `--min-severity`. `accepted` counts those in the baseline or at the base commit."""

    findings: list[Finding]
    hidden: list[Finding]
    accepted: int
    assumptions: list[str]
    gaps: list[Gap]
    applications: list[Application]

    def fails(self, level: str) -> bool:
        return level != "never" and bool(_at_least(level, [*self.findings, *self.hidden]))


def report(results: Sequence[Checked], min_severity: str, *, with_fixes: bool = False) -> Report:
    """Proving fixes takes another analysis, so findings carry them only `with_fixes`."""
    shown: list[Finding] = []
    hidden: list[Finding] = []
    accepted = 0
    for result in results:
        findings = result.reportable
        visible = _at_least(min_severity, findings)
        proved = {finding.identity for finding in prove(result.analysis, visible)[0]} if with_fixes else set()
        shown += [finding if finding.identity in proved else finding._replace(fix=None) for finding in visible]
        hidden += [finding for finding in findings if RANK[finding.severity] < RANK[min_severity]]
        accepted += len({f.identity for f in result.analysis.findings} - {f.identity for f in findings})
    applications = [result.analysis.application for result in results]
    assumptions = (text for application in applications for e in application.environments for text in e.assumptions)
    gaps = [gap for application in applications for gap in application.gaps]
    return Report(shown, hidden, accepted, list(dict.fromkeys(assumptions)), gaps, applications)


def _at_least(level: str, findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if RANK[finding.severity] >= RANK[level]]
