"""`horizon-lint check`"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from horizon_lint.cli.shared import (
    PATH,
    SEVERITIES,
    analysis_flags,
    append_step_summary,
    catalogue,
    read_named,
    read_options,
    tell,
    terminal,
    write,
)
from horizon_lint.errors import RunError

if TYPE_CHECKING:
    from horizon_lint.engine.run import Report

FORMATS = ("text", "concise", "json", "sarif", "github", "gitlab", "checkstyle", "rdjson")
FORMATS_WITH_FIXES = ("sarif", "rdjson")


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@click.option(
    "--format", "form", type=click.Choice(FORMATS), default="text", metavar="FORMAT", help=", ".join(FORMATS) + "."
)
@click.option("--output", type=PATH, metavar="FILE", help="Write the report here instead of printing it.")
@click.option("--select", multiple=True, metavar="RULES", help="Run only these rules, separated by commas.")
@click.option("--ignore", multiple=True, metavar="RULES", help="Do not run these rules.")
@click.option(
    "--min-severity",
    type=click.Choice(SEVERITIES),
    default="warning",
    show_default=True,
    help="The least that is shown.",
)
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"]),
    default="error",
    show_default=True,
    help="The least that exits 1.",
)
@click.option("--since", metavar="REF", help="Report only what is new since the merge base with REF.")
@click.option("--baseline", type=PATH, metavar="FILE", help="A baseline to use in place of horizon-lint-baseline.json.")
@click.option("--write-baseline", is_flag=True, help="Accept every current finding.")
@click.option("--fix", is_flag=True, help="Make the edits that are clearly right.")
@click.option("--diff", is_flag=True, help="Print those edits as a patch, and change nothing.")
@analysis_flags
def check(
    paths: tuple[Path, ...],
    form: str,
    output: Path | None,
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    min_severity: str,
    fail_on: str,
    since: str | None,
    baseline: Path | None,
    write_baseline: bool,
    fix: bool,
    diff: bool,
    color: str,
    **flags: Any,
) -> int:
    """Report findings. PATH is an application, something inside one, or a repository that holds several."""
    from horizon_lint.engine import run
    from horizon_lint.engine.settings import check_rule_names

    if write_baseline and (since is not None or fix or diff):
        raise RunError("--write-baseline cannot be combined with --since, --fix or --diff")
    rules = catalogue()
    select, ignore = _rule_names(select), _rule_names(ignore)
    check_rule_names(select, rules.names, "--select")
    check_rule_names(ignore, rules.names, "--ignore")
    options = read_options(**flags)._replace(select=select, ignore=ignore)
    if baseline and (baseline.exists() or not write_baseline):
        options = options._replace(baseline=read_named(baseline))
    results = run.check(paths or [Path()], options, rules, since)
    for path in (path for result in results for path in result.ignored_files):
        tell(f"warning: git ignores {path}, so it is not read; commit it, or name it with --config or --baseline")
    if write_baseline or fix or diff:
        from horizon_lint.cli import changes

        if write_baseline:
            changes.write_baselines(results, baseline)
            return 0
        if diff:
            fails = run.report(results, min_severity).fails(fail_on)
            changes.show_fixes(results, min_severity, output)
            return int(fails)
        changes.make_fixes(results, min_severity)
    report = run.report(results, min_severity, with_fixes=form in FORMATS_WITH_FIXES)
    write(_render(report, form, color, output), output)
    return int(report.fails(fail_on))


def _rule_names(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(" ".join(values).replace(",", " ").lower().split())


def _render(report: Report, form: str, color: str, output: Path | None) -> str:
    if form in ("text", "concise"):
        from horizon_lint.report import text

        return (text.render if form == "text" else text.concise)(report, terminal(color, to_file=output is not None))
    writer = import_module(f"horizon_lint.report.{'json_report' if form == 'json' else form}")
    if form == "sarif":
        from horizon_lint.cli.explain import pages

        return str(writer.render(report, pages()))
    if form == "github":
        append_step_summary(report)
    return str(writer.render(report))
