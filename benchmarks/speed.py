"""Prints the speed table as Markdown. Exits 1 if a target is missed, and 2 if a command fails.

Every time is the CPU time (user and system, children included) of a whole cold process, and the best of --runs.
The commands that a ratio compares take turns. The given folders are only read. POSIX only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
FORMATS = "concise json sarif github gitlab checkstyle rdjson".split()
NOT_SOURCE = [".git", "vendor", "node_modules", "storage", "tests"]
PARSE_EVERY_FILE = f"""
import pathlib, sys
from tree_sitter import Language, Parser
from tree_sitter_php import language_php
parse = Parser(Language(language_php())).parse
for parent, children, files in pathlib.Path(sys.argv[1]).walk():
    for skipped in set(children).intersection({NOT_SOURCE}):
        children.remove(skipped)
    for file in files:
        if file.endswith(".php") and not file.endswith(".blade.php"):
            parse((parent / file).read_bytes())
"""
# With no token and no pull request, `review --dry-run` uses no network. Git sees none of the user's settings.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("GIT", "GH_"))} | {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
}
SIZES = {"files": 2000, "queued classes": 200, "dispatch sites": 400, "supervisors": 40, "findings": 100}

type Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Row(NamedTuple):
    what: str
    figures: str
    value: float
    target: float
    unit: str = "x"
    peer: str = ""

    @property
    def is_missed(self) -> bool:
        return self.value > self.target

    def __str__(self) -> str:
        result = f"{self.value:.2f} {self.unit}" + (" **missed**" if self.is_missed else "")
        return f"| {self.what} | {self.figures} | {result} | {self.target:g} {self.unit} | {self.peer} |"


def ratio(what: str, ours: Cost, base: Cost, target: float, peer: str = "") -> Row:
    return Row(what, f"{ours.seconds:.3f} s / {base.seconds:.3f} s", ours.seconds / base.seconds, target, peer=peer)


def measure(command: Command, folder: Path) -> Cost:
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().decode(errors="replace")
    if process.returncode not in (0, 1) or "Traceback" in said:  # 1 is findings, or no match for ast-grep
        raise subprocess.CalledProcessError(process.returncode, command, stderr=said)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def git(folder: Path, *arguments: str) -> str:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "maintenance.auto=false"]
    command = ["git", *settings, *arguments]
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=True).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def job(name: str, queue: str) -> str:
    return f"""<?php
namespace App\\Jobs;

