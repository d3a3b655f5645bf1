"""reviewdog's diagnostic format, whose columns count UTF-8 bytes."""

from typing import Any

from horizon_lint.engine.findings import Finding
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import markdown, to_json
from horizon_lint.sources.text import Span, encode

_SEVERITIES = {"error": "ERROR", "warning": "WARNING", "note": "INFO"}


def _range(span: Span) -> dict[str, Any]:
    start, end = ({"line": span.file.line_at(at), "column": span.file.column_at(at, _bytes)} for at in span[1:])
    return {"start": start, "end": end}


def _location(span: Span) -> dict[str, Any]:
    return {"path": span.path, "range": _range(span)}


def _diagnostic(finding: Finding) -> dict[str, Any]:
    edits = finding.fix.edits if finding.fix else ()
    place, related = finding.span, [(label.span, label.text) for label in finding.related]
    # A suggestion has no path of its own, so the diagnostic has to stand in the file that it edits.
    is_one_file = len({edit.span.path for edit in edits}) == 1
    if is_one_file and edits[0].span.path != place.path:
        place, related = edits[0].span, [(place, finding.primary.text), *related]
    return {
        "message": f"{markdown(finding.message)}\n\n{markdown(finding.help)}",
        "location": _location(place),
        "severity": _SEVERITIES[finding.severity],
        "code": {"value": finding.rule},
        "related_locations": [{"message": markdown(text), "location": _location(span)} for span, text in related],
        "suggestions": [{"range": _range(edit.span), "text": edit.text} for edit in edits if is_one_file],
    }


def render(report: Report) -> str:
    return to_json({"source": {"name": "horizon-lint"}, "diagnostics": [_diagnostic(f) for f in report.findings]})


def _bytes(text: str) -> int:
    return len(encode(text))
