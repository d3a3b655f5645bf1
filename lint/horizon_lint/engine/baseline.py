"""The findings that a team has accepted for now."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypedDict

from horizon_lint.engine.findings import RANK, Finding
from horizon_lint.engine.validation import validate
from horizon_lint.errors import RunError
from horizon_lint.sources.text import SourceFile, Span, decode

BASELINE_FILE = "horizon-lint-baseline.json"
VERSION = 1


class Entry(TypedDict):
    application: str
    rule: str
    subject: dict[str, str]
    severity: str
    environments: list[str]
    fingerprint: str


class Baseline:
    """`judged` says of an entry whether the run would have seen its finding."""

    def __init__(self, file: SourceFile | None) -> None:
        self.file = file
        self._entries = {entry["fingerprint"]: entry for entry in _read(file)} if file else {}

    def covers(self, finding: Finding) -> bool:
        entry = self._entries.get(finding.fingerprint) if self._entries else None
        return entry is not None and finding.is_covered_by(entry["severity"], entry["environments"])

    def unused(self, findings: Iterable[Finding], judged: Callable[[Entry], bool]) -> Iterator[tuple[str, str, Span]]:
        """The rule, fingerprint and place of each entry that matches no finding."""
        if self.file and self._entries:
            present = {finding.fingerprint for finding in findings}
            places = {decode(m[1]): Span(self.file, *m.span(1)) for m in re.finditer(rb'"(\w{32})"', self.file.data)}
            for fingerprint, entry in self._entries.items():
                if fingerprint not in present and judged(entry):
                    yield entry["rule"], fingerprint, places.get(fingerprint) or self.file.line(1)

    def rewritten(self, findings: Iterable[Finding], judged: Callable[[Entry], bool]) -> bytes:
        """The file with these findings. What the run did not look at stays accepted."""
        entries = {fingerprint: entry for fingerprint, entry in self._entries.items() if not judged(entry)}
        for finding in findings:
            entries[finding.fingerprint] = _entry(finding, entries.get(finding.fingerprint))
        ordered = sorted(entries.values(), key=lambda e: (e["application"], e["rule"], json.dumps(e["subject"])))
        return json.dumps({"version": VERSION, "findings": ordered}, indent=2).encode() + b"\n"


def _entry(finding: Finding, kept: Entry | None) -> Entry:
    severity: str = finding.severity
    environments = set(finding.deployed)
    if kept:
        severity = max(severity, kept["severity"], key=RANK.__getitem__)
        environments.update(kept["environments"])
    return Entry(
        application=finding.application,
        rule=finding.rule,
        subject=finding.names,
        severity=severity,
        environments=sorted(environments),
        fingerprint=finding.fingerprint,
    )


def _read(file: SourceFile) -> list[Entry]:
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
