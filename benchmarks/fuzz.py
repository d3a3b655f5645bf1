"""Feeds damaged input to one of our readers, and keeps each input that makes it fail or run long.

    python benchmarks/fuzz.py evaluator --seconds 600 --seed 1

An input depends only on the seed and its number, so `--first NUMBER --seconds 0` repeats one.
"""

import argparse
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

from horizon_lint.laravel.dotenv import Layer, Variables, read_env
from horizon_lint.laravel.workers.shell import script_commands
from horizon_lint.laravel.workers.variables import UNSET
from horizon_lint.php.builtins import BUILTINS
from horizon_lint.sources.text import decode, encode

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import BASE, CONFORMANCE, cli, job, read_case, sends, write_files
from mutation import mutate
from php_programs import DECLARATIONS, RUN_TIME_GRAMMAR, generate
from test_process_files import STARTS_A_WORKER

type Files = dict[str, bytes]

SLOW_SECONDS = 3
SECRET = b"hunter2hunter2"
FORMATS = ("text", "text", "concise", "json", "sarif", "github", "gitlab", "checkstyle", "rdjson")
CASES = [
    {name: text.encode() for name, text in read_case(path)[1].items()} for path in sorted(CONFORMANCE.rglob("*.case"))
]
PROCESS_CASES = [case for case in CASES if any(not re.search(r"\.php|\.env|composer", name) for name in case)]
PROCESS_CASES += [
    CASES[0] | {name: text.encode() for name, text in files.items()} for files in STARTS_A_WORKER.values()
]

ENV = b"""# a comment
export APP_NAME="My Shop" # another
QUEUE_CONNECTION='redis'
REDIS_QUEUE=${APP_NAME}-default
MOTTO="two \\"quoted\\"
lines \\${APP_NAME}"
"""
SCRIPT = b"""#!/bin/sh
QUEUES="${QUEUES:-high,default}"
case "$ROLE" in
  worker) exec gosu app php -d x=y artisan queue:work redis --queue="$QUEUES" \\
     --timeout 30 >/dev/null 2>&1 & ;;
  *) sh -c 'php artisan horizon --environment=$(hostname)' ;;
esac
cat > /etc/worker.conf <<-'END'
command=php artisan queue:listen --tries=3
END
"""
ENV_WORDS = rb"""" ' \ = # ${ } ${APP_NAME} ${REDIS_QUEUE} export null (true) APP_ENV REDIS_QUEUE= \n""".split()
SHELL_WORDS = rb"""" ' ` \ $( ) ${ } :- $$ $@ << <<END && || ; | & > # -c sh eval artisan queue:work horizon
    queue:monitor --queue --queue=, --timeout=-1 --tries=1e999 --once -- = A=$A$A $A %(ENV_A)s {{ }} : - [ ] *a &a <<:
    --- ? !!set ~
    [program:a] [DEFAULT] [processes] FROM CMD ENTRYPOINT services: containers: command: args: environments:""".split()
IGNORES = [
    *(b"// horizon-lint: ignore[%b] why" % rules for rules in (b"unsupervised-queue", b"unused-ignore, x", b"", b",")),
    b"/** horizon-lint: ignore[timeout-exceeds-retry-after] */",
    b"# HORIZON-LINT : ignore",
]
PHP_VALUES = (
    rb"""null true 0 -1 1.5 1e999 9223372036854775807 '' '0' 'a,b' '%s%d' "\xff{$x}" [] [[]] [1,'a'=>null] $x $this
    env('A') config('queue') collect([1,2]) fn($x)=>$x trim(...) static::class new\stdClass [...$x] ($x?1:[])
    app() now() range(1,200) str_repeat('9',5000) __DIR__ [$this,'handle']"""
).split()
PHP_WORDS = rb"?? ?: ... & = .= => -> ?-> :: ( ) [ ] { } ; , /* new static parent yield return throw clone".split()


class Target(NamedTuple):
    """`check` raises when something is wrong."""

    make: Callable[[Random], Files]
    check: Callable[[Random, Files], None]


class TooSlow(BaseException):
    """Not an Exception, so that the linter cannot take it for a fault of its own."""


def damage(random: Random, files: Files, names: str, words: list[bytes]) -> Files:
    """Mutate one of the files whose name matches, by preference one that the case is about."""
    matching = [name for name in files if re.search(names, name)]
    name = random.choice([name for name in matching if decode(files[name]) != BASE.get(name)] or matching)
    donor = random.choice(list(random.choice(CASES).values()))
    return files | {name: mutate(random, files[name], donor, words)}


def php_expression(random: Random, depth: int = 2) -> bytes:
    if not depth or random.random() < 0.4:
        return random.choice(PHP_VALUES)
    operands = [php_expression(random, depth - 1) for _ in range(random.randint(0, 3))]
    if random.random() < 0.3 and operands:
        return b"(%b)" % random.choice(b". + % ** ?? == <=> && <<".split()).join(b" %b " % o for o in operands)
    return b"%b(%b)" % (random.choice(sorted(BUILTINS.functions)).encode(), b", ".join(operands))


def make_env(random: Random) -> Files:
    name = random.choice((".env.example", ".env.production"))
    return random.choice(CASES) | {name: b"DB_PASSWORD=%b\n%b" % (SECRET, mutate(random, ENV, ENV, ENV_WORDS))}


