"""Runs the rules on one application, in each of its environments."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import cast

from horizon_lint.engine.baseline import BASELINE_FILE, Baseline, Entry
from horizon_lint.engine.findings import RANK, WHERE, Edit, Finding, Label, Severity, listed_environments
from horizon_lint.engine.ignores import Ignores
from horizon_lint.engine.rules import Catalogue, Leftover
from horizon_lint.engine.settings import Options, read_settings, users_file
from horizon_lint.errors import blaming
from horizon_lint.laravel.application import Application
from horizon_lint.laravel.project import Project
from horizon_lint.sources.tree import Tree

MAX_RELATED = 8


class Analysis:
    """With `similar`, an analysis of another version of the application, what has not changed is not redone."""

    def __init__(
        self, tree: Tree, root: str, options: Options, catalogue: Catalogue, similar: Analysis | None = None
    ) -> None:
        self.tree = tree
        self.root = root
        self.name = root.rstrip("/") or "."
        self.options = options
        self.catalogue = catalogue
        self.settings = read_settings(tree, root, options, catalogue.names)
        self.refuted: dict[frozenset[Edit], str] = {}
        """Why each set of edits that was tried on this does not hold. A trial costs a whole analysis."""
        with blaming(self.name):
            project = Project(tree, root, self.settings.given, similar.application.project if similar else None)
            self.application: Application = Application(project)

    def of(self, tree: Tree, root: str | None = None) -> Analysis:
        return Analysis(tree, self.root if root is None else root, self.options, self.catalogue, self)

    @cached_property
    def unfiltered(self) -> Analysis:
        """The same without --select and --ignore."""
        options = self.options._replace(select=(), ignore=())
        return self if options == self.options else Analysis(self.tree, self.root, options, self.catalogue, self)

    @cached_property
    def baseline(self) -> Baseline:
        return Baseline(self.options.baseline or users_file(self.tree, self.root, BASELINE_FILE))

    def runs(self, rule: str) -> bool:
        return self.settings.severities.get(rule) != "off"

    def would_find(self, entry: Entry) -> bool:
        """Whether this run looks everywhere that a baseline entry's finding was seen."""
        if entry["application"] != self.name or not self.runs(entry["rule"]):
            return False
        # An entry lists only deployed environments, so one with none may belong to any that --env leaves out.
        chosen, seen_in = set(self.options.environments), set(entry["environments"])
        return not chosen or (bool(seen_in) and seen_in <= chosen)

    @cached_property
    def findings(self) -> list[Finding]:
        """Everything that no comment silences, whether or not the baseline holds it."""
        with blaming(self.name):
            ignores = Ignores(self.application)
            found = _merged(finding for finding in self._raw_findings() if not ignores.silences(finding))
            return sorted(
                [*found, *self._leftovers(ignores)], key=lambda f: (-RANK[f.severity], f.span.order, f.rule, f.message)
            )

    @cached_property
    def stale_entries(self) -> list[Finding]:
        unused = self.baseline.unused(self.findings, self.would_find)
        return list(self._judge([Leftover(rule, span, key, True, self.catalogue.names) for rule, key, span in unused]))

    def _raw_findings(self) -> Iterator[Finding]:
        for environment in self.application.environments:
            names = environment.names
            for rule, check in self.catalogue.checks.items():
                for finding in check(environment) if self.runs(rule) else ():
                    affected = finding.environments or names
                    yield self._stamped(finding, rule, environment.development)._replace(
                        environments=affected, deployed=() if environment.development else affected
                    )

    def _stamped(self, finding: Finding, rule: str, development: bool = False) -> Finding:
        severity = cast("Severity", self.settings.severities.get(rule, finding.severity))
        return finding._replace(
            rule=rule, application=self.name, severity="warning" if development and severity == "error" else severity
        )

    def _leftovers(self, ignores: Ignores) -> Iterator[Finding]:
        rule, names = self.catalogue.leftover_rule, self.catalogue.names
        # A comment may be there for an environment that --env leaves out.
        excused = names if self.options.environments else (rule,)
        unused = [
            Leftover(ignore.rule, ignore.span, key, False, names)
            for ignore, key in ignores.unused()
            if ignore.rule not in excused
        ]
        return (finding for finding in self._judge(unused) if not ignores.silences(finding))

    def _judge(self, leftovers: list[Leftover]) -> Iterator[Finding]:
        rule = self.catalogue.leftover_rule
        for leftover in leftovers:
            # A rule that did not run cannot show that its suppression is unused.
            if self.runs(rule) and self.runs(leftover.rule):
                yield self._stamped(self.catalogue.check_leftover(leftover), rule)


def _merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding covers all the environments, and all the places, that it affects."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.identity, []).append(finding)
    return [_merge(group) for group in groups.values()]


def _merge(group: list[Finding]) -> Finding:
    worst = max(group, key=lambda finding: (RANK[finding.severity], bool(finding.deployed)))
    environments = tuple(dict.fromkeys(name for finding in group for name in finding.environments))
    edits = tuple(dict.fromkeys(edit for finding in group if finding.fix for edit in finding.fix.edits))
    is_one_fix = worst.fix and all(f.fix and f.fix.description == worst.fix.description for f in group)
    where = listed_environments(environments)
    return worst._replace(
        message=worst.message.replace(WHERE, where),
        help=worst.help.replace(WHERE, where),
        environments=environments,
        deployed=tuple(dict.fromkeys(name for finding in group for name in finding.deployed)),
        related=_related(worst, group),
        fix=worst.fix._replace(edits=edits) if worst.fix and is_one_fix else None,
    )


def _related(worst: Finding, group: list[Finding]) -> tuple[Label, ...]:
    other_places = [Label(finding.span, "also here", own=True) for finding in group]
    other_causes = [label for finding in group for label in finding.related if not label.own]
    by_place: dict[object, Label] = {}
    for label in (*worst.related, *other_places, *other_causes):
        if label.span != worst.span:
            by_place.setdefault(label.span, label)
    return tuple(by_place.values())[:MAX_RELATED]


def new_findings(findings: Iterable[Finding], earlier: Iterable[Finding]) -> list[Finding]:
    known = {finding.identity: finding for finding in earlier}
    return [f for f in findings if not ((old := known.get(f.identity)) and f.is_covered_by(old.severity, old.deployed))]
