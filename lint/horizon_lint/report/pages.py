"""A rule's page: a title, a one-line summary, its severities, then sections."""

from typing import NamedTuple


class Page(NamedTuple):
    rule: str
    text: str

    def _paragraph(self, number: int) -> str:
        return " ".join(self.text.split("\n\n")[number].split())

    @property
    def summary(self) -> str:
        return self._paragraph(1)

    @property
    def severities(self) -> list[str]:
        return self._paragraph(2).removeprefix("Severity: ").rstrip(".").split(", ")

    def section(self, heading: str) -> str:
        return self.text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0].strip()
