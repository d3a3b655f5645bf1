"""GitLab Code Quality."""

from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import to_json, visible

_SEVERITIES = {"error": "critical", "warning": "minor", "note": "info"}


def render(report: Report) -> str:
    return to_json(
        [
            {
                # GitLab does not show check_name.
                "description": f"{finding.rule}: {visible(finding.message)}",
                "check_name": finding.rule,
                "fingerprint": finding.fingerprint,
                "severity": _SEVERITIES[finding.severity],
                "location": {"path": finding.span.path, "lines": {"begin": finding.span.line}},
            }
            for finding in report.findings
        ]
    )
