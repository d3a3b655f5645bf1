"""The flags of `check` that write to the repository: `--write-baseline`, `--fix` and its preview `--diff`."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from horizon_lint.cli.shared import tell, write
from horizon_lint.engine.analysis import Analysis
from horizon_lint.engine.baseline import BASELINE_FILE
from horizon_lint.engine.findings import Finding, Fix
from horizon_lint.engine.run import Checked
from horizon_lint.errors import RunError
from horizon_lint.report.diff import patch
from horizon_lint.report.escaping import printable
from horizon_lint.report.terminal import counted
from horizon_lint.sources.folder import write_atomically
from horizon_lint.sources.text import decode


def _save(path: Path, data: bytes) -> None:
    try:
        write_atomically(path, data)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def write_baselines(results: Sequence[Checked], named: Path | None) -> None:
    sharing: dict[Path, list[Checked]] = {}
    for result in results:
        existing = result.analysis.baseline.file
        own = result.folder / (existing.path if existing else result.analysis.root + BASELINE_FILE)
        if not named and not existing and (own.exists() or own.is_symlink()):
            raise RunError(f"git ignores {own}, so it is never read; commit it, or name it with --baseline")
        sharing.setdefault(named or own, []).append(result)
    for path, group in sharing.items():
        _write_baseline(path, [result.analysis for result in group])


def _write_baseline(path: Path, analyses: Sequence[Analysis]) -> None:
    findings = [finding for analysis in analyses for finding in analysis.findings]
    data = analyses[0].baseline.rewritten(findings, lambda entry: any(a.would_find(entry) for a in analyses))
    _save(path, data)
    tell(f"Wrote {counted(len(findings), 'finding')} to {path}")


def _described(fix: Fix) -> str:
    return f"{fix.edits[0].span}: {fix.description}"


def _tell_fixes(verb: str, fixed: Iterable[Finding], rejected: Iterable[tuple[Fix, str]]) -> None:
    for text in dict.fromkeys(_described(finding.fix) for finding in fixed if finding.fix):
        tell(f"{verb} {text}")
    for fix, objection in rejected:
        tell(f"Cannot fix {_described(fix)} ({objection})")


def make_fixes(results: Sequence[Checked], min_severity: str) -> None:
    for result in results:
        before = result.analysis.tree
        fixed, contents = result.fix(min_severity)
        for path in contents:
            # An editor, or a fix for another application, may have changed the file since it was read.
            if (file := before.file(path)) and (result.folder / path).read_bytes() != file.data:
                raise RunError(f"{path} changed while it was being checked; run --fix again")
        for path, data in contents.items():
            _save(result.folder / path, data)
        _tell_fixes("Fixed", fixed, result.rejected_fixes(min_severity))


def show_fixes(results: Sequence[Checked], min_severity: str, output: Path | None) -> None:
    patches = []
    for result in results:
        before = result.analysis.tree
        fixed, contents = result.fix(min_severity)
        patches += [
            patch(path, file.data, data) for path, data in sorted(contents.items()) if (file := before.file(path))
        ]
        _tell_fixes("Would fix", fixed, result.rejected_fixes(min_severity))
    data = b"".join(patches)
    if output is None and sys.stdout.isatty():
        # Elsewhere the bytes must stay exact, or the patch would not apply.
        write("".join(printable(decode(line).expandtabs(4)) + "\n" for line in data.splitlines()))
    else:
        write(data, output)
