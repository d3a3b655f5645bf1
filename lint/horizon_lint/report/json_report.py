"""Findings as JSON, for scripts."""

from typing import Any

from horizon_lint.engine.findings import Finding
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import to_json
from horizon_lint.sources.text import Span


def location(span: Span) -> dict[str, Any]:
    return {
        "path": span.path,
        "line": span.line,
        "column": span.column,
        "end_line": span.end_line,
        "end_column": span.end_column,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "help": finding.help,
        **location(finding.span),
        "label": finding.primary.text,
        "related": [{"label": label.text, **location(label.span)} for label in finding.related],
        "application": finding.application,
        "subject": {**finding.subject, **({"environments": finding.environments} if finding.environments else {})},
        "fingerprint": finding.fingerprint,
    }


def render(report: Report) -> str:
    return to_json(
        {
            "findings": [_finding(finding) for finding in report.findings],
            "assumptions": report.assumptions,
            "unresolved": [{"what": gap.what, "reason": gap.reason, **location(gap.span)} for gap in report.gaps],
        }
    )
