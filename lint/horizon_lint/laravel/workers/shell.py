"""Finds artisan commands in shell text."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from horizon_lint.laravel.workers.variables import (
    MAX_LINE_LENGTH,
    UNSET,
    Lookup,
    assignments,
    expand,
    unknown,
    with_values,
)
from horizon_lint.sources.tree import UnreadableError

OCTANE_COMMANDS = ("octane:start", "octane:frankenphp", "octane:swoole", "octane:roadrunner")
COMMANDS = ("queue:work", "queue:listen", "horizon", "horizon:snapshot", "queue:monitor", *OCTANE_COMMANDS)
MENTION = re.compile(r"queue:(?:work|listen|monitor)|\bhorizon\b|octane:")
WORK_COMMAND = re.compile(r"queue:(?:work|listen)")
SUPERVISED_LINE = re.compile(r"\s*+(?:(?:command|ExecStart)\s*+=|[*@][^a-z]*\s|[\d,/*-]++\s++[\d,/*-]++\s++\*)")
"""A line of a supervisord file, a systemd unit or a crontab."""
MAX_NESTED_SHELLS = 4
MAX_COMMAND_TEXT = 100 * 1024

_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*+["'\\]?([A-Za-z_]\w*)""")
_SHELL = re.compile(r"\b(?:ba|s)?sh\b")
_SCRIPT_OPTION = re.compile(r"-\w*c|--command|eval")
_ONLY_TALK = frozenset(
    "echo printf pgrep pkill grep egrep ps killall alias sed awk test [ [[ log info warn sail".split()
)
_KEYWORDS = frozenset("if then else elif do while until ! { sudo exec".split())


def split(line: str) -> list[list[str]]:
    """The simple commands of one line, as words, less redirections."""
    lexer = shlex.shlex(line[:MAX_LINE_LENGTH], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:  # a quotation goes on past this line
        return split(re.sub(r"[\"'\\]", "", line))
    commands: list[list[str]] = [[]]
    is_target = False
    for word in words:
        if re.fullmatch(r"&?[<>][<>&]*", word):
            if commands[-1][-1:] in (["1"], ["2"]):  # the number of the stream that is redirected
                commands[-1].pop()
            is_target = True
        elif re.fullmatch(r"[();&|]+", word):
            commands.append([])
        elif is_target:
            is_target = False
        else:
            commands[-1].append(word)
    return commands


def artisan_commands(words: Sequence[str], depth: int = 0) -> Iterator[list[str]]:
    """The artisan commands that a simple command starts, each from the command's name on."""
    program = next((word for word in words if word not in _KEYWORDS), "")
    if posixpath.basename(program) in _ONLY_TALK or depth > MAX_NESTED_SHELLS:
        return
    runner = ""
    for position, word in enumerate(words):
        # A variable may hold `php artisan`, but "horizon" alone is too common a word to go by.
        if word in COMMANDS and ("artisan" in runner.lower() or (UNSET in runner and word != "horizon")):
            yield list(words[position:])
            return
        if runner and MENTION.search(word) and _SCRIPT_OPTION.fullmatch(words[position - 1]):
            yield from line_commands(word, unknown, depth + 1)
        if not word.startswith("-"):
            runner = word


def line_commands(line: str, lookup: Lookup, depth: int = 0) -> Iterator[list[str]]:
    return (words for _, words in script_commands(line, lookup, depth))


def script_commands(script: str, outer: Lookup, depth: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The artisan commands of a script, each with the number of its line."""
    assigned = assignments(script)
    lookup = with_values(assigned, outer)
    holders = {name for name, value in assigned if MENTION.search(value)}
    length = 0
    for number, line in _lines_that_run(script):
        if MENTION.search(line) or (holders and holders.intersection(re.findall(r"\$\{?(\w+)", line))):
            if (length := length + min(len(line), MAX_LINE_LENGTH)) > MAX_COMMAND_TEXT:
                raise UnreadableError("its lines that name artisan commands are longer than the limit of 100 KB")
            for words in split(expand(line, lookup)):
                yield from ((number, command) for command in artisan_commands(words, depth))


def _lines_that_run(script: str) -> Iterator[tuple[int, str]]:
    """A here-document is only text, unless it is a script itself or writes a process file."""
    terminator, is_script = None, False
    for number, line in logical_lines(script):
        if line.lstrip().startswith("#"):
            is_script |= line.lstrip().startswith("#!")
        elif terminator is None:
            if opening := _HEREDOC.search(line):
                terminator, is_script = opening[1], bool(_SHELL.search(line))
            yield number, line
        elif line.strip() == terminator:
            terminator = None
        elif is_script or SUPERVISED_LINE.match(line):
            yield number, line


def lines_of(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text)


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines joined where a backslash continues them, each with the number of its first."""
    first, pieces = 1, []
    for number, line in enumerate([*lines_of(text), ""], 1):
        is_comment = line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment:
            pieces.append(line.rstrip()[:-1])
        elif not (pieces and is_comment):
            yield first, "".join([*pieces, line])
            first, pieces = number + 1, []
