"""Rules' pages in a terminal."""

import re
from collections.abc import Iterator, Sequence

from horizon_lint.report.pages import Page
from horizon_lint.report.terminal import Terminal

MAX_WIDTH = 100
_FENCE = re.compile(r"^```\w*\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def index(pages: Sequence[Page], terminal: Terminal) -> str:
    column = max(len(page.rule) for page in pages) + 2
    lines = []
    for page in pages:
        name = terminal.paint(page.rule, bold=True)
        if terminal.is_narrow:
            lines += [name, *terminal.wrap(page.summary, "  ")]
        else:
            first, *rest = terminal.wrap(page.summary, " " * column, " " * column)
            lines += [name + first[len(page.rule) :], *rest]
    return "\n".join(lines) + "\n"


def render(text: str, terminal: Terminal) -> str:
    """The page as it is written, or in a terminal with its prose fitted to the width and its code indented."""
    if terminal.width is None and not terminal.colour:
        return text
    terminal = terminal._replace(width=min(terminal.width or MAX_WIDTH, MAX_WIDTH))
    blocks = []
    for number, part in enumerate(_FENCE.split(text)):
        if number % 2:
            blocks.append([terminal.paint(f"    {line}".rstrip(), fg="cyan") for line in part.splitlines()])
        else:
            blocks += [list(_paragraph(paragraph, terminal)) for paragraph in part.strip().split("\n\n")]
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _paragraph(text: str, terminal: Terminal) -> Iterator[str]:
    if text.startswith("#"):
        yield terminal.paint(text, bold=True)
        return
    for item in re.split(r"\n(?=- )", text):
        yield from terminal.wrap(" ".join(item.split()), rest="  " if item.startswith("- ") else "")