class {name} implements \\Illuminate\\Contracts\\Queue\\ShouldQueue
{{
    use \\Illuminate\\Foundation\\Queue\\Queueable;

    public function __construct() {{ $this->onQueue('{queue}'); }}

    public function handle(): void {{}}
}}
"""


def service(name: str, statements: list[str]) -> str:
    methods = "".join(f"    public function step{n}($order) {{ {line} }}\n" for n, line in enumerate(statements))
    return f"<?php\nnamespace App\\Services;\n\nclass {name}\n{{\n{methods}}}\n"


def generate(folder: Path, kind: str, count: int) -> Path:
    """Write an application that has `count` of one kind of thing, and little else."""
    shutil.copytree(FIXTURES / "conformance" / "base", folder)
    write(folder / "app/Jobs/Work.php", job("Work", "default"))
    match kind:
        case "files":
            for n in range(count):
                write(folder / f"app/Services/Plain{n}.php", service(f"Plain{n}", ["return $order->total();"] * 20))
        case "queued classes" | "findings":
            for n in range(count):
                queue = f"unread-{n}" if kind == "findings" else "default"
                write(folder / f"app/Jobs/Work{n}.php", job(f"Work{n}", queue))
        case "dispatch sites":
            sites = [r"\App\Jobs\Work::dispatch()->onQueue('default');"] * 10
            for n in range(count // len(sites)):
                write(folder / f"app/Services/Sender{n}.php", service(f"Sender{n}", sites))
        case "supervisors":
            block = "".join(
                f"'s{n}' => ['connection' => 'redis', 'queue' => ['default', 'q{n}'], 'maxProcesses' => 4],\n"
                for n in range(count)
            )
            write(folder / "config/horizon.php", f"<?php\nreturn ['environments' => ['production' => [\n{block}]]];\n")
    return folder


def not_copied(parent: str, names: list[str]) -> list[str]:
    """Links are left out of a copy, so that no edit can reach the original."""
    return [name for name in names if name in (".git", "vendor", "node_modules") or Path(parent, name).is_symlink()]


class Bench:
    def __init__(self, tool: Path, runs: int, scratch: Path) -> None:
        self.tool = tool
        self.python = tool.with_name("python")
        self.runs = runs
        self.scratch = scratch

    def best(
        self, commands: dict[str, Command], folder: Path, prepare: Callable[[], None] = lambda: None
    ) -> dict[str, Cost]:
        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        for _ in range(self.runs):
            prepare()
            for name, command in commands.items():
                costs[name].append(measure(command, folder))
        return {
            name: Cost(min(c.seconds for c in runs), max(c.megabytes for c in runs)) for name, runs in costs.items()
        }

    def ast_grep(self, app: Path) -> str:
        if not (program := shutil.which("ast-grep")):
            return ""
        skipped = [f"--globs=!{name}" for name in [*NOT_SOURCE, "*.blade.php"]]
        command: Command = [program, "run", "--lang=php", "--pattern=$JOB->onQueue($QUEUE)", *skipped, "."]
        return f"{self.best({'search': command}, app)['search'].seconds:.3f} s"

    def start_up(self) -> Iterator[Row]:
        commands: dict[str, Command] = {
            "imports": [self.python, "-c", "import click, tree_sitter, tree_sitter_php"],
            "check": [self.tool, "check"],
            "--help": [self.tool, "--help"],
            "explain": [self.tool, "explain", "unsupervised-queue"],
        }
        example = FIXTURES / "shop"
        costs = self.best(commands, example)
        yield ratio("`check` on the example / imports", costs["check"], costs["imports"], 3, self.ast_grep(example))
        for name in ("--help", "explain"):
            yield ratio(f"`{name}` / imports", costs[name], costs["imports"], 1.3)

    def check(self, app: Path) -> Iterator[Row]:
        costs = self.best({"check": [self.tool, "check"], "parse": [self.python, "-c", PARSE_EVERY_FILE, "."]}, app)
        yield ratio(
            f"{app.name}: `check` / parsing every file", costs["check"], costs["parse"], 0.6, self.ast_grep(app)
        )
        yield Row(f"{app.name}: peak memory of `check`", "", costs["check"].megabytes, 200, "MB")

    def against_check(self, app: Path, costs: dict[str, Cost], target: float) -> Iterator[Row]:
        for name, cost in costs.items():
            if name != "check":
                yield ratio(f"{app.name}: `{name}` / `check`", cost, costs["check"], target)

    def options(self, app: Path) -> Iterator[Row]:
        copy = Path(tempfile.mkdtemp(dir=self.scratch), "app")
        shutil.copytree(app, copy, ignore=not_copied)
        git(copy, "init")
        git(copy, "add", "--all", "--force")
        git(copy, "commit", "--message=base")

        write(copy.with_name("settings.toml"), '[env]\nAPP_NAME = "bench"\n')
        measure([self.tool, "check", "--write-baseline"], copy)
        (copy / "horizon-lint-baseline.json").rename(copy.with_name("baseline.json"))
        commands: dict[str, Command] = {"check": [self.tool, "check"], "routes": [self.tool, "routes"]}
        commands |= {f"--format {name}": [self.tool, "check", "--format", name] for name in FORMATS}
        commands["--baseline"] = [self.tool, "check", "--baseline", copy.with_name("baseline.json")]
        commands["--config"] = [self.tool, "check", "--config", copy.with_name("settings.toml")]
        yield from self.against_check(app, self.best(commands, copy), 1.3)

        def change() -> None:
            """Undo the last --fix, and add a job whose queue is misspelt."""
            for name in filter(None, git(copy, "diff", "--name-only", "--diff-filter=M", "-z", "HEAD").split("\0")):
                if (app / name).exists():
                    shutil.copyfile(app / name, copy / name)
            write(copy / "app/Jobs/BenchmarkChange.php", job("BenchmarkChange", "defualt"))
            git(copy, "add", "--all")

        commands = {
            "check": [self.tool, "check"],
            "--since": [self.tool, "check", "--since", "HEAD"],
            "review --dry-run": [self.tool, "review", "--dry-run", "--since", "HEAD"],
            "--fix": [self.tool, "check", "--fix"],  # last, as it edits the copy
        }
        yield from self.against_check(app, self.best(commands, copy, change), 2.2)

    def scaling(self) -> Iterator[Row]:
        for kind, count in SIZES.items():
            apps = {str(n): generate(self.scratch / f"{kind} {n}", kind, n) for n in (count, count * 10)}
            costs = self.best({n: [self.tool, "check", app] for n, app in apps.items()}, self.scratch)
            small, large = costs.values()
            what = f"{count * 10:,} / {count:,} {kind}"
            yield ratio(f"{what}: time", large, small, 11, self.ast_grep(apps[str(count * 10)]))
            figures = f"{large.megabytes:.0f} MB / {small.megabytes:.0f} MB"
            yield Row(f"{what}: memory", figures, large.megabytes / small.megabytes, 11)

    def rows(self, apps: list[Path], *, check_only: bool) -> Iterator[Row]:
        for app in apps:
            yield from self.check(app)
            if not check_only:
                yield from self.options(app)
        if not check_only:
            yield from self.start_up()
            yield from self.scaling()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apps", nargs="*", type=Path, metavar="FOLDER", help="a Laravel application")
    parser.add_argument("--tool", default="horizon-lint", metavar="PATH", help="horizon-lint, installed in a venv")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="take the best of this many (default: 5)")
    parser.add_argument("--check-only", action="store_true", help="only compare `check` with parsing every file")
    options = parser.parse_args()
    tool = shutil.which(options.tool)
    if not tool or not Path(tool).resolve().with_name("python").exists():
        parser.error("--tool must be an installed horizon-lint, with its `python` beside it")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    for app in options.apps:
        if not app.is_dir():
            parser.error(f"{app} is not a folder")

    print("| what | measured | result | at most | ast-grep |\n| --- | --- | --- | --- | --- |")
    is_missed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(tool).resolve(), options.runs, Path(scratch))
        try:
            for row in bench.rows([app.absolute() for app in options.apps], check_only=options.check_only):
                print(row, flush=True)
                is_missed |= row.is_missed
        except subprocess.CalledProcessError as error:
            print(f"{error}\n{error.stderr}", file=sys.stderr)
            return 2
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
