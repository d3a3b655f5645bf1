"""`--since`, on real git repositories."""

import re
import shlex

import pytest

from harness import BASE, cli, commit, findings, git, job, on_queue, sends, write_app, write_files

HORIZON = BASE["config/horizon.php"]
MAILER = "'mailer' => ['connection' => 'redis', 'queue' => ['emails']],"
WITH_MAILER = HORIZON.replace("'defaults' => [", f"'defaults' => [\n{MAILER}")
SITES = "Mail::dispatch();", "Export::dispatch();", "Old::dispatch();"
FILES = {
    "config/horizon.php": WITH_MAILER,
    "Procfile": "exports: php artisan queue:work redis --queue=exports\n",
    **job("Mail", on_queue("emails")),
    **job("Export", on_queue("exports")),
    **job("Old", on_queue("long-dead")),
    **sends(*SITES),
}


def branched(folder):
    commit(folder)
    git(folder, "switch", "-q", "-c", "change")
    return folder


@pytest.fixture
def repository(tmp_path):
    """On a branch from "main", where Old is already stranded."""
    return branched(write_app(tmp_path / "origin", FILES))


def newly_stranded(folder, ref="main"):
    return [finding["queue"] for finding in findings(folder, "--since", ref, rule="unsupervised-queue")]


@pytest.mark.parametrize(
    ("change", "queue"),
    [
        ({"config/horizon.php": HORIZON}, "emails"),
        ({"Procfile": None}, "exports"),
        ({"config/horizon.php": WITH_MAILER.replace("emails", "mail")}, "emails"),
        (job("Mail", on_queue("mail")), "mail"),
        (job("Fresh", on_queue("long-dead")) | sends(*SITES, "Fresh::dispatch();"), "long-dead"),
    ],
    ids=["supervisor removed", "worker file deleted", "worker's queue renamed", "job's queue renamed", "new class"],
)
def test_what_a_change_breaks_is_reported_before_and_after_its_commit(repository, change, queue):
    assert newly_stranded(write_files(repository, change)) == [queue]
    commit(repository)
    assert newly_stranded(repository) == [queue]
    assert cli("check", repository, "--since", "main").code == 1


def test_moved_lines_and_files_are_not_news(repository):
    moved = "\n\n".join(FILES["app/Jobs/Old.php"].splitlines())
    commit(write_files(repository, {"app/Jobs/Old.php": None, "src/Old.php": moved} | sends(*reversed(SITES))))
    code, out, _ = cli("check", repository, "--since", "main")
    assert code == 0
    assert out.startswith("No new findings; 2 already known.")


def test_the_base_is_the_merge_base(repository):
    git(repository, "switch", "-q", "main")
    commit(write_files(repository, job("Old")))
    git(repository, "switch", "-q", "change")
    assert newly_stranded(repository) == []


def test_the_work_tree_and_the_index_are_left_alone(repository):
    def everything():
        return {path: path.read_bytes() for path in repository.rglob("*") if path.is_file()}

    before = everything() | {repository / "Procfile": b""}
    assert newly_stranded(write_files(repository, {"Procfile": ""})) == ["exports"]
    assert everything() == before


def test_an_application_in_a_subfolder(tmp_path):
    write_app(tmp_path / "api", FILES)
    write_files(branched(tmp_path), {"api/Procfile": None})
    [found] = findings(tmp_path / "api", "--since", "main")
    assert found["path"] == "api/app/Jobs/Export.php"


def test_everything_in_a_new_application_is_new(repository):
    write_app(repository / "admin", FILES | {"artisan": ""})
    assert [finding["application"] for finding in findings(repository, "--since", "main")] == ["admin"]


def test_a_change_may_mend_broken_settings(tmp_path):
    branched(write_app(tmp_path, FILES | {"horizon-lint.toml": "octan = true"}))
    assert newly_stranded(write_files(tmp_path, {"horizon-lint.toml": "", "Procfile": None})) == ["exports"]


def test_removing_a_declared_worker_is_news(tmp_path):
    branched(write_app(tmp_path, FILES | {"horizon-lint.toml": "[[workers]]\nname = 'a'\nqueues = ['long-dead']"}))
    assert newly_stranded(write_files(tmp_path, {"horizon-lint.toml": None})) == ["long-dead"]


def test_a_stale_baseline_entry_is_news_only_to_the_change_that_cures_its_finding(repository):
    cli("check", repository, "--write-baseline")
    cured = commit(write_files(repository, job("Old")))
    assert [finding["rule"] for finding in findings(repository, "--since", "main")] == ["unused-ignore"]
    assert findings(repository, "--since", cured) == []


def test_an_annotation_stands_on_the_line_that_the_change_touches(repository):
    write_files(repository, {"config/horizon.php": WITH_MAILER.replace("emails", "email")})
    annotation = cli("check", repository, "--since", "main", "--format", "github").out.splitlines()[0]
    assert annotation.startswith("::error file=config/horizon.php,line=5,")
    assert "%0Aapp/Jobs/Mail.php:12: sent to redis:emails" in annotation


def follow_advice(folder, ref):
    code, out, err = cli("check", folder, "--since", ref)
    assert (code, out) == (2, "")
    git(folder, *shlex.split(re.search("`git (.*?)`", err)[1]))
    return err


@pytest.mark.parametrize(
    ("cloning", "ref", "says"),
    [
        ("--depth=1 --no-single-branch", "origin/main", "too shallow"),
        ("--depth=1", "origin/main", 'does not know "origin/main"'),
        ("--depth=1", "HEAD~1", "--unshallow"),
        ("--single-branch", "origin/main", 'does not know "origin/main"'),
        ("--single-branch", "main", 'does not know "main"'),
    ],
)
def test_the_advice_for_an_incomplete_clone_cures_it(repository, tmp_path, cloning, ref, says):
    commit(write_files(repository, {"Procfile": None}))
    git(tmp_path, "clone", "-q", *cloning.split(), repository.as_uri(), "clone")
    assert says in follow_advice(tmp_path / "clone", ref)
    assert newly_stranded(tmp_path / "clone", ref) == ["exports"]


def test_without_a_repository(tmp_path):
    code, _, err = cli("check", write_app(tmp_path, {}), "--since", "main")
    assert code == 2
    assert "needs git and a git repository" in err
