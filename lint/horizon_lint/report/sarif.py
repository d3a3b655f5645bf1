"""SARIF 2.1.0, as GitHub code scanning wants it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import attrs
import sarif_om as om

from horizon_lint import __version__
from horizon_lint.engine.findings import Finding, Fix
from horizon_lint.engine.run import Report
from horizon_lint.report.escaping import to_json, visible
from horizon_lint.report.pages import Page
from horizon_lint.sources.text import Span, encode

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
MAX_RESULTS = 25_000
MAX_DESCRIPTION = 1024
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})


def render(report: Report, pages: Sequence[Page]) -> str:
    numbers = {page.rule: number for number, page in enumerate(pages)}
    run = om.Run(
        tool=om.Tool(om.ToolComponent(name="horizon-lint", semantic_version=__version__, rules=[*map(_rule, pages)])),
        column_kind="utf16CodeUnits",
        results=[_result(finding, numbers[finding.rule]) for finding in report.findings[:MAX_RESULTS]],
    )
    return to_json(_plain(om.SarifLog(runs=[run], version="2.1.0", schema_uri=SCHEMA)))


def _rule(page: Page) -> Any:
    def text(words: str, markdown: str | None = None) -> Any:
        return om.MultiformatMessageString(text=words.replace("{", "{{").replace("}", "}}"), markdown=markdown)

    level = page.severities[0]
    return om.ReportingDescriptor(
        id=page.rule,
        name=page.rule.title().replace("-", ""),
        short_description=text(page.summary),
        full_description=text(" ".join(page.section("Why it hurts").split())[: MAX_DESCRIPTION - 24]),
        help=text(page.section("How to fix it"), page.text),
        default_configuration=om.ReportingConfiguration(level=level),
        properties={
            "tags": ["laravel", "reliability"],
            "precision": "high",
            "problem.severity": level.replace("note", "recommendation"),
        },
    )


def _message(words: str) -> str:
    return visible(words).translate(_ESCAPES)


def _result(finding: Finding, rule_number: int) -> Any:
    related = list(enumerate(finding.related, 1))
    links = ", ".join(f"[{_message(str(label.span))}]({number})" for number, label in related)
    text = _message(f"{finding.message}. Help: {finding.help}{'' if finding.help.endswith('?') else '.'}")
    return om.Result(
        rule_id=finding.rule,
        rule_index=rule_number,
        level=finding.severity,
        message=om.Message(text=f"{text} See {links}." if links else text),
        locations=[om.Location(physical_location=_location(finding.span))],
        related_locations=[
            om.Location(
                id=number,
                physical_location=_location(label.span),
                message=om.Message(text=_message(label.text)) if label.text else None,
            )
            for number, label in related
        ]
        or None,
        partial_fingerprints={"horizonLint/v1": finding.fingerprint},
        fixes=finding.fix and [_fix(finding.fix)],
    )


def _artifact(span: Span) -> Any:
    return om.ArtifactLocation(uri=quote(encode(span.path)))


def _code_units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _region(span: Span) -> Any:
    start, end = (span.file.column_at(offset, _code_units) for offset in span[1:])
    return om.Region(start_line=span.line, start_column=start, end_line=span.end_line, end_column=end)


def _location(span: Span) -> Any:
    return om.PhysicalLocation(artifact_location=_artifact(span), region=_region(span.first_line()))


def _fix(fix: Fix) -> Any:
    changes: dict[str, Any] = {}
    for span, text in fix.edits:
        change = changes.setdefault(span.path, om.ArtifactChange(artifact_location=_artifact(span), replacements=[]))
        change.replacements.append(
            om.Replacement(deleted_region=_region(span), inserted_content=om.ArtifactContent(text=text))
        )
    return om.Fix(artifact_changes=list(changes.values()), description=om.Message(text=_message(fix.description)))


def _plain(value: Any) -> Any:
    """sarif-om has no serialiser. A level is kept even where it is the default, or the rule's would apply."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not attrs.has(type(value)):
        return value
    plain = {}
    for field in attrs.fields(type(value)):
        item = getattr(value, field.name)
        is_default = item == field.default or hasattr(field.default, "factory")
        if item is not None and (field.name == "level" or not is_default):
            plain[field.metadata["schema_property_name"]] = _plain(item)
    return plain
