"""Accepting today's findings, and hearing of every new one."""

import json
import os

import pytest

from harness import BASE, cli, commit, findings, job, on_queue, sends, write_app, write_files

NAME = "horizon-lint-baseline.json"
STRANDED = job("Mail", on_queue("lost")) | sends("Mail::dispatch();")


def horizon(**queues):
    blocks = "".join(f"'{name}' => ['main' => ['queue' => '{listed}']],\n" for name, listed in queues.items())
    defaults = "'defaults' => ['main' => ['connection' => 'redis']]"
    return {"config/horizon.php": f"<?php return [{defaults}, 'environments' => [\n{blocks}]];"}


def accept(folder, *flags):
    code, out, err = cli("check", folder, "--write-baseline", *flags)
    assert (code, out) == (0, ""), err
    return folder


def entries(folder, rule="unsupervised-queue"):
    return [entry for entry in json.loads((folder / NAME).read_bytes())["findings"] if entry["rule"] == rule]


@pytest.fixture
def app(tmp_path):
    return accept(write_app(tmp_path, STRANDED))


def test_accepted_findings_are_counted_and_fail_nothing(app):
    code, out, _ = cli("check", app, "--fail-on", "note")
    assert code == 0
    assert out.startswith("No new findings; 2 already known.")


def test_an_entry_has_no_line_and_no_wording_and_its_fingerprint_never_changes(app):
    assert json.loads((app / NAME).read_bytes())["version"] == 1
    assert entries(app) == [
        {
            "application": ".",
            "rule": "unsupervised-queue",
            "subject": {"class": "App\\Jobs\\Mail", "connection": "redis", "queue": "lost"},
            "severity": "error",
            "environments": ["production"],
            "fingerprint": "3aeb29ed61ecaf4127128c8b25464f49",
        }
    ]


def test_entries_are_sorted_wherever_their_lines_are(tmp_path):
    sites = [f"Mail::dispatch()->onQueue('{queue}');" for queue in "cab"]
    accept(write_app(tmp_path, job("Mail") | sends(*sites)))
    before = (tmp_path / NAME).read_bytes()
    assert [entry["subject"]["queue"] for entry in entries(tmp_path)] == ["a", "b", "c"]
    write_files(tmp_path, sends("", "", *reversed(sites)))
    assert findings(tmp_path) == []
    assert (accept(tmp_path) / NAME).read_bytes() == before


def test_other_numbers_are_the_same_finding(tmp_path):
    accept(write_app(tmp_path, job("Slow", "public $timeout = 100;")))
    assert findings(write_files(tmp_path, job("Slow", "public $timeout = 200;"))) == []


def test_a_new_class_on_a_dead_queue_is_new(app):
    write_files(app, job("Other", on_queue("lost")) | sends("Mail::dispatch();", "Other::dispatch();"))
    assert [finding["class"] for finding in findings(app)] == ["App\\Jobs\\Other"]


def test_a_risen_severity_is_new(tmp_path):
    accept(write_app(tmp_path, job("Mail", on_queue("lost"))))
    assert [finding["severity"] for finding in findings(write_files(tmp_path, STRANDED))] == ["error"]


@pytest.mark.parametrize("first", ["local", "staging"])
def test_spreading_to_production_is_new(tmp_path, first):
    accept(write_app(tmp_path, STRANDED | horizon(production="default,lost", **{first: "default"})))
    write_files(tmp_path, horizon(production="default", **{first: "default"}))
    assert cli("check", tmp_path).code == 1


def test_spreading_to_development_is_not(app):
    assert findings(write_files(app, horizon(production="default", local="default"))) == []


def test_an_entry_whose_finding_is_gone_is_reported_until_it_is_dropped(app):
    [entry] = entries(app)
    [stale] = findings(write_files(app, job("Mail")))
    assert (stale["rule"], stale["path"]) == ("unused-ignore", NAME)
    assert entry["fingerprint"] in (app / NAME).read_text().splitlines()[stale["line"] - 1]
    assert findings(accept(app)) == []
    assert entries(app) == []


def test_rules_that_did_not_run_keep_their_entries(app):
    before = (app / NAME).read_bytes()
    assert findings(app, "--ignore", "unsupervised-queue") == []
    assert (accept(app, "--select", "idle-queue") / NAME).read_bytes() == before


@pytest.mark.parametrize("production", ["default", "default,lost"])
@pytest.mark.parametrize("other", ["staging", "local"])
def test_environments_that_were_not_judged_keep_their_entries(tmp_path, production, other):
    accept(write_app(tmp_path, STRANDED | horizon(production=production, **{other: "default"})))
    before = entries(tmp_path)
    assert findings(tmp_path, "--env", "production") == []
    assert entries(accept(tmp_path, "--env", "production")) == before


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "is damaged"),
        (b'<<<<<<< HEAD\n{"version": 1, "findings": []}', "is damaged"),
        (b"\xff\xfe\xfd", "is damaged"),
        (b"[]", "must be of type object"),
        (b'{"version": 0, "findings": []}', "version must be 1"),
        (b'{"version": 1, "findings": [{}]}', "findings[0] needs the key"),
        (b'{"version": 2, "entries": {}}', "from a newer horizon-lint"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--write-baseline"]])
def test_a_damaged_or_newer_file_is_refused_and_left_alone(tmp_path, content, says, flags):
    code, out, err = cli("check", write_app(tmp_path, {NAME: content}), *flags)
    assert (code, out) == (2, "")
    assert NAME in err
    assert says in err
    assert (tmp_path / NAME).read_bytes() == content


def test_a_file_saved_on_windows_is_read(app):
    write_files(app, {NAME: b"\xef\xbb\xbf" + (app / NAME).read_bytes().replace(b"\n", b"\r\n")})
    assert findings(app) == []


def test_a_failed_write_leaves_the_old_file_and_nothing_else(app, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    before = (app / NAME).read_bytes(), set(app.iterdir())
    monkeypatch.setattr(os, "fsync", disk_full)
    code, _, err = cli("check", write_files(app, job("Mail")), "--write-baseline")
    assert code == 2
    assert "No space left" in err
    assert ((app / NAME).read_bytes(), set(app.iterdir())) == before


def test_a_named_file(tmp_path):
    named = tmp_path / "config/accepted.json"
    accept(write_app(tmp_path, STRANDED), "--baseline", named)
    assert len(findings(tmp_path)) == 1
    assert findings(tmp_path, "--baseline", named) == []
    [stale] = findings(write_files(tmp_path, job("Mail")), "--baseline", named)
    assert stale["path"] == "config/accepted.json"


def test_a_file_that_git_ignores_is_not_overwritten(app):
    commit(write_files(app, {".gitignore": NAME}))
    code, _, err = cli("check", app, "--write-baseline")
    assert code == 2
    assert "git ignores" in err


def test_applications_can_share_the_file_at_the_root(tmp_path):
    files = {f"{root}/{name}": text for root in "ab" for name, text in (BASE | STRANDED).items()}
    commit(write_files(tmp_path, files | {NAME: '{"version": 1, "findings": []}'}))
    accept(tmp_path / "a")
    assert [finding["application"] for finding in findings(tmp_path)] == ["b"]
    accept(tmp_path / "b")
    assert [entry["application"] for entry in entries(tmp_path)] == ["a", "b"]
    assert findings(tmp_path) == findings(tmp_path / "a") == []
