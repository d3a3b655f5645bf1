"""Each machine format, read as its consumer would, on names that are hard to escape."""

import re
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import jsonschema
import pytest

from harness import BASE, cli, job, on_queue, sends, write_app
from horizon_lint.cli.check import FORMATS
from horizon_lint.report import github
from horizon_lint.report.escaping import markdown
from horizon_lint_rules import RULES

QUEUE = "a<b>&%0A::{x}"
PATH = "app/Reçus, du jour/Été.php"
BEFORE = "    /* é😀 */ public function __construct() { $this->onQueue("
LINE = 12
COLUMN = len(BEFORE) + 1
LENGTH = len(QUEUE) + 2


def stranded(queue):
    code = job("Mail", "/* é😀 */ " + on_queue(queue))["app/Jobs/Mail.php"]
    return {PATH: code} | sends("Mail::dispatch();")


@pytest.fixture
def app(tmp_path):
    return write_app(tmp_path, stranded(QUEUE))


@pytest.fixture
def fixable(tmp_path):
    """The fix renames the queue to "default"."""
    return write_app(tmp_path, stranded("defualt"))


def report(folder, form, *flags):
    return cli("check", folder, "--format", form, *flags)


@pytest.mark.parametrize("form", FORMATS)
def test_the_format_changes_neither_the_exit_code_nor_stderr(app, form):
    assert report(app, form)[::2] == (1, "")
    assert report(app, form, "--ignore", "unsupervised-queue")[::2] == (0, "")


@pytest.mark.parametrize("form", [form for form in FORMATS if form not in ("text", "concise")])
def test_machine_formats_have_no_colour(app, form):
    assert report(app, form, "--color", "always") == report(app, form)


@pytest.mark.parametrize("form", FORMATS)
def test_names_cannot_command_a_terminal_or_a_ci_runner(tmp_path, form):
    queue = "x\x1b[2J\u202e\n::error::y ##[error]z"
    out = report(write_app(tmp_path, stranded(queue)), form).out
    assert not re.search("[\x1b\u202e]|##\\[|^\\s*::error::", out, re.MULTILINE)
    if form == "json":
        assert report(tmp_path, form).json["findings"][0]["subject"]["queue"] == queue
    if form == "checkstyle":
        assert len(ElementTree.fromstring(out).findall("file/error")) == 1


@pytest.mark.parametrize("form", FORMATS)
def test_bytes_that_are_not_utf8_give_a_report_that_is(tmp_path, form):
    files = stranded("caf?")
    out = report(write_app(tmp_path, files | {PATH: files[PATH].encode().replace(b"caf?", b"caf\xe9")}), form).out
    assert b"caf" in out.encode("utf-8")


def test_json(app):
    document = report(app, "json").json
    [finding] = document["findings"]
    assert (document["assumptions"], document["unresolved"]) == ([], [])
    place = [finding[key] for key in ("path", "line", "column", "end_line", "end_column")]
    assert place == [PATH, LINE, COLUMN, LINE, COLUMN + LENGTH]
    assert finding["subject"] == {
        "class": "App\\Jobs\\Mail",
        "connection": "redis",
        "queue": QUEUE,
        "environments": ["production"],
    }
    assert [related["path"] for related in finding["related"]] == ["routes/web.php", "config/horizon.php"]
    assert all(related["label"] for related in finding["related"])


def test_concise(app):
    finding, closing = report(app, "concise").out.splitlines()
    assert finding.startswith(f'{PATH}:{LINE}:{COLUMN}: error[unsupervised-queue]: nothing reads the queue "{QUEUE}"')
    assert closing.startswith("1 error")


def test_checkstyle(app):
    [file] = ElementTree.fromstring(report(app, "checkstyle").out)
    [error] = file
    assert (file.tag, file.attrib) == ("file", {"name": PATH})
    assert QUEUE in error.attrib.pop("message")
    assert error.attrib == {
        "line": str(LINE),
        "column": str(COLUMN),
        "severity": "error",
        "source": "horizon-lint.unsupervised-queue",
    }
    every = ElementTree.fromstring(report(app, "checkstyle", "--min-severity", "note").out).iter("error")
    assert [error.get("severity") for error in every] == ["error", "info"]


def test_gitlab(app):
    error, note = report(app, "gitlab", "--min-severity", "note").json
    assert error.pop("description").startswith(f'unsupervised-queue: nothing reads the queue "{QUEUE}"')
    assert error == {
        "check_name": "unsupervised-queue",
        "fingerprint": report(app, "json").json["findings"][0]["fingerprint"],
        "severity": "critical",
        "location": {"path": PATH, "lines": {"begin": LINE}},
    }
    assert note["severity"] == "info"
    assert note["fingerprint"] != error["fingerprint"]


