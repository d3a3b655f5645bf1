"""Writes small applications and runs the real command line on them, in this process."""

import io
import json
import re
import subprocess
import tomllib
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from horizon_lint.cli.main import main

REPOSITORY = Path(__file__).resolve().parent.parent
CONFORMANCE = REPOSITORY / "fixtures/conformance"
CORE_RULES = {"unsupervised-queue", "timeout-exceeds-retry-after", "singleton-captures-request"}
BASE = {
    path.relative_to(CONFORMANCE / "base").as_posix(): path.read_text("utf-8")
    for path in (CONFORMANCE / "base").rglob("*")
    if path.is_file()
}


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)


def cli(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Result(code, *(stream.buffer.getvalue().decode("utf-8", "surrogateescape") for stream in (out, err)))


def write_files(folder, files):
    """A file whose content is None is left out, or removed."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def write_app(folder, files):
    """Laravel 12 with one supervisor, "main", on redis:default (timeout 60, retry_after 90), and these files."""
    return write_files(folder, BASE | files)


def findings(folder, *flags, rule=None):
    found = cli("check", folder, "--format", "json", "--min-severity", "note", *flags).json["findings"]
    return [f | f["subject"] for f in found if (f["rule"] == rule if rule else f["rule"] != "missing-snapshot")]


def routes(folder, *flags):
    return cli("routes", folder, "--format", "json", *flags).json


def job(name, body="", implements="ShouldQueue"):
    return {
        f"app/Jobs/{name}.php": f"""<?php

namespace App\\Jobs;

use Illuminate\\Contracts\\Queue\\ShouldQueue;
use Illuminate\\Foundation\\Queue\\Queueable;

class {name} implements {implements}
{{
    use Queueable;

    {body}
}}
"""
    }


def on_queue(queue):
    return f"public function __construct() {{ $this->onQueue('{queue}'); }}"


def sends(*statements):
    return {"routes/web.php": "<?php\n\nnamespace App\\Jobs;\n\n" + "\n".join(statements) + "\n"}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def commit(folder):
    """Commit everything, in a new repository on the branch "main" if there is none. Returns the commit."""
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Change")
    return git(folder, "rev-parse", "HEAD")


def read_case(path):
    """A case's header, and all the files of its application."""
    header, *parts = re.split(r"^-- (\S+) --\n", path.read_text("utf-8"), flags=re.MULTILINE)
    spec = tomllib.loads(header)
    kept = {name: text for name, text in BASE.items() if name not in spec.get("without", [])}
    return spec, kept | dict(zip(parts[::2], parts[1::2], strict=True))


def _same(wanted, got):
    if isinstance(wanted, list):
        return isinstance(got, list) and set(wanted) == {"?" if item is None else item for item in got}
    return got is None if wanted == "?" else wanted == got


def _differences(label, wanted, reported):
    def fits(want, got):
        return all(key in got and _same(value, got[key]) for key, value in want.items())

    missing = [f"missing {label} {w}" for w in wanted if not any(fits(w, r) for r in reported)]
    return missing + [f"unexpected {label} {r}" for r in reported if not any(fits(w, r) for w in wanted)]


def judge(spec, folder):
    """How the answer for an application differs from its case's."""
    flags = [flag.replace("{app}", str(folder)) for flag in spec.get("args", [])]
    expected, routed, workers = (spec.get(key, []) for key in ("finding", "route", "worker"))
    rules = CORE_RULES | {finding["rule"] for finding in expected} | set(spec.get("silent", []))
    found = cli("check", folder, "--format", "json", "--min-severity", "note", *flags).json["findings"]
    problems = _differences("finding", expected, [f | f["subject"] for f in found if f["rule"] in rules])
    classes = {route["class"] for route in routed} | set(spec.get("unrouted", []))
    if classes or workers:
        table = routes(folder, *flags)
        problems += _differences("route", routed, [route for route in table["routes"] if route["class"] in classes])
        problems += _differences("worker", workers, table["workers"] if workers else [])
    return problems
