"""Flags, exit codes, colour, paths and `explain`."""

import json
import os
import subprocess
import sys

import click
import pytest

from harness import BASE, cli, commit, findings, job, on_queue, sends, write_app, write_files
from horizon_lint import __version__
from horizon_lint_rules import RULES, page

ESCAPE = "\x1b["
STRANDED = job("Mail", on_queue("lost")) | sends("Mail::dispatch();")
WARNED = job("Slow", "protected $timeout = 5;")


@pytest.fixture
def app(tmp_path):
    """It has one error, one warning and one note."""
    return write_app(tmp_path, STRANDED | WARNED)


def rules_shown(*arguments):
    return [finding["rule"] for finding in cli("check", "--format", "json", *arguments).json["findings"]]


def in_folder(prefix, files):
    return {prefix + name: text for name, text in files.items()}


@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        ("", ["unsupervised-queue", "ignored-setting"]),
        ("--min-severity error", ["unsupervised-queue"]),
        ("--min-severity note", ["unsupervised-queue", "ignored-setting", "missing-snapshot"]),
        ("--select ignored-setting", ["ignored-setting"]),
        ("--select ignored-setting,unsupervised-queue", ["unsupervised-queue", "ignored-setting"]),
        ("--select ignored-setting --select Unsupervised-Queue", ["unsupervised-queue", "ignored-setting"]),
        ("--ignore unsupervised-queue", ["ignored-setting"]),
        ("--select ignored-setting --ignore ignored-setting", []),
    ],
)
def test_choosing_what_is_shown(app, flags, rules):
    assert rules_shown(app, *flags.split()) == rules


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("", 1),
        ("--fail-on never", 0),
        ("--ignore unsupervised-queue", 0),
        ("--ignore unsupervised-queue --fail-on warning", 1),
        ("--ignore unsupervised-queue --fail-on warning --min-severity error", 1),
        ("--select missing-snapshot --fail-on warning", 0),
        ("--select missing-snapshot --fail-on note", 1),
    ],
)
def test_exit_code(app, flags, code):
    assert cli("check", app, *flags.split()).code == code


def test_the_closing_line_counts_what_is_hidden(app):
    closing = cli("check", app, "--min-severity", "error").out.splitlines()[-1]
    assert closing.startswith(
        "1 error; 1 warning hidden (--min-severity warning); 1 note hidden (--min-severity note)."
    )


def test_output_takes_the_report_and_no_colour(app, monkeypatch):
    printed = cli("check", app).out
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert cli("check", app, "--output", app / "report.txt") == (1, "", "")
    assert (app / "report.txt").read_text("utf-8") == printed


