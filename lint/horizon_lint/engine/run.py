"""One run: from paths to the findings that are worth showing."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from horizon_lint.engine.analysis import Analysis, new_findings
from horizon_lint.engine.baseline import BASELINE_FILE
from horizon_lint.engine.findings import RANK, Finding, Fix
from horizon_lint.engine.fixes import edited, edits_of, objections, prove
from horizon_lint.engine.rules import Catalogue
from horizon_lint.engine.settings import SETTINGS_FILE, Options
from horizon_lint.errors import RunError
from horizon_lint.laravel.application import Application
from horizon_lint.laravel.facts import Gap
from horizon_lint.sources.folder import FolderTree
from horizon_lint.sources.git import CommitTree, merge_base
from horizon_lint.sources.layout import application_roots, open_checkout, roots_at
from horizon_lint.sources.text import SourceFile, Span
from horizon_lint.sources.tree import Tree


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
        self.touched: set[Span] = set()
        """The places of new findings that stand on lines which the change adds or edits."""
        self._earlier: list[Finding] = []

    @property
    def ignored_files(self) -> list[str]:
        """Files of ours that are there but go unread, so that a laptop agrees with CI."""
        analysis = self.analysis
        named = {SETTINGS_FILE: analysis.options.settings, BASELINE_FILE: analysis.options.baseline}
        paths = (folder + name for name in named if not named[name] for folder in sorted({analysis.root, ""}))
        return [path for path in paths if path not in analysis.tree.paths and (self.folder / path).is_file()]

    def compare_with(self, tree: Tree) -> None:
        analysis = self.analysis
        findings = analysis.findings  # read first, so that the base commit can share the files
        if analysis.root in application_roots(tree):
            try:
                self.base = analysis.of(tree)
            except RunError:
                # The change may be the one that mends the settings.
                settings = analysis.options._replace(settings=analysis.settings.file)
                self.base = Analysis(tree, analysis.root, settings, analysis.catalogue, analysis)
            self._earlier = self.base.findings
        new = new_findings(findings, self._earlier)
        self.touched = _touched({label.span for f in new for label in (f.primary, *f.related)}, tree)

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
        # One fix can make way for another. Each round removes a finding and adds none, so this ends.
        while True:
            proved, self.analysis = prove(self.analysis, _at_least(min_severity, self.reportable))
            if not proved:
                return fixed, contents
            fixed += proved
            contents |= edited(edits_of(proved)) or {}

    def rejected_fixes(self, min_severity: str) -> Iterable[tuple[Fix, str]]:
        return objections(self.analysis, _at_least(min_severity, self.reportable))


def _touched(spans: set[Span], base: Tree) -> set[Span]:
    from difflib import SequenceMatcher

    kept_lines: dict[SourceFile, set[int]] = {}
    for file in {span.file for span in spans}:
        old = base.file(file.path)
        matcher = SequenceMatcher(None, old.data.splitlines() if old else [], file.data.splitlines())
        kept_lines[file] = {start + n + 1 for _, start, size in matcher.get_matching_blocks() for n in range(size)}
    return {span for span in spans if span.line not in kept_lines[span.file]}


def _from_root(file: SourceFile | None, tree: FolderTree) -> SourceFile | None:
    """A flag names its file from the current folder, but reports count paths from the repository's root."""
    if file and (path := Path(file.path).resolve()).is_relative_to(tree.root):
        return SourceFile(path.relative_to(tree.root).as_posix(), file.data)
    return file


def check(paths: Sequence[Path], options: Options, catalogue: Catalogue, since: str | None = None) -> list[Checked]:
    if since == "":
        raise RunError("--since needs a branch or a commit, and its value is empty")
    results = []
    for tree, root in find_applications(paths):
        own = options._replace(settings=_from_root(options.settings, tree), baseline=_from_root(options.baseline, tree))
        result = Checked(tree.root, Analysis(tree, root, own, catalogue))
        if since is not None:
            commit = merge_base(str(tree.root), since)
            with closing(CommitTree(str(tree.root), commit, tree)) as base:
                result.compare_with(base)
        results.append(result)
    return results


class Report(NamedTuple):
    """`hidden` are below `--min-severity`. `accepted` counts those in the baseline or at the base commit."""

    findings: list[Finding]
    hidden: list[Finding]
    accepted: int
    assumptions: list[str]
    gaps: list[Gap]
    applications: list[Application]
    touched: frozenset[Span] = frozenset()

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
    touched = frozenset(span for result in results for span in result.touched)
    return Report(shown, hidden, accepted, list(dict.fromkeys(assumptions)), gaps, applications, touched)


def _at_least(level: str, findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if RANK[finding.severity] >= RANK[level]]
