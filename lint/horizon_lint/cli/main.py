"""The program's entry, and its exit codes."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from horizon_lint import __version__
from horizon_lint.cli.check import check
from horizon_lint.cli.explain import explain
from horizon_lint.cli.probe import probe
from horizon_lint.cli.review import review
from horizon_lint.cli.routes import routes
from horizon_lint.cli.shared import tell
from horizon_lint.errors import RunError, blaming

FAILED = 2


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="horizon-lint %(version)s")
def cli() -> None:
    """Check a Laravel application's queues, Horizon and Octane from its source alone.

    With no command, runs check. Exits 0 when clean, 1 on findings and 2 when the run fails.
    """


for command in (check, routes, explain, review, probe):
    cli.add_command(command)


def main(arguments: Sequence[str]) -> int:
    first = arguments[0] if arguments else "."
    if first not in (*cli.commands, "-h", "--help", "--version") and (first.startswith("-") or os.path.exists(first)):
        arguments = ["check", *arguments]
    try:
        with blaming("the application"):
            try:
                return int(
                    cli.main(list(arguments), "horizon-lint", standalone_mode=False, windows_expand_args=False) or 0
                )
            except click.ClickException as error:
                raise RunError(" ".join(error.format_message().split())) from None
            except click.Abort:
                return 130
    except RunError as error:
        tell(f"error: {error}")
        return FAILED


def run() -> NoReturn:
    # A run is short and keeps most of what it makes, so collecting and tearing down would only cost time.
    gc.disable()
    code = main(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    os._exit(code)
