"""`--fix` and `--diff`"""

import shutil
import stat

import pytest

from harness import BASE, cli, commit, findings, git, job, on_queue, sends, write_app, write_files

HORIZON, QUEUE, MAIL = "config/horizon.php", "config/queue.php", "app/Jobs/Mail.php"


def changed(name, old, new):
    assert old in BASE[name]
    return {name: BASE[name].replace(old, new)}


def mail(queue, more=""):
    return job("Mail", more + on_queue(queue)) | sends("Mail::dispatch();")


def timeout(seconds):
    return changed(HORIZON, "'timeout' => 60", f"'timeout' => {seconds}")


def reverb(origins):
    config = f"<?php return ['apps' => ['provider' => 'config', 'apps' => [['allowed_origins' => {origins}]]]];"
    return changed("composer.json", '"php"', '"laravel/reverb": "^1.0", "php"') | {"config/reverb.php": config}


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


SLIP = mail("email") | changed(HORIZON, "['default']", "['default', 'emails']")
FALLBACK = changed(QUEUE, "90", "(int) env('RETRY_AFTER', 90)")
TWO_SUPERVISORS = changed(HORIZON, "'defaults' => [", "'defaults' => ['other' => ['connection' => 'redis'],")
FIXABLE = {
    "slip": (SLIP, MAIL, "'email'", "'emails'"),
    "queue added to a list": (mail("reports"), HORIZON, "['default']", "['default', 'reports']"),
    "queue added to a string": (
        mail("reports") | changed(HORIZON, "['default']", '"default"'),
        HORIZON,
        '"default"',
        '"default,reports"',
    ),
    "two queues added": (
        job("Mail") | sends("Mail::dispatch()->onQueue('a');", "Mail::dispatch()->onQueue('b');"),
        HORIZON,
        "['default']",
        "['default', 'a', 'b']",
    ),
    "retry_after": (timeout(300), QUEUE, "90", "330"),
    "retry_after at its limit": (timeout(3590), QUEUE, "90", "3600"),
    "retry_after's fallback": (timeout(300) | FALLBACK, QUEUE, "90", "330"),
    "origin": (reverb("['https://a.test:8443', 'b.test']"), "config/reverb.php", "https://a.test:8443", "a.test"),
}
UNFIXABLE = {
    "two supervisors could take it": mail("reports") | TWO_SUPERVISORS,
    "nothing sends it": job("Mail", on_queue("reports")),
    "retry_after would pass an hour": timeout(3600),
    "the timeout is unlimited": timeout(0),
    "retry_after is computed": timeout(300) | changed(QUEUE, "90", "3 * 30"),
    "an env file decides retry_after": timeout(300) | FALLBACK | {".env.example": "RETRY_AFTER=90\nKEY=hunter2"},
    "an env file names the queue": SLIP
    | job("Mail", "public function __construct() { $this->onQueue(config('shop.queue')); }")
    | {"config/shop.php": "<?php return ['queue' => env('Q')];", ".env.production": "Q=email\nKEY=hunter2"},
    "an env file gives the origin": reverb("[env('URL')]") | {".env.production": "URL=https://hunter2.test"},
}
WOULD_TIME_OUT = mail("reports", "public $timeout = 600; ")
every_fix = pytest.mark.parametrize(("files", "name", "old", "new"), FIXABLE.values(), ids=FIXABLE)


@every_fix
def test_fix_makes_one_edit_once(tmp_path, files, name, old, new):
    before = contents(write_app(tmp_path, files))
    code, out, err = cli("check", tmp_path, "--fix")
    assert code == 0
    assert out.startswith("No findings")
    assert err.startswith(f"Fixed {name}:")
    after = before | {name: before[name].replace(old.encode(), new.encode())}
    assert contents(tmp_path) == after
    assert cli("check", tmp_path, "--fix") == (0, out, "")
    assert contents(tmp_path) == after


