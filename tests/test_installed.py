"""The tool as users get it: from a wheel, from a git URL, and as a hook. These tests need the package index."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from harness import REPOSITORY, commit, git, job, on_queue, sends, write_app, write_files
from horizon_lint_rules import RULES, page

PUBLISHED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml", "lint", "rules")
STRANDED = job("Mail", on_queue("lost")) | sends("Mail::dispatch();")
IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")


def run(*command, cwd):
    """Returns the exit code, and everything that was printed."""
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    return done.returncode, done.stdout


def succeed(*command, cwd):
    code, printed = run(*command, cwd=cwd)
    assert code == 0, printed
    return printed


def tool(name):
    return shutil.which(name, path=sysconfig.get_path("scripts")) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A repository of the work tree as it stands, committed or not."""
    folder = tmp_path_factory.mktemp("published")
    for name in PUBLISHED:
        source = REPOSITORY / name
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
    commit(folder)
    return folder


@pytest.fixture
def app(tmp_path, monkeypatch):
    """A sound application in git, with a change staged that strands a job."""
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    monkeypatch.setenv("PREK_HOME", str(tmp_path / "prek"))
    folder = write_app(tmp_path / "app", {})
    commit(folder)
    git(write_files(folder, STRANDED), "add", "-A")
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(published, app, tmp_path, source):
    pip = sys.executable, "-m", "pip", "--quiet"
    wanted = f"git+{published.as_uri()}"
    if source == "wheel":
        succeed(*pip, "wheel", "--no-deps", published, cwd=tmp_path)
        [wanted] = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", symlinks=os.name != "nt")
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    succeed(*pip, "--python", tmp_path / "venv", "install", "--no-compile", wanted, cwd=tmp_path)
    program = scripts / "horizon-lint"

    # Settings need their schema, and SARIF needs every page.
    write_files(app, {"horizon-lint.toml": "octane = false"})
    code, printed = run(program, "check", "--format", "sarif", cwd=app)
    assert code == 1, printed
    assert '"ruleId": "unsupervised-queue"' in printed
    assert succeed(program, "explain", RULES[0], cwd=app) == page(RULES[0])


def test_try_repo_stops_a_job_that_nothing_reads(published, app):
    code, printed = run(tool("pre-commit"), "try-repo", published, cwd=app)
    assert code == 1
    assert 'nothing reads the queue "lost"' in printed


def test_prek_blocks_commits_until_a_worker_reads_the_queue(published, app):
    config = (
        f"repos: [{{repo: '{published}', rev: '{git(published, 'rev-parse', 'HEAD')}', hooks: [id: horizon-lint]}}]"
    )
    git(write_files(app, {".pre-commit-config.yaml": config}), "add", "-A")
    succeed(tool("prek"), "install", cwd=app)

    def try_commit(files):
        git(write_files(app, files), "add", "-A")
        code, printed = run("git", *IDENTITY, "commit", "-m", "Change", cwd=app)
        assert bool(code) == ('nothing reads the queue "lost"' in printed), printed
        return code == 0

    assert not try_commit({})
    assert try_commit({"Procfile": "worker: php artisan queue:work redis --queue=lost\n"})
    # A commit that only deletes a file gives a hook no file names.
    assert not try_commit({"Procfile": None})
