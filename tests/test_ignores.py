"""`// horizon-lint: ignore[rule] a reason`"""

import pytest

from harness import BASE, findings, job, sends, write_app

IGNORE = "horizon-lint: ignore[unsupervised-queue] read by another service"
CHOICE = "$this->onQueue('lost');"


def mail(constructor, site="Mail::dispatch();"):
    return job("Mail", f"public function __construct() {{\n{constructor}\n}}") | sends(site)


def rules(folder, files, *flags):
    return [finding["rule"] for finding in findings(write_app(folder, files), *flags)]


@pytest.mark.parametrize(
    "constructor",
    [
        f"{CHOICE} // {IGNORE}",
        f"// {IGNORE}\n{CHOICE}",
        f"# {IGNORE}\n{CHOICE}",
        f"/* {IGNORE} */\n{CHOICE}",
        f"/**\n * {IGNORE}\n */\n{CHOICE}",
        f"// {IGNORE}\r\n// and a second line of reasons\r\n{CHOICE}",
    ],
)
def test_on_or_above_the_line(tmp_path, constructor):
    assert rules(tmp_path, mail(constructor)) == []


def test_above_the_class_and_its_attributes(tmp_path):
    files = mail(CHOICE)
    files["app/Jobs/Mail.php"] = files["app/Jobs/Mail.php"].replace("class Mail", f"// {IGNORE}\n#[Old]\nclass Mail")
    assert rules(tmp_path, files) == []


def test_at_the_dispatch_site(tmp_path):
    assert rules(tmp_path, mail(CHOICE, f"Mail::dispatch(); // {IGNORE}")) == []


def test_one_site_does_not_silence_another(tmp_path):
    sites = f"Mail::dispatch()->onQueue('a'); // {IGNORE}\nMail::dispatch()->onQueue('b');"
    assert [finding["queue"] for finding in findings(write_app(tmp_path, mail("", sites)))] == ["b"]


@pytest.mark.parametrize(
    "constructor",
    [f"// {IGNORE}\n\n{CHOICE}", f"$a = 1; // {IGNORE}\n{CHOICE}", f"{CHOICE}\n// {IGNORE}"],
)
def test_elsewhere_it_is_unused(tmp_path, constructor):
    assert rules(tmp_path, mail(constructor)) == ["unsupervised-queue", "unused-ignore"]


def test_a_string_is_no_comment(tmp_path):
    assert rules(tmp_path, mail(f"{CHOICE} $a = '// {IGNORE}';")) == ["unsupervised-queue"]


def test_each_rule_of_a_list_counts_by_itself(tmp_path):
    write_app(tmp_path, mail(f"{CHOICE} // horizon-lint: ignore[unsupervised-queue, idle-queue]"))
    assert [finding["message"] for finding in findings(tmp_path)] == ["this ignore silences no idle-queue finding"]


@pytest.mark.parametrize(
    ("written", "says"),
    [("ignore[unsupervised-queues]", 'did you mean "unsupervised-queue"?'), ("ignore", "names no rule")],
)
def test_it_must_name_a_rule(tmp_path, written, says):
    stranded, unused = findings(write_app(tmp_path, mail(f"{CHOICE} // horizon-lint: {written}")))
    assert (stranded["rule"], unused["rule"]) == ("unsupervised-queue", "unused-ignore")
    assert says in unused["message"] + unused["help"]


def test_unused_ignores_in_one_file_have_their_own_fingerprints(tmp_path):
    first, second = findings(write_app(tmp_path, mail(f"// {IGNORE}\n\n// {IGNORE}")))
    assert first["fingerprint"] != second["fingerprint"]


def test_in_a_process_file(tmp_path):
    worker = "worker: php artisan queue:work redis --timeout=600\n"
    assert rules(tmp_path, {"Procfile": worker}) == ["timeout-exceeds-retry-after"]
    assert rules(tmp_path, {"Procfile": "# horizon-lint: ignore[timeout-exceeds-retry-after]\n" + worker}) == []


def test_a_rule_that_did_not_run_leaves_its_ignores_alone(tmp_path):
    assert rules(tmp_path, mail(f"{CHOICE} // {IGNORE}"), "--ignore", "unsupervised-queue") == []


def test_an_environment_that_was_not_judged_leaves_its_ignores_alone(tmp_path):
    staging = (
        "'environments' => [\n// horizon-lint: ignore[timeout-exceeds-retry-after]\n"
        "'staging' => ['main' => ['timeout' => 600]],"
    )
    files = {"config/horizon.php": BASE["config/horizon.php"].replace("'environments' => [", staging)}
    assert rules(tmp_path, files) == []
    assert rules(tmp_path, files, "--env", "production") == []
