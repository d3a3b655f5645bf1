"""`horizon-lint routes`"""

from pathlib import Path
from typing import Any

import click

from horizon_lint.cli.shared import PATH, analysis_flags, applications_at, read_options, terminal, write


@click.command(short_help="Show where work goes, and who takes it.")
@click.argument("path", type=PATH, default=".")
@click.option("--format", "form", type=click.Choice(["text", "json", "mermaid"]), default="text", show_default=True)
@click.option("--class", "cls", metavar="NAME", help="Only this class, and why it goes there. * is a wildcard.")
@click.option("--queue", metavar="NAME", help="Only this queue, and why work reaches it.")
@analysis_flags
def routes(path: Path, form: str, cls: str | None, queue: str | None, color: str, **flags: Any) -> int:
    """Show where each piece of work goes, and who takes it."""
    from horizon_lint.report import mermaid, routemap, routes_text

    found = routemap.build(applications_at(path, read_options(**flags)), cls, queue)
    if form == "text":
        write(routes_text.render(found, terminal(color), explain=bool(cls or queue), only=queue))
    else:
        write(routemap.as_json(found) if form == "json" else mermaid.render(found, queue))
    return 0
