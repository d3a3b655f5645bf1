"""The flags, inputs and outputs that commands have in common."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from horizon_lint.errors import RunError

if TYPE_CHECKING:
    from horizon_lint.engine.rules import Catalogue
    from horizon_lint.engine.run import Report
    from horizon_lint.engine.settings import Options
    from horizon_lint.laravel.application import Application
    from horizon_lint.report.terminal import Terminal
    from horizon_lint.sources.text import SourceFile

SEVERITIES = ("error", "warning", "note")
PATH = click.Path(path_type=Path)
color_flag = click.option(
    "--color",
    type=click.Choice(["auto", "always", "never"]),
    default="auto",
    is_flag=False,
    flag_value="always",
    help="When to use colour.",
)


def analysis_flags[F: Callable[..., Any]](command: F) -> F:
    """Gives the command `color`, and the keyword arguments of `read_options`."""
    for flag in (
        color_flag,
        click.option("--config", type=PATH, metavar="FILE", help="Settings to use in place of horizon-lint.toml."),
        click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A value for env(). Repeatable."),
        click.option("--env-file", "env_files", type=PATH, multiple=True, metavar="FILE", help="Values for env()."),
        click.option(
            "--env", "environments", multiple=True, metavar="NAME", help="Judge only this environment. Repeatable."
        ),
    ):
        command = flag(command)
    return command


def read_named(path: Path) -> SourceFile:
    """A file that a flag names."""
    from horizon_lint.sources.text import SourceFile
    from horizon_lint.sources.tree import MAX_FILE_BYTES, TOO_LARGE

    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RunError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise RunError(f"cannot read {path}: {TOO_LARGE}")
    return SourceFile(path.as_posix(), data)


def read_options(
    environments: tuple[str, ...], env_files: tuple[Path, ...], assignments: tuple[str, ...], config: Path | None
) -> Options:
    from horizon_lint.engine.settings import Options
    from horizon_lint.laravel.dotenv import Layer, env_layer

    if not all(assignment.find("=") > 0 for assignment in assignments):
        raise RunError("--set takes KEY=VALUE")
    assigned = Layer.of("--set", dict(assignment.partition("=")[::2] for assignment in assignments))
    if "APP_ENV" in assigned.entries:
        tell("warning: --set APP_ENV has no effect; choose the environment with --env")
    files = [env_layer(read_named(path), "setting") for path in reversed(env_files)]
    parse_everything = bool(os.environ.get("HORIZON_LINT_PARSE_EVERYTHING"))
    return Options(
        environments, (assigned, *files), read_named(config) if config else None, parse_everything=parse_everything
    )


def catalogue() -> Catalogue:
    from importlib import import_module

    from horizon_lint.engine.rules import Catalogue
    from horizon_lint_rules import RULES, module_name

    checks = {rule: import_module(module_name(rule)).check for rule in RULES}
    check_leftover = checks.pop("unused-ignore")
    return Catalogue(checks, "unused-ignore", check_leftover)


def applications_at(path: Path, options: Options) -> list[Application]:
    """For the commands that run no rules."""
    from horizon_lint.engine.run import find_applications
    from horizon_lint.engine.settings import read_settings
    from horizon_lint.laravel.application import Application
    from horizon_lint.laravel.project import Project
    from horizon_lint_rules import RULES

    found = find_applications([path])
    return [Application(Project(tree, root, read_settings(tree, root, options, RULES).given)) for tree, root in found]


def terminal(color: str, *, to_file: bool = False) -> Terminal:
    from horizon_lint.report.terminal import Terminal

    is_terminal = not to_file and sys.stdout is not None and sys.stdout.isatty()
    if color != "auto":
        colour = color == "always"
    elif os.environ.get("NO_COLOR") or to_file:
        colour = False
    else:
        colour = bool(os.environ.get("FORCE_COLOR")) or (is_terminal and os.environ.get("TERM") != "dumb")
    if not is_terminal:
        return Terminal(colour)
    import shutil

    return Terminal(colour, max(shutil.get_terminal_size().columns, 30))


def write(report: str | bytes, path: Path | None = None, mode: str = "wb") -> None:
    """Reports are UTF-8 whatever the locale. A reader that has gone away is no failure."""
    data = report.encode("utf-8", "backslashreplace") if isinstance(report, str) else report
    try:
        with suppress(BrokenPipeError):
            if path is None:
                click.echo(data, nl=False)
            else:
                with path.open(mode) as file:
                    file.write(data)
    except OSError as error:
        raise RunError(f"cannot write {path or 'the report'}: {error.strerror}") from None


def append_step_summary(report: Report) -> None:
    from horizon_lint.report.github import step_summary

    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        write(step_summary(report), Path(summary), "ab")


def tell(message: str) -> None:
    """Everything that is not a report goes to stderr."""
    from horizon_lint.report.escaping import printable

    with suppress(OSError):
        click.echo(printable(message), err=True)