def test_rdjson(app, schema):
    document = report(app, "rdjson").json
    jsonschema.validate(document, schema("rdjson-DiagnosticResult.json"))
    [diagnostic] = document["diagnostics"]
    # The schema accepts a misspelt key, and reviewdog drops it.
    assert set(diagnostic) == {"message", "location", "severity", "code", "related_locations", "suggestions"}
    assert (document["source"], diagnostic["severity"]) == ({"name": "horizon-lint"}, "ERROR")
    assert diagnostic["code"] == {"value": "unsupervised-queue"}
    assert f'`"{QUEUE}"`' in diagnostic["message"]
    start = len(BEFORE.encode()) + 1
    assert diagnostic["location"] == {
        "path": PATH,
        "range": {"start": {"line": LINE, "column": start}, "end": {"line": LINE, "column": start + LENGTH}},
    }


def test_an_rdjson_suggestion_counts_bytes(fixable, schema):
    document = report(fixable, "rdjson").json
    jsonschema.validate(document, schema("rdjson-DiagnosticResult.json"))
    [suggestion] = document["diagnostics"][0]["suggestions"]
    start, end = (suggestion["range"][side]["column"] - 1 for side in ("start", "end"))
    line = (fixable / PATH).read_bytes().splitlines()[LINE - 1]
    assert (line[start:end], suggestion["text"]) == (b"'defualt'", "'default'")


def test_an_rdjson_diagnostic_stands_in_the_file_that_its_suggestion_edits(tmp_path):
    [diagnostic] = report(write_app(tmp_path, stranded("reports")), "rdjson").json["diagnostics"]
    assert diagnostic["location"]["path"] == "config/horizon.php"
    assert diagnostic["related_locations"][0]["location"]["path"] == PATH


class TestSarif:
    @pytest.fixture
    def run_of(self, schema):
        def read(folder, *flags):
            document = report(folder, "sarif", *flags).json
            jsonschema.validate(document, schema("sarif-schema-2.1.0.json"))
            assert (document["version"], bool(document["$schema"])) == ("2.1.0", True)
            [run] = document["runs"]
            return run

        return read

    def test_location(self, app, run_of):
        run = run_of(app)
        [location] = run["results"][0]["locations"]
        start = COLUMN + 1  # the emoji is two units
        assert run["columnKind"] == "utf16CodeUnits"
        assert location["physicalLocation"] == {
            "artifactLocation": {"uri": quote(PATH)},
            "region": {"startLine": LINE, "startColumn": start, "endLine": LINE, "endColumn": start + LENGTH},
        }

    def test_the_message_doubles_braces_and_links_each_related_location(self, app, run_of):
        [result] = run_of(app)["results"]
        text = result["message"]["text"]
        assert text.startswith('nothing reads the queue "a<b>&%0A::{{x}}" in production, so Mail waits for ever. ')
        assert re.findall(r"\]\((\d+)\)", text) == [str(place["id"]) for place in result["relatedLocations"]]

    def test_what_github_would_override_or_misread_is_left_out(self, app, run_of):
        run = run_of(app)
        assert "automationDetails" not in run
        assert list(run["results"][0]["partialFingerprints"]) == ["horizonLint/v1"]
        assert not any("security-severity" in rule["properties"] for rule in run["tool"]["driver"]["rules"])

    def test_every_rule_has_the_texts_that_github_requires(self, app, run_of):
        driver = run_of(app)["tool"]["driver"]
        assert driver["name"] == "horizon-lint"
        assert [rule["id"] for rule in driver["rules"]] == list(RULES)
        for rule in driver["rules"]:
            assert 0 < len(rule["shortDescription"]["text"]) <= 1024
            assert 0 < len(rule["fullDescription"]["text"]) <= 1024
            assert rule["help"]["text"]
            assert rule["help"]["markdown"].startswith(f"# {rule['id']}")
            assert rule["properties"]["problem.severity"] in ("error", "warning", "recommendation")

    def test_a_warning_of_a_rule_whose_default_is_error_keeps_its_level(self, tmp_path, run_of):
        run = run_of(write_app(tmp_path, job("Mail", on_queue("lost"))), "--min-severity", "note")
        assert [result["level"] for result in run["results"]] == ["warning", "note"]
        for result in run["results"]:
            assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]

    def test_accepted_findings_are_left_out_and_the_empty_list_stays(self, app, run_of):
        cli("check", app, "--write-baseline")
        assert run_of(app)["results"] == []

    def test_a_fix_counts_utf16_units(self, fixable, run_of):
        [change] = run_of(fixable)["results"][0]["fixes"][0]["artifactChanges"]
        [replacement] = change["replacements"]
        start, end = (2 * (replacement["deletedRegion"][key] - 1) for key in ("startColumn", "endColumn"))
        line = (fixable / unquote(change["artifactLocation"]["uri"])).read_text("utf-8").splitlines()[LINE - 1]
        assert line.encode("utf-16-le")[start:end].decode("utf-16-le") == "'defualt'"
        assert replacement["insertedContent"] == {"text": "'default'"}

    def test_a_fix_that_does_not_hold_is_not_offered(self, tmp_path, run_of):
        files = job("Mail", "public $timeout = 600; " + on_queue("defualt")) | sends("Mail::dispatch();")
        assert "fixes" not in run_of(write_app(tmp_path, files))["results"][0]


