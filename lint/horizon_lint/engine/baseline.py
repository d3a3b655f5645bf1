"""The findings that a team has accepted for now."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from horizon_lint.engine.findings import Finding
from horizon_lint.engine.validation import validate
from horizon_lint.errors import RunError
from horizon_lint.sources.text import SourceFile, Span, decode

BASELINE_FILE = "horizon-lint-baseline.json"
VERSION = 1


class Baseline:
    def __init__(self, file: SourceFile | None) -> None:
        self.file = file
        self._entries: dict[str, dict[str, Any]] = {e["fingerprint"]: e for e in (_read(file) if file else ())}

    def covers(self, finding: Finding) -> bool:
        entry = self._entries.get(finding.fingerprint) if self._entries else None
        return entry is not None and finding.is_covered_by(entry["severity"], entry["environments"])

    def unused(self, application: str, findings: Iterable[Finding]) -> Iterator[tuple[str, str, Span]]:
        """The rule, fingerprint and place of each of an application's entries that matches no finding."""
        if self.file and self._entries:
            present = {finding.fingerprint for finding in findings}
            places = {decode(m[1]): Span(self.file, *m.span(1)) for m in re.finditer(rb'"(\w{32})"', self.file.data)}
            for fingerprint, entry in self._entries.items():
                if entry["application"] == application and fingerprint not in present:
                    yield entry["rule"], fingerprint, places.get(fingerprint) or self.file.line(1)

    def rewritten(self, findings: Iterable[Finding], judged: Collection[tuple[str, str]]) -> bytes:
        """The file with these findings. Entries of an application and rule that were not `judged` stay."""
        entries = [entry for entry in self._entries.values() if (entry["application"], entry["rule"]) not in judged]
        entries += [
            {
                "application": finding.application,
                "rule": finding.rule,
                "subject": finding.names,
                "severity": finding.severity,
                "environments": sorted(finding.deployed),
                "fingerprint": finding.fingerprint,
            }
            for finding in findings
        ]
        entries.sort(key=lambda entry: (entry["application"], entry["rule"], json.dumps(entry["subject"])))
        return json.dumps({"version": VERSION, "findings": entries}, indent=2).encode() + b"\n"


def _read(file: SourceFile) -> list[dict[str, Any]]:
    try:
        document = json.loads(file.data)
    except (ValueError, RecursionError) as error:
        raise RunError(
            f"{file.path} is damaged ({error}); restore it from git, or delete it and write a new one"
        ) from None
    version = document.get("version") if isinstance(document, dict) else None
    if isinstance(version, int) and version > VERSION:
        raise RunError(f"{file.path} has format version {version}, from a newer horizon-lint; upgrade to read it")
    validate(document, "baseline", file.path)
    return list(document["findings"])
