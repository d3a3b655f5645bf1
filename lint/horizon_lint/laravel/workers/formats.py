"""The line-based files that start processes. Each reader yields the artisan commands of one file."""

import json
import re
import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from horizon_lint.laravel.workers.shell import (
    MENTION,
    SUPERVISED_LINE,
    WORK_COMMAND,
    artisan_commands,
    line_commands,
    lines_of,
    logical_lines,
    script_commands,
)
from horizon_lint.laravel.workers.variables import MAX_LINE_LENGTH, Lookup, assignments, expand, with_values
from horizon_lint.sources.text import SourceFile, encode
from horizon_lint.sources.tree import UnreadableError

DEVELOPMENT_NAME = re.compile(r"(?<![a-z])(?:dev|local|test|debug)")
"""Of a build stage or a Compose profile."""
_PAIR = re.compile(r"""\b(\w++)=("[^"]*+"|'[^']*+'|(?:[^\s",]|,(?!\s*+(?:\w++=|$)))*+)""")
_PROGRAM = re.compile(r"(?:program:|job-[a-z-]++)(.*)", re.IGNORECASE)
_QUOTED_OR_COMMENT = re.compile(
    r"""
      (["'`]) (?P<text> (?: (?!\1)[^\\\n] | \\. )*+ ) \1?  # one that is never closed ends with its line
      (?P<in_list> \s*+ , \s*+ (?= ["'] [^"'\n]*+ ["'] \s*+ [,\]] ) )?  # an item follows, and not a key
    | (?: \# | // ) .* | /\* (?s:.*?) (?: \*/ | \Z )
    """,
    re.VERBOSE,
)
_ENDLESS_LOOP = re.compile(r"^[ \t(]*+while[\s\[]++(?:true|:|1|sleep)", re.MULTILINE)


class Context(NamedTuple):
    """`names` are words that the application is called by. `builds` tells whether the repository builds an image."""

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


def _line_of_key(file: SourceFile, key: str, header: str) -> int:
    """Where a key is set after a section's header. The standard library's parsers keep no lines."""
    start = re.search(rb"(?m)^[ \t]*+%b" % re.escape(encode(header)), file.data)
    setting = re.compile(rb"""(?mi)^[ \t]*+["']?%b["']?[ \t]*+[=:]""" % re.escape(encode(key)))
    found = setting.search(file.data, start.end() if start else 0)
    return file.line_at(found.start()) if found else 1


def supervisord(file: SourceFile, context: Context) -> Iterator[Start]:
    """Also Ofelia's jobs, which have the same form."""
    if not re.search(r"(?i)\[(?:program:|job-)", file.text):  # a web server's file, say
        return
    import configparser

    parser = configparser.ConfigParser(
        interpolation=None,
        strict=False,
        inline_comment_prefixes=(";", "#"),
        allow_no_value=True,
        allow_unnamed_section=True,
    )
    try:
        # A line that sets nothing, such as a template's `{% if %}`, must not hide the rest.
        lines = (re.sub(r"^\s*+(?:\{%|[=:]).*", "", line) for line in lines_of(file.text))
        # configparser takes quadratic time over a run of blanks.
        parser.read_file(re.sub(r"(?<=\S)\s{2,}", " ", line) for line in lines)
    except configparser.Error:
        raise UnreadableError("it is not a valid INI file") from None
    for title in map(str, parser.sections()):
        if not (program := _PROGRAM.fullmatch(title)):
            continue
        options = {key: value or "" for key, value in parser[title].items()}
        if options.get("autostart", "").lower() in ("false", "no", "off", "0") or options.get("numprocs") == "0":
            continue
        line = re.sub(r"\\?\n", " ", options.get("command", ""))
        lookup = with_values(_PAIR.findall(options.get("environment", "")), context.lookup)
        for words in line_commands(line, lookup):
            number = _line_of_key(file, "command", f"[{title}]")
            yield Start(
                words, program[1].strip(' "'), "supervisord", number, hint=f"{line} {options.get('directory', '')}"
            )


def systemd(file: SourceFile, context: Context) -> Iterator[Start]:
    settings = [(number, *line.strip().partition("=")[::2]) for number, line in logical_lines(file.text)]
    variables = " ".join(value for _, key, value in settings if key.strip() == "Environment")
    lookup = with_values(_PAIR.findall(variables), context.lookup)
    folder = " ".join(value for _, key, value in settings if key.strip() == "WorkingDirectory")
    for number, key, value in settings:
        if key.strip() == "ExecStart":
            for words in line_commands(value, lookup):
                yield Start(words, "", "systemd", number, hint=f"{value} {folder}")