def make_script(random: Random) -> Files:
    return {"start.sh": mutate(random, SCRIPT, SCRIPT, SHELL_WORDS)}


def make_process_file(random: Random) -> Files:
    return damage(random, random.choice(PROCESS_CASES), r"^(?!.*(?:\.php|\.env))", SHELL_WORDS)


def make_ignores(random: Random) -> Files:
    files = dict(random.choice(CASES))
    for name, data in files.items():
        lines = data.split(b"\n")
        comment = mutate(random, random.choice(IGNORES), random.choice(IGNORES))
        lines[random.randrange(len(lines))] += random.choice((b" ", b"\n")) + comment
        files[name] = b"\n".join(lines) if random.random() < 0.5 else data
    return files


def generated_code(random: Random) -> Files:
    """A program whose result names a queue, both where work is sent and in a supervisor."""
    grammar = RUN_TIME_GRAMMAR | {"scalar": [*RUN_TIME_GRAMMAR["scalar"], "<any>", decode(php_expression(random))]}
    helpers = f"<?php {DECLARATIONS} function pick($a, $b, $c) {{ {generate(random, 'program', grammar)} }}"
    picked = "pick(rand(), rand(), env('C'))"
    files = {
        "app/helpers.php": helpers,
        "config/horizon.php": BASE["config/horizon.php"].replace(random.choice(("['default']", "60", "4")), picked),
    }
    files |= job("Generated") | sends(f"Generated::dispatch()->onQueue({picked});")
    return {name: encode(text) for name, text in files.items()}


def make_php(random: Random) -> Files:
    files = random.choice(CASES)
    if random.random() < 0.3:
        return files | generated_code(random)
    if random.random() < 0.4:
        return damage(random, files, r"\.php$", [*PHP_WORDS, *PHP_VALUES])

    # Most damage ends at the parser, so the rest of the inputs keep their syntax and get odd values.
    def swap(match: re.Match[bytes]) -> bytes:
        return php_expression(random) if random.random() < 0.06 else match[0]

    value = re.compile(rb"'[^'\n]*'|\b\d+\b|[\w\\]+::class|(?<=\()(?=\)[;-])")
    return {name: value.sub(swap, data) if name.endswith(".php") else data for name, data in files.items()}


def check_application(random: Random, files: Files) -> None:
    check = ["check", "--min-severity", "note", "--format", random.choice(FORMATS)]
    command = random.choice([check] * 6 + [["check", "--diff"], ["routes"], ["routes", "--format", "json"]])
    with tempfile.TemporaryDirectory() as folder:
        result = cli(*command, write_files(Path(folder), files))
    fault = re.search(r"internal error.*?(\(.*?\))", result.err)
    assert not fault, f"internal error {fault[1]}"
    assert decode(SECRET) not in result.out + result.err, "a secret is shown"
    # A diff has to hold the source's own bytes, or it would not apply.
    assert "--diff" in command or not re.search(r"[\0-\x08\x0b-\x1f\x7f]", result.out + result.err), "control character"


def check_env(random: Random, files: Files) -> None:
    for name in files.keys() & {".env.example", ".env.production"}:
        entries = read_env(decode(files[name]))
        variables = Variables([Layer("setting", name, entries)])
        for variable in entries:
            variables.get(variable)
    if random.random() < 0.1:
        check_application(random, files)


def check_script(random: Random, files: Files) -> None:
    script = decode(files["start.sh"])
    for number, words in script_commands(script, lambda _, fallback: fallback or UNSET):
        assert words, "a command has no words"
        assert 1 <= number <= len(script.splitlines()), "a command lies outside the script"
    if random.random() < 0.1:
        check_application(random, random.choice(CASES) | files)


TARGETS = {
    "env": Target(make_env, check_env),
    "shell": Target(make_script, check_script),
    "processes": Target(make_process_file, check_application),
    "ignores": Target(make_ignores, check_application),
    "evaluator": Target(make_php, check_application),
}


def interrupt(*_: object) -> None:
    raise TooSlow


def failure_of(target: Target, random: Random, files: Files) -> str | None:
    """What went wrong, in words that are the same for inputs with the same cause."""
    signal.setitimer(signal.ITIMER_PROF, SLOW_SECONDS)  # processor time, so that a busy machine raises no alarm
    try:
        target.check(random, files)
    except AssertionError as error:
        return str(error)
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "horizon_lint" in frame.filename] or frames
        return f"{type(error).__name__} in {Path(ours[-1].filename).name}:{ours[-1].name}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600, help="how long to go on")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the number of the first input")
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir()), help="where failing inputs go")
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, interrupt)
    target, deadline = TARGETS[options.target], time.monotonic() + options.seconds
    failures: Counter[str] = Counter()
    for number in count(options.first):
        random = Random(f"{options.seed}:{number}")
        files = target.make(random)
        if failure := failure_of(target, random, files):
            failures[failure] += 1
            if failures[failure] == 1:
                folder = write_files(options.keep / f"fuzz-{options.target}-{options.seed}-{number}", files)
                print(f"{failure}: {folder}", flush=True)
        if time.monotonic() > deadline:
            break
    print(f"{options.target}: {number + 1 - options.first} inputs, {failures.total()} failed, {len(failures)} causes")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
