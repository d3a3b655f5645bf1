"""Checkstyle XML."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import visible


def render(report: Report) -> str:
    root = Element("checkstyle", version="4.3")
    files: dict[str, Element] = {}
    for finding in report.findings:
        span = finding.span
        if span.path not in files:
            files[span.path] = SubElement(root, "file", name=visible(span.path))
        SubElement(
            files[span.path],
            "error",
            line=str(span.line),
            column=str(span.column),
            severity=finding.severity.replace("note", "info"),
            message=visible(finding.message),
            source=f"horizon-lint.{finding.rule}",
        )
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode").replace("##[", "#&#35;[") + "\n"
