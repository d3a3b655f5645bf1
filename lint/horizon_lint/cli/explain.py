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
    from horizon_lint.report import explanation

    if rule is None:
        write(explanation.index(pages(), terminal(color)))
    elif rule.lower() in RULES:
        write(explanation.render(page(rule.lower()), terminal(color)))
    else:
        raise RunError(f'there is no rule "{rule}"{suggestion(rule, RULES)}')
    return 0
