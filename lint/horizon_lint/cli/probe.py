"""`horizon-lint probe`"""

import gc
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from horizon_lint.cli.shared import PATH, analysis_flags, applications_at, read_options, tell, terminal, write
from horizon_lint.errors import RunError

if TYPE_CHECKING:
    from horizon_lint.probe.results import Report
    from horizon_lint.probe.run import Probe

WATCH_SECONDS = 2
_CLEAR_SCREEN = "\x1b[H\x1b[2J"
_url = partial(click.option, metavar="URL", show_envvar=True)
_limit = partial(click.option, type=click.IntRange(min=0), metavar="N", show_default=True)


@click.command(short_help="Compare the source with a running Redis.")
@click.argument("paths", type=PATH, nargs=-1, metavar="[PATH]")
@_url("--url", envvar="HORIZON_LINT_REDIS_URL", help="The Redis that holds the queues: redis://, rediss:// or unix://.")
@_url("--horizon-url", envvar="HORIZON_LINT_HORIZON_URL", help="The Redis that holds Horizon's keys, if another.")
@click.option("--connection", metavar="NAME", help="The queue connection whose Redis --url is.")
@click.option("--prefix", metavar="TEXT", help="The queues' key prefix, in place of the configured one.")
@click.option("--horizon-prefix", metavar="TEXT", help="Horizon's key prefix, in place of the configured one.")
@_limit("--max-backlog", default=1000, help="The most jobs that may be ready on a queue.")
@_limit("--max-wait", default=300, help="The most seconds that a queue's oldest job may wait.")
@_limit("--max-failed", default=10, help="The most jobs that may have failed in the last hour.")
@click.option("--watch", is_flag=True, help="Probe again and again, until interrupted.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
@analysis_flags
def probe(
    paths: tuple[Path, ...],
    url: str | None,
    horizon_url: str | None,
    connection: str | None,
    prefix: str | None,
    horizon_prefix: str | None,
    max_backlog: int,
    max_wait: int,
    max_failed: int,
    watch: bool,
    form: str,
    color: str,
    **flags: Any,
) -> int:
    """Compare the routes and workers with a running Redis. It only reads."""
    # Counted here because click would quote a surplus argument, and that may be a URL with its password.
    if len(paths) > 1 or any(str(path).lower().startswith(("redis:", "rediss:", "unix:")) for path in paths):
        raise RunError("probe takes one PATH, and the address of Redis as --url")
    if not url:
        raise RunError("probe needs the address of Redis: pass --url, or set HORIZON_LINT_REDIS_URL")
    if not find_spec("redis"):
        raise RunError('probe needs the extra "probe" (redis-py): in a clone of horizon-lint, pip install ".[probe]"')

    from horizon_lint.probe import output
    from horizon_lint.probe.results import Limits
    from horizon_lint.probe.run import Choices, Probe
    from horizon_lint.probe.server import Server

    server = Server(url, "--url")
    horizon_server = Server(horizon_url, "--horizon-url") if horizon_url else server
    application, *others = applications_at(paths[0] if paths else Path(), read_options(**flags))
    if others:
        raise RunError("there are several applications here, and probe takes one: give its folder as PATH")
    choices = Choices(flags["environments"], connection, prefix, horizon_prefix)
    prober = Probe(application, server, horizon_server, choices, Limits(max_backlog, max_wait, max_failed))

    def render(report: Report) -> str:
        if form == "json":
            return output.as_json(report)
        screen = terminal(color)
        return (_CLEAR_SCREEN if watch and screen.width else "") + output.as_text(report, screen)

    if watch:
        return _watch(prober, render)
    report = prober.run()
    write(render(report))
    return 1 if report.problems else 0


def _watch(prober: Probe, render: Callable[[Report], str]) -> int:
    """Only the first probe's failure ends it, so that the view outlives a restart of Redis."""
    # The program turns collection off for the sake of short runs.
    gc.enable()
    has_worked = False
    while True:
        started = time.monotonic()
        try:
            # `write` would hide that the reader of a pipe has gone.
            click.echo(render(prober.run()).encode("utf-8", "backslashreplace"), nl=False)
            has_worked = True
        except BrokenPipeError:
            return 0
        except RunError as error:
            if not has_worked:
                raise
            tell(f"error: {error}")
        # However large the database, Redis spends at most a fifth of its time on our scans.
        time.sleep(max(WATCH_SECONDS, 4 * (time.monotonic() - started)))
