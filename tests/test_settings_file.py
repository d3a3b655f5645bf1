"""`horizon-lint.toml`"""

import json
from importlib.resources import files

import pytest
from jsonschema import Draft202012Validator

from harness import cli, findings, job, on_queue, sends, write_app

STRANDED = job("Mail", on_queue("tenant-7")) | sends("Mail::dispatch();")


def app_with(folder, settings):
    return write_app(folder, STRANDED | {"horizon-lint.toml": settings})


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ("enviroments = []", 'enviroments is not a known key; did you mean "environments"?'),
        ("[rule]\nidle-queue = 'off'", 'rule is not a known key; did you mean "rules"?'),
        ("[rules]\nidle_queue = 'off'", '[rules]: there is no rule "idle_queue"; did you mean "idle-queue"?'),
        ("[rules]\nidle-queue = 'warn'", 'must be one of off, note, warning, error; did you mean "warning"?'),
        ("[rules]\nidle-queue = false", "rules.idle-queue must be one of"),
        ("[[workers]]\nname = 'a'\nqueue = ['b']", 'workers[0].queue is not a known key; did you mean "queues"?'),
        ("[[workers]]\nqueues = ['b']", 'workers[0] needs the key "name"'),
        ("[[workers]]\nname = 'a'\nqueues = []", "workers[0].queues must not be empty"),
        ("[[workers]]\nname = 'a'\nqueues = ['b']\ntimeout = -1", "workers[0].timeout must be at least 0"),
        ("octane = 'yes'", "octane must be of type boolean"),
        ("exclude = 'legacy'", "exclude must be of type array"),
        ("isolate = [['A']]", "isolate[0] needs at least 2 items"),
        ("[env]\nDAY = 2020-01-01", "env.DAY must be of type string or number or boolean"),
        ("octane = ", "is not valid TOML"),
        ("octane = true".encode("utf-16"), "is not valid TOML"),
    ],
)
@pytest.mark.parametrize("command", ["check", "routes"])
def test_a_bad_setting_is_named_in_one_line(tmp_path, command, settings, says):
    code, out, err = cli(command, app_with(tmp_path, settings))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: horizon-lint.toml")
    assert says in err


@pytest.mark.parametrize("level", ["note", "warning", "error"])
def test_severity_from_a_file_saved_on_windows(tmp_path, level):
    app_with(tmp_path, f"\ufeff[rules]\r\nunsupervised-queue = '{level}'\r\n")
    assert [finding["severity"] for finding in findings(tmp_path)] == [level]
    assert cli("check", tmp_path).code == (level == "error")


def test_a_rule_that_is_off_runs_when_selected(tmp_path):
    app_with(tmp_path, "[rules]\nunsupervised-queue = 'off'")
    assert findings(tmp_path) == []
    assert len(findings(tmp_path, "--select", "unsupervised-queue")) == 1


def test_config_replaces_the_file(tmp_path):
    write_app(tmp_path, STRANDED | {"horizon-lint.toml": "broken", "ci.toml": "rules.unsupervised-queue = 'note'"})
    assert [finding["severity"] for finding in findings(tmp_path, "--config", tmp_path / "ci.toml")] == ["note"]


def test_a_declared_worker_reads_queues_and_is_judged_where_it_is_declared(tmp_path):
    settings = "# workers on Forge\n[[workers]]\nname = 'forge'\nqueues = ['tenant-*']\ntimeout = 120\n"
    write_app(tmp_path, STRANDED | {"ci/lint.toml": settings})
    [found] = findings(tmp_path, "--config", tmp_path / "ci/lint.toml")
    assert (found["rule"], found["path"], found["line"]) == ("timeout-exceeds-retry-after", "ci/lint.toml", 3)


def test_exclude(tmp_path):
    assert findings(app_with(tmp_path, "exclude = ['app/Jobs/**', 'routes/']")) == []


def test_env_replaces_the_environments_of_the_file(tmp_path):
    app_with(tmp_path, "environments = ['staging']")
    assert [finding["rule"] for finding in findings(tmp_path)] == ["missing-environment"]
    assert [finding["rule"] for finding in findings(tmp_path, "--env", "production")] == ["unsupervised-queue"]


@pytest.mark.parametrize("name", ["settings", "baseline"])
def test_the_published_schemas_are_schemas(name):
    schema = json.loads((files("horizon_lint.engine") / f"{name}.schema.json").read_bytes())
    assert Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(schema)


def test_a_settings_file_that_git_ignores_is_named(tmp_path):
    write_app(tmp_path, {"horizon-lint.toml": "not TOML", ".gitignore": "*.toml"})
    result = cli("check", tmp_path)
    assert (result.code, "git ignores horizon-lint.toml" in result.err) == (0, True)


def test_setting_app_env_points_to_the_flag(tmp_path):
    assert "--env" in cli("check", write_app(tmp_path, {}), "--set", "APP_ENV=staging").err