@pytest.mark.parametrize(
    ("flags", "variables", "coloured"),
    [
        ("", {}, False),
        ("--color", {}, True),
        ("--color always", {"NO_COLOR": "1"}, True),
        ("--color never", {"FORCE_COLOR": "1"}, False),
        ("", {"FORCE_COLOR": "1", "TERM": "dumb"}, True),
        ("", {"FORCE_COLOR": ""}, False),
        ("", {"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
        ("", {"FORCE_COLOR": "1", "NO_COLOR": ""}, True),
    ],
)
@pytest.mark.parametrize("command", ["check", "routes"])
def test_colour(app, monkeypatch, command, flags, variables, coloured):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (ESCAPE in cli(command, app, *flags.split()).out) == coloured


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("check --formt json", "--format"),
        ("check --format yaml", "yaml"),
        ("check --fail-on", "--fail-on"),
        ("chek", "chek"),
        ("check nowhere", "nowhere does not exist"),
        ("routes nowhere", "nowhere does not exist"),
        (
            "check --select unsupervised",
            '--select: there is no rule "unsupervised"; did you mean "unsupervised-queue"?',
        ),
        ("check --ignore idle-queues", 'did you mean "idle-queue"?'),
        ("check --set QUEUE", "--set takes KEY=VALUE"),
        ("check --set =1", "--set takes KEY=VALUE"),
        ("check --env-file absent.env", "cannot read absent.env"),
        ("check --config absent.toml", "cannot read absent.toml"),
        ("check --config config", "cannot read config"),
        ("check --baseline absent.json", "cannot read absent.json"),
        ("check --output absent/report.txt", "cannot write absent"),
        ("check --write-baseline --fix", "cannot be combined"),
        ("check --since=", "--since needs a branch or a commit"),
        ("explain idle-queues", 'did you mean "idle-queue"?'),
    ],
)
def test_bad_usage_gets_one_line(app, monkeypatch, arguments, says):
    monkeypatch.chdir(app)
    code, out, err = cli(*arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: ")
    assert says in err


@pytest.mark.parametrize(("term", "coloured"), [("xterm", True), ("dumb", False)])
def test_a_real_terminal_gives_colour_and_width(app, term, coloured):
    termios = pytest.importorskip("termios")
    screen, device = os.openpty()
    termios.tcsetwinsize(device, (24, 50))
    variables = {name: value for name, value in os.environ.items() if name != "COLUMNS"} | {"TERM": term}
    subprocess.run([sys.executable, "-m", "horizon_lint"], cwd=app, env=variables, stdout=device)
    with open(screen, "rb") as output:
        os.close(device)
        shown = output.readline().decode()
    assert (ESCAPE in shown) == coloured
    assert click.unstyle(shown).rstrip() == "error[unsupervised-queue]: nothing reads the queue"


def test_a_folder_without_an_application_is_not_a_clean_pass(tmp_path):
    code, out, err = cli("check", write_files(tmp_path, {"index.php": "<?php"}))
    assert (code, out) == (2, "")
    assert "no Laravel application" in err


def test_a_bare_command_checks_the_current_folder(app, monkeypatch):
    monkeypatch.chdir(app)
    assert cli() == cli("check", ".")
    assert cli("--format", "concise") == cli("check", "--format", "concise")


def test_version():
    assert cli("--version") == (0, f"horizon-lint {__version__}\n", "")


@pytest.mark.parametrize("inside", ["app/Jobs", "config/queue.php"])
def test_a_path_inside_an_application_checks_all_of_it(app, inside):
    assert findings(app / inside) == findings(app)


def test_values_for_env_in_order_of_precedence(tmp_path):
    files = {
        "config/shop.php": "<?php return ['queue' => env('SHOP_QUEUE', 'from-code')];",
        "first.env": "SHOP_QUEUE=from-first",
        "second.env": "SHOP_QUEUE=from-second",
        ".env": "SHOP_QUEUE=never-read",
    }
    write_app(tmp_path, files | job("Mail") | sends("Mail::dispatch()->onQueue(config('shop.queue'));"))
    env_files = ["--env-file", tmp_path / "first.env", "--env-file", tmp_path / "second.env"]

    def queue(*flags):
        return findings(tmp_path, *flags)[0]["queue"]

    assert queue() == "from-code"
    write_files(tmp_path, {"horizon-lint.toml": "[env]\nSHOP_QUEUE = 'from-settings'"})
    assert queue() == "from-settings"
    assert queue(*env_files) == "from-second"
    assert queue("--set", "SHOP_QUEUE=a=b", *env_files) == "a=b"


def test_the_real_program_writes_utf8_in_any_locale(tmp_path, monkeypatch):
    write_app(tmp_path, job("Mail", on_queue("reçus")) | sends("Mail::dispatch();"))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = subprocess.run([sys.executable, "-m", "horizon_lint", "--format", "json"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"")
    assert json.loads(done.stdout)["findings"][0]["subject"]["queue"] == "reçus"


class TestSeveralApplications:
    @pytest.fixture
    def repository(self, tmp_path):
        commit(write_files(tmp_path, in_folder("admin/", BASE | STRANDED) | in_folder("apps/web/", BASE | STRANDED)))
        return tmp_path

    def test_each_has_its_own_findings(self, repository):
        admin, web = findings(repository)
        assert (admin["path"], web["path"]) == ("admin/app/Jobs/Mail.php", "apps/web/app/Jobs/Mail.php")
        assert admin["fingerprint"] != web["fingerprint"]
        assert "2 routes and 2 workers in production, across 2 applications" in cli("check", repository).out

    def test_naming_one_changes_neither_its_paths_nor_its_fingerprints(self, repository):
        assert findings(repository / "apps/web") == findings(repository)[1:]

    def test_one_named_twice_is_checked_once(self, repository):
        assert len(rules_shown(repository, repository / "admin")) == 2

    def test_settings_beside_an_application_replace_those_at_the_root(self, repository):
        off = "[rules]\nunsupervised-queue = 'off'"
        write_files(repository, {"horizon-lint.toml": off, "admin/horizon-lint.toml": ""})
        assert [finding["application"] for finding in findings(repository)] == ["admin"]

    def test_routes_keeps_them_apart(self, repository):
        text, chart = (cli("routes", repository, "--format", form).out for form in ("text", "mermaid"))
        assert {"redis:lost (admin)", "redis:lost (apps/web)"} <= set(text.splitlines())
        assert chart.count('[["main"]]') == 2


def test_explain_lists_every_rule_with_its_summary():
    lines = cli("explain").out.splitlines()
    assert [line.split()[0] for line in lines] == list(RULES)
    assert lines[0].endswith("  Work is sent to a queue that no worker reads.")


def test_explain_prints_the_page():
    assert cli("explain", "Idle-Queue") == (0, page("idle-queue"), "")


def test_a_path_without_a_command_is_checked(tmp_path):
    write_app(tmp_path, job("Lost", on_queue("lost")))
    assert cli(tmp_path) == cli("check", tmp_path)
    assert "No such command" in cli("chek").err