@every_fix
def test_diff_changes_nothing_and_git_applies_it(tmp_path, files, name, old, new):
    folder = write_app(tmp_path / "app", files)
    before = contents(folder)
    assert cli("check", folder, "--diff", "--fail-on", "warning", "--output", tmp_path / "patch").code == 1
    assert contents(folder) == before
    commit(folder)
    git(folder, "apply", tmp_path / "patch")
    assert contents(folder) == before | {name: before[name].replace(old.encode(), new.encode())}


@pytest.mark.parametrize("files", UNFIXABLE.values(), ids=UNFIXABLE)
def test_what_needs_a_person_is_left(tmp_path, files):
    before = contents(write_app(tmp_path, files))
    assert cli("check", tmp_path, "--diff").out == ""
    code, out, err = cli("check", tmp_path, "--fix", "--fail-on", "warning")
    assert code == 1
    assert contents(tmp_path) == before
    assert "hunter2" not in out + err


def test_a_fallback_comes_with_a_caveat(tmp_path):
    err = cli("check", write_app(tmp_path, timeout(300) | FALLBACK), "--fix").err
    assert "a deployed RETRY_AFTER would override it" in err


@pytest.mark.parametrize("flags", [[], ["--select", "unsupervised-queue"]])
def test_a_fix_that_causes_another_finding_is_rejected(tmp_path, flags):
    before = contents(write_app(tmp_path, WOULD_TIME_OUT))
    code, _, err = cli("check", tmp_path, "--fix", *flags)
    assert code == 1
    assert err.startswith('Cannot fix config/horizon.php:5: add "reports"')
    assert err.endswith("(timeout-exceeds-retry-after would then be reported)\n")
    assert contents(tmp_path) == before


def test_a_rejected_fix_does_not_hold_back_the_others(tmp_path):
    write_app(tmp_path, WOULD_TIME_OUT | job("Sms", on_queue("sms")) | sends("Mail::dispatch();", "Sms::dispatch();"))
    cli("check", tmp_path, "--fix")
    assert [finding["queue"] for finding in findings(tmp_path)] == ["reports"]


def test_one_fix_can_make_way_for_another(tmp_path):
    write_app(tmp_path, mail("reports", "public $timeout = 100; ") | timeout(300))
    cli("check", tmp_path, "--fix")
    assert findings(tmp_path) == []


def test_findings_in_the_baseline_are_not_fixed(tmp_path):
    cli("check", write_app(tmp_path, SLIP), "--write-baseline")
    before = contents(tmp_path)
    assert cli("check", tmp_path, "--fix").code == 0
    assert contents(tmp_path) == before


def test_other_bytes_and_the_mode_are_kept_by_the_fix_and_the_patch(tmp_path):
    name = "app/Reçus du jour/Mail.php"
    odd = b"\xef\xbb\xbf" + BASE[QUEUE].replace("\n", "\r\n").encode() + b"// caf\xe9, and no line ending"
    code = SLIP[MAIL].replace("\n", "\r\n").rstrip()
    fixed = write_app(tmp_path / "fixed", SLIP | {MAIL: None, name: code, QUEUE: odd})
    write_files(fixed, {HORIZON: SLIP[HORIZON].replace("60", "300")})
    (fixed / QUEUE).chmod(0o750)
    patched = shutil.copytree(fixed, tmp_path / "patched")
    commit(patched)

    assert cli("check", fixed, "--fix").code == 0
    assert (fixed / QUEUE).read_bytes() == odd.replace(b"90", b"330")
    assert (fixed / name).read_bytes() == code.replace("'email'", "'emails'").encode()
    assert stat.S_IMODE((fixed / QUEUE).stat().st_mode) == 0o750

    (tmp_path / "patch").write_bytes(cli("check", patched, "--diff").out.encode("utf-8", "surrogateescape"))
    git(patched, "apply", tmp_path / "patch")
    assert contents(patched) == contents(fixed)


def test_a_patch_counts_paths_from_the_repository(tmp_path):
    write_app(tmp_path / "api", SLIP)
    commit(tmp_path)
    assert cli("check", tmp_path / "api", "--diff").out.startswith(f"--- a/api/{MAIL}\n+++ b/api/{MAIL}\n")