def annotations(out):
    """The level, properties and message of each workflow command."""
    commands = re.findall(r"^::(\w+) (.*?)::(.*)", out, re.MULTILINE)
    return [
        (level, {key: unquote(value) for key, value in re.findall("([^,=]+)=([^,]*)", place)}, unquote(message))
        for level, place, message in commands
    ]


def test_github_annotation(app):
    [(level, properties, message)] = annotations(report(app, "github").out)
    assert level == "error"
    assert properties == {
        "file": PATH,
        "line": str(LINE),
        "endLine": str(LINE),
        "col": str(COLUMN),
        "endColumn": str(COLUMN + LENGTH),
        "title": "unsupervised-queue",
    }
    assert QUEUE in message.splitlines()[0]
    assert message.splitlines()[-1].startswith("help: ")


def test_github_annotations_put_errors_first_and_fold_one_cause(tmp_path):
    files = job("A", "protected $timeout = 5;") | job("B", on_queue("lost")) | job("C", on_queue("lost"))
    write_app(tmp_path, files | sends("B::dispatch();", "C::dispatch();"))
    found = annotations(report(tmp_path, "github", "--min-severity", "note").out)
    assert [level for level, _, _ in found] == ["error", "warning", "notice"]
    assert "\nalso: C\n" in found[0][2]


def test_a_github_message_fits_the_limit(tmp_path):
    [(_, _, message)] = annotations(report(write_app(tmp_path, stranded("q" * 5000)), "github").out)
    assert len(message) <= 4096
    assert "\nhelp: " in message


def test_the_step_summary_is_added_to_and_stays_within_its_limit(app, monkeypatch):
    summary = app / "summary.md"
    summary.write_text("An earlier step\n")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    report(app, "github")
    text = summary.read_text("utf-8")
    assert text.startswith("An earlier step\n## horizon-lint\n")
    assert f'at `{PATH}:{LINE}`: nothing reads the queue `"{QUEUE}"` in production' in text
    monkeypatch.setattr(github, "MAX_SUMMARY_BYTES", 250)
    report(app, "github")
    assert summary.read_text("utf-8").endswith("\n\n- The rest do not fit here.\n")


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("it's well-known (for 60s), so: why?", "it's well-known (for 60s), so: why?"),
        ('the queue "a b", or "c".', 'the queue `"a b"`, or `"c"`.'),
        ("@team #1 retry_after App\\Mail <b> www.a.test", "`@team` `#1` `retry_after` `App\\Mail` `<b>` `www.a.test`"),
        ('"a"@b"c"', '`"a"@b"c"`'),
        ('"`x``" and ` too', '``` "`x``" ``` and `` ` `` too'),
        ("add ->afterCommit(), or", "add `->afterCommit()`, or"),
        ("one\n# two", "`one\\x0a#` two"),
    ],
)
def test_markdown_shows_words_as_they_are(sentence, expected):
    assert markdown(sentence) == expected


@pytest.mark.parametrize("form", FORMATS)
def test_no_format_quotes_an_env_file(tmp_path, form):
    queue = BASE["config/queue.php"].replace("90", "(int) env('RETRY_AFTER', 90)")
    write_app(tmp_path, {"config/queue.php": queue, ".env.production": "RETRY_AFTER=30 # hunter2\nKEY=hunter2"})
    code, out, _ = report(tmp_path, form)
    assert code == 1
    assert "hunter2" not in out
