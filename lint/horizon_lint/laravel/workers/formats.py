"""The line-based files that start processes. Each reader yields the artisan commands of one file."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from horizon_lint.laravel.workers.shell import (
    Lookup,
    artisan_commands,
    expand,
    logical_lines,
    script_commands,
    with_assignments,
)
from horizon_lint.sources.text import SourceFile


class Context(NamedTuple):
    """`names` are words that the application is called by, and `builds` tells whether the repository builds an image."""

    lookup: Lookup
    names: set[str]
    builds: Callable[[str], bool]


class Start(NamedTuple):
    """`hint` holds paths that may say which application the command belongs to."""

    words: list[str]
    name: str
    source: str
    line: int
    restarted: bool = True
    hint: str = ""


def _in_line(line: str, lookup: Lookup) -> Iterator[list[str]]:
    return (words for _, words in script_commands(line, lookup))


def supervisord(file: SourceFile, context: Context) -> Iterator[Start]:
    import configparser

    parser = configparser.ConfigParser(
        interpolation=None,
        strict=False,
        inline_comment_prefixes=(";", "#"),
        allow_no_value=True,
        allow_unnamed_section=True,
    )
    try:
        parser.read_file(re.split(r"\r\n?|\n", file.text))
    except configparser.Error, AttributeError:
        yield from script(file, context)
        return
    for title in map(str, parser.sections()):
        if not title.lower().startswith("program:"):
            continue
        section = parser[title]
        if (section.get("autostart") or "").lower() in ("false", "no", "off", "0") or section.get("numprocs") == "0":
            continue
        line = " ".join((section.get("command") or "").replace("\\\n", " ").split("\n"))
        number = file.find("command", file.find(f"[{title}]").line).line
        assigned = "\n".join(re.findall(r"""\w+=(?:"[^"]*"|[^,\s]*)""", section.get("environment") or ""))
        for words in _in_line(line, with_assignments(assigned, context.lookup)):
            yield Start(words, title[8:].strip(), "supervisord", number, hint=f"{line} {section.get('directory')}")


def systemd(file: SourceFile, context: Context) -> Iterator[Start]:
    variables = re.findall(r'^\s*Environment\s*=\s*"?([^"\r\n]*)', file.text, re.MULTILINE)
    lookup = with_assignments("\n".join(variables), context.lookup)
    for number, line in logical_lines(file.text):
        key, _, command = line.partition("=")
        if key.strip() == "ExecStart":
            yield from (Start(words, "", "systemd", number, hint=file.text) for words in _in_line(command, lookup))


def procfile(file: SourceFile, context: Context) -> Iterator[Start]:
    for number, line in logical_lines(file.text):
        if (match := re.match(r"\s*([\w-]+)\s*:(.*)", line)) and match[1] != "release":
            yield from (
                Start(words, match[1], "procfile", number, hint=line) for words in _in_line(match[2], context.lookup)
            )


def fly(file: SourceFile, context: Context) -> Iterator[Start]:
    import tomllib

    try:
        processes = tomllib.loads(file.text).get("processes")
    except tomllib.TOMLDecodeError, RecursionError:
        return
    for name, line in processes.items() if isinstance(processes, dict) else ():
        number = file.find(name, file.find("[processes]").line + 1).line
        yield from (Start(words, name, "fly", number) for words in _in_line(str(line), context.lookup))


def dockerfile(file: SourceFile, context: Context) -> Iterator[Start]:
    lookup = with_assignments(file.text, context.lookup)
    stages: list[tuple[str, dict[str, tuple[int, str]]]] = [("", {})]
    for number, line in logical_lines(file.text):
        instruction, _, rest = " ".join(line.split(None, 1)).partition(" ")
        if instruction.upper() == "FROM":
            base, *naming = rest.lower().split() or [""]
            stages.append(("".join(naming[-1:]), dict(dict(stages).get(base, {}))))
        elif instruction.upper() in ("ENTRYPOINT", "CMD"):
            stages[-1][1][instruction.upper()] = number, rest
    for stage, instructions in stages:
        written = [instructions[key] for key in ("ENTRYPOINT", "CMD") if key in instructions]
        if written and not re.search("dev|local|test", stage):
            words = [word for _, text in written for word in _docker_words(expand(text, lookup))]
            yield from (Start(found, "", "dockerfile", written[-1][0], False) for found in artisan_commands(words))


def _docker_words(text: str) -> list[str]:
    try:
        words = json.loads(text)
    except ValueError, RecursionError:
        words = None
    return list(map(str, words)) if isinstance(words, list) else ["sh", "-c", text]


def script(file: SourceFile, context: Context) -> Iterator[Start]:
    repeats = bool(re.search(r"\b(?:while|until)\b", file.text) or re.search(r"cron|/run$", file.path))
    for number, words in script_commands(file.text, context.lookup):
        line = file.line(number).text
        yield Start(words, "", "shell", number, repeats or "* *" in line or "command=" in line, line)
