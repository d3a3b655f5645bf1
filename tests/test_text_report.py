"""What people read: the text of `check`, `routes` and `explain`, and the Mermaid chart."""

import re

import click
import pytest

from harness import BASE, cli, job, on_queue, routes, sends, write_app
from horizon_lint.cli import check, explain
from horizon_lint.cli import routes as routes_command
from horizon_lint.report.terminal import Terminal

MAP = {
    **job("Mail", on_queue("lost")),
    **job("Export", "public $timeout = 30;"),
    **job("Unsent"),
    **sends("Mail::dispatch();", "Export::dispatch();", "Export::dispatch();"),
    "routes/api.php": "<?php\nApp\\Jobs\\Mail::dispatch()->onQueue(request('queue'));",
    "config/horizon.php": BASE["config/horizon.php"].replace("['default']", "['default', 'spare']"),
}


@pytest.fixture
def app(tmp_path):
    return write_app(tmp_path, MAP)


@pytest.fixture
def crowd(tmp_path):
    """Forty jobs on one dead queue."""
    names = [f"Job{number:02}" for number in range(40)]
    files = {path: code for name in names for path, code in job(name, on_queue("lost")).items()}
    return write_app(tmp_path, files | sends(*(f"{name}::dispatch();" for name in names)))


@pytest.fixture
def narrow(monkeypatch):
    for command in (check, explain, routes_command):
        monkeypatch.setattr(command, "terminal", lambda *_, **__: Terminal(width=50))


def test_findings_with_one_cause_fold_into_one_block(crowd):
    out = cli("check", crowd).out
    assert out.count("error[") == 1
    assert "= and 39 more with the same cause:\n     Job01  app/Jobs/Job01.php:12\n" in out
    assert "and 32 that --format concise lists" in out
    assert cli("check", crowd, "--format", "concise").out.count("error[") == 40


def test_the_underline_allows_for_tabs_and_wide_characters(tmp_path):
    write_app(tmp_path, job("Mail") | sends("\t/* 注文 */ Mail::dispatch()->onQueue('注文');"))
    assert cli("check", tmp_path).out.splitlines()[3:5] == [
        "5  |     /* 注文 */ Mail::dispatch()->onQueue('注文');",
        "   |                                          ^^^^^^ sent to redis:注文",
    ]


def test_a_long_line_is_cut_around_the_fault(tmp_path):
    padding = "$a = 1; " * 1000
    write_app(tmp_path, job("Mail") | sends(f"{padding}Mail::dispatch()->onQueue('lost');{padding}"))
    code, underline = cli("check", tmp_path).out.splitlines()[3:5]
    assert len(code) <= 140
    assert code.index("'lost'") == underline.index("^^^^^^ ")


def test_unknowns_and_assumptions_are_stated(tmp_path):
    out = cli("check", write_app(tmp_path, MAP | {".env.example": "QUEUE_CONNECTION=sync"})).out
    assert out.count('assumed: QUEUE_CONNECTION is taken to be "redis"') == 1
    assert re.search(r"^not checked: the queue of Mail: .* \(routes/api.php:2\)$", out, re.MULTILINE)
    assert out.endswith("; 1 thing could not be checked.\n")


@pytest.mark.parametrize("command", ["check", "routes", "routes --class Mail"])
def test_colour_adds_only_colour(app, command):
    assert click.unstyle(cli(*command.split(), app, "--color", "always").out) == cli(*command.split(), app).out


@pytest.mark.usefixtures("narrow")
@pytest.mark.parametrize(
    "command", ["check", "routes", "routes --class Export", "explain", "explain missing-environment"]
)
def test_a_narrow_terminal(app, monkeypatch, command):
    monkeypatch.chdir(app)
    lines = cli(*command.split()).out.splitlines()
    assert len(lines) > 10
    # A page's examples are code, which is not wrapped.
    prose = [line for line in lines if not (command.startswith("explain ") and line.startswith("    "))]
    assert [line for line in prose if len(line) > 50] == []


def test_routes_shows_each_queue_with_its_workers_and_its_work(app):
    *known, unknown, total = cli("routes", app).out.split("\n\n")
    assert "\n".join(known).splitlines() == [
        "redis:lost",
        "  NOTHING READS THIS in production",
        "    Mail (job)  routes/web.php:5",
        "redis:default",
        '  read by "main" (horizon): timeout 60s, retry_after 90s, in production',
        "    Export (job, timeout 30s)    routes/web.php:6 and 1 more",
        "    Unsent (job, not seen sent)  app/Jobs/Unsent.php:8",
        "redis:spare",
        '  read by "main" (horizon): timeout 60s, retry_after 90s, in production',
        "    nothing is seen to be sent here",
    ]
    assert re.fullmatch(r"redis:\?\n.* not known\n  unknown: .+\n    Mail \(job\)  routes/api.php:2", unknown)
    assert total == "5 routes and 4 queues; 1 queue unread; 1 route unresolved.\n"


@pytest.mark.parametrize("name", ["Export", "export", "App\\Jobs\\Export", "\\App\\Jobs\\Export", "Jobs/Export", "Ex*"])
def test_spellings_of_a_class(app, name):
    assert {route["class"] for route in routes(app, "--class", name)["routes"]} == {"App\\Jobs\\Export"}


def test_class_gives_the_line_that_decides(app):
    out = cli("routes", app, "--class", "Mail").out
    assert f"      queue is lost\n        app/Jobs/Mail.php:12: {on_queue('lost')}\n" in out
    assert "connection is redis: QUEUE_CONNECTION from .env.example" in out
    assert "QUEUE_CONNECTION=" not in out


@pytest.mark.parametrize("form", ["text", "mermaid"])
@pytest.mark.parametrize(
    ("flags", "queues"),
    [("--class Export", {"default"}), ("--queue lost", {"lost"}), ("--queue spare", {"spare"})],
)
def test_filters_leave_other_queues_out(app, form, flags, queues):
    assert set(re.findall(r"redis:(\w+)", cli("routes", app, "--format", form, *flags.split()).out)) == queues


def test_a_filter_that_matches_nothing_says_so(app):
    assert cli("routes", app, "--class", "Absent") == (0, "No queued work matches.\n", "")


def test_mermaid_links_work_to_queues_and_queues_to_workers(app):
    assert cli("routes", app, "--format", "mermaid").out.split("\n    ")[:-2] == [
        "flowchart LR",
        'q0(["redis:lost<br/>unread in production"]):::unread',
        'j0["Mail"] --> q0',
        'q1(["redis:default"])',
        'j1["Export<br/>Unsent"] --> q1',
        "q1 --> w0",
        'q2(["redis:spare"]):::idle',
        "q2 --> w0",
        'q3(["redis:?"])',
        'j3["Mail"] --> q3',
        'w0[["main"]]',
    ]


def test_mermaid_shortens_a_crowd(crowd):
    assert '<br/>Job06<br/>and 33 more"] --> q0' in cli("routes", crowd, "--format", "mermaid").out


def test_mermaid_escapes_names(tmp_path):
    chart = cli("routes", write_app(tmp_path, job("Mail", on_queue('a<b>&"`#'))), "--format", "mermaid").out
    assert '"redis:a#60;b#62;#38;#34;#96;#35;<br/>' in chart