def procfile(file: SourceFile, context: Context) -> Iterator[Start]:
    for number, line in logical_lines(file.text):
        if (match := re.match(r"\s*+([\w-]++)\s*+:(.*)", line)) and match[1] != "release":
            for words in line_commands(match[2], context.lookup):
                yield Start(words, match[1], "procfile", number, hint=line)


def fly(file: SourceFile, context: Context) -> Iterator[Start]:
    import tomllib

    try:
        processes = tomllib.loads(file.text).get("processes")
    except ValueError, RecursionError:
        raise UnreadableError("it is not valid TOML") from None
    for name, line in processes.items() if isinstance(processes, dict) else ():
        for words in line_commands(line, context.lookup) if isinstance(line, str) else ():
            yield Start(words, name, "fly", _line_of_key(file, name, "[processes]"))


def quoted_commands(file: SourceFile, context: Context) -> Iterator[Start]:
    """JavaScript, JSON, TOML and HCL, where a command is one string or a list of its words."""
    lines = lines_of(file.text)
    for number, line in enumerate(lines, 1):
        # A long string may hold a whole supervisord file, whose values have no quotes.
        if SUPERVISED_LINE.match(line) and not line.partition("=")[2].lstrip().startswith(('"', "'", "[")):
            yield from (Start(words, "", "other", number) for words in line_commands(line, context.lookup))
            lines[number - 1] = ""
    text = "\n".join(lines)
    strings = _QUOTED_OR_COMMENT.finditer(text)
    number, counted = 1, 0
    for string in strings:
        if not MENTION.search(line := string["text"] or ""):
            continue
        number, counted = number + text.count("\n", counted, string.start()), string.start()
        if WORK_COMMAND.fullmatch(line):
            while string["in_list"] and (following := next(strings, None)):
                string, line = following, f"{line} {shlex.quote(following['text'])}"[:MAX_LINE_LENGTH]
        # PM2 names artisan under a key of its own.
        for words in line_commands(f"artisan {line}" if WORK_COMMAND.match(line) else line, context.lookup):
            yield Start(words, "", "other", number)


def dockerfile(file: SourceFile, context: Context) -> Iterator[Start]:
    lookup = with_values(assignments(file.text), context.lookup)
    # Each stage's ENTRYPOINT and CMD, with their lines. A stage without a name goes by its line.
    current: dict[str, tuple[int, str]] = {}
    stages = {"": current}
    for number, line in logical_lines(file.text):
        instruction, _, rest = line.replace("\t", " ").strip().partition(" ")
        if instruction.upper() == "FROM":
            base, *naming = [word for word in rest.lower().split() if not word.startswith("--")] or [""]
            current = stages[naming[-1] if naming else str(number)] = stages.get(base, {}).copy()
        elif instruction.upper() in ("ENTRYPOINT", "CMD"):
            current[instruction.upper()] = number, rest
        elif SUPERVISED_LINE.match(line):  # in a here-document
            yield from (Start(words, "", "dockerfile", number) for words in line_commands(line, lookup))
    startups = dict.fromkeys(
        tuple(instructions[key] for key in ("ENTRYPOINT", "CMD") if key in instructions)
        for name, instructions in stages.items()
        if not DEVELOPMENT_NAME.search(name)
    )
    for startup in startups:
        joined = [word for _, text in startup for word in _docker_words(expand(text, lookup))]
        for words in artisan_commands(joined):
            yield Start(words, "", "dockerfile", startup[-1][0], restarted=False)


def _docker_words(text: str) -> list[str]:
    try:
        words = json.loads(text)
    except ValueError, RecursionError:
        words = None
    is_list = isinstance(words, list) and all(isinstance(word, str) for word in words)
    return list(words) if is_list else ["sh", "-c", text]


def script(file: SourceFile, context: Context) -> Iterator[Start]:
    is_supervised = bool(re.search(r"cron|/run$", file.path) or _ENDLESS_LOOP.search(file.text))
    for number, words in script_commands(file.text, context.lookup):
        line = file.line(number).text
        yield Start(words, "", "shell", number, is_supervised or bool(SUPERVISED_LINE.match(line)), line)
