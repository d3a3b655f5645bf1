"""`// horizon-lint: ignore[rule, rule] a reason`"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from horizon_lint.engine.findings import Finding
from horizon_lint.laravel.application import Application
from horizon_lint.sources.text import SourceFile, Span, decode

_COMMENT = re.compile(rb"horizon-lint[ \t]*:[ \t]*ignore\b[ \t]*(?:\[([^\]\r\n]{0,2000})\])?", re.IGNORECASE)
_COMMENT_OPENING = re.compile(r"(?://|#|;|/\*|\*)[\s*/]*$")
_LEADS_UP_TO_CODE = re.compile(r"\s*(?://|#|;|/\*|\*)")
MAX_IGNORES = 2000
MAX_LINES_TO_CODE = 60
MAX_LOOK_BACK = 200


class Ignore(NamedTuple):
    rule: str
    span: Span
    lines: tuple[int, ...]


def read_ignores(file: SourceFile) -> Iterator[Ignore]:
    for match in _COMMENT.finditer(file.data):
        span = Span(file, match.start(), match.end())
        nearby = file.data[max(span.start - MAX_LOOK_BACK, 0) : span.start]
        before = decode(nearby.rpartition(b"\n")[2].rpartition(b"\r")[2]).removeprefix("\ufeff")
        if opening := _COMMENT_OPENING.search(before):
            lines = [span.line]
            # A comment with a line to itself reaches the code below, past other comments and attributes.
            while not before[: opening.start()].strip("/* \t") and len(lines) < MAX_LINES_TO_CODE:
                lines.append(lines[-1] + 1)
                if not _LEADS_UP_TO_CODE.match(file.line(lines[-1]).text):
                    break
            yield from (Ignore(rule.strip().lower(), span, tuple(lines)) for rule in decode(match[1] or b"").split(","))


class Ignores:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._all: list[Ignore] = []
        for file in application.files_with(b"horizon-lint"):
            found = list(islice(read_ignores(file), MAX_IGNORES + 1))
            if len(found) > MAX_IGNORES:
                application.project.tree.report(file, f"it has more than the limit of {MAX_IGNORES:,} ignore comments")
            else:
                self._all += (ignore for ignore in found if application.is_comment(ignore.span))
        self._by_place: dict[tuple[str, str, int], list[Ignore]] = {}
        for ignore in self._all:
            for line in ignore.lines:
                self._by_place.setdefault((ignore.rule, ignore.span.path, line), []).append(ignore)
        self._used: set[Ignore] = set()

    def silences(self, finding: Finding) -> bool:
        if not self._all:
            return False
        places = [finding.span, *(label.span for label in finding.related if label.own)]
        places += filter(None, [self._application.declaration_of(str(finding.subject.get("class", "")))])
        found = [i for span in places for i in self._by_place.get((finding.rule, span.path, span.line), ())]
        self._used.update(found)
        return bool(found)

    def unused(self) -> Iterator[tuple[Ignore, str]]:
        """Each with a key that tells it from the others without naming a line."""
        counts: Counter[str] = Counter()
        for ignore in self._all:
            if ignore not in self._used:
                key = f"{ignore.span.path}: {ignore.rule}"
                counts[key] += 1
                yield ignore, key if counts[key] == 1 else f"{key} #{counts[key]}"
