"""`horizon-lint explain`"""

from typing import TYPE_CHECKING

import click

from horizon_lint.cli.shared import color_flag, terminal, write
from horizon_lint.errors import RunError, suggestion
from horizon_lint_rules import RULES, page

if TYPE_CHECKING:
    from horizon_lint.report.pages import Page


def pages() -> list[Page]:
    from horizon_lint.report.pages import Page

    return [Page(rule, page(rule)) for rule in RULES]


@click.command()
@click.argument("rule", required=False)
@color_flag
def explain(rule: str | None, color: str) -> int:
    """Print a rule's page, or list the rules."""
    screen = terminal(color)
    if rule is None:
        width = max(map(len, RULES)) + 2
        narrow = (screen.width or 100) < 80
        rows = (
            screen.wrap(p.summary, p.rule + ": " if narrow else p.rule.ljust(width), "  " if narrow else " " * width)
            for p in pages()
        )
        write("".join(line + "\n" for row in rows for line in row))
    elif rule.lower() in RULES:
        lines = page(rule.lower()).splitlines()
        write(
            "".join(
                (screen.paint(line, bold=True) if line.startswith(("# ", "## ")) else line) + "\n" for line in lines
            )
        )
    else:
        raise RunError(f'there is no rule "{rule}"{suggestion(rule, RULES)}')
    return 0
