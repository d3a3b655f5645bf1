"""Finds artisan commands in shell text."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence

UNSET = "\ue000"
"""Stands in a word for a value that is decided outside the repository."""
COMMANDS = ("queue:work", "queue:listen", "horizon", "horizon:snapshot", "queue:monitor")
OCTANE_COMMANDS = ("octane:start", "octane:frankenphp", "octane:swoole", "octane:roadrunner")
MENTION = re.compile(r"queue:(?:work|listen|monitor)|\bhorizon\b|octane:")
MAX_LINE_LENGTH = 8192

type Lookup = Callable[[str, str | None], str]
"""Gives a variable's value from its name and its fallback."""

_VARIABLE = re.compile(
    r"\$?\$\{(?P<braced>\w+)(?::?[-=](?P<fallback>[^{}]*))?\}|\$?\$(?P<bare>[A-Za-z_]\w*)|%\(ENV_(?P<supervisord>\w+)\)s"
    r"|\$\{[^{}]*\}|\$[@*\d]|\$\(\w+\)|\{\{[^{}]*\}\}|%\(\w+\)\w+|%[iI]\b"
)
_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:(?:export|local|readonly|ENV|ARG)[ \t]+)?(\w+)=("[^"\n]*"|'[^'\n]*'|\S*)""", re.MULTILINE
)
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_]\w*)""")
_WRITTEN_COMMAND = re.compile(r"\s*(?:command|ExecStart)\s*=|\s*[*@][^a-z]*\s")
_ONLY_TALK = frozenset(
    "echo printf pgrep pkill grep egrep ps killall alias sed awk test [ [[ log info warn sail".split()
)
_KEYWORDS = frozenset("if then else elif do while until ! { sudo exec".split())


def expand(text: str, lookup: Lookup) -> str:
    def replace(match: re.Match[str]) -> str:
        name = match["braced"] or match["bare"] or match["supervisord"]
        return lookup(name, match["fallback"]) if name else UNSET

    for _ in range(3):
        text = _VARIABLE.sub(replace, text[:MAX_LINE_LENGTH])
    return text


def with_assignments(script: str, outer: Lookup) -> Lookup:
    """A variable that a script sets to one value has it. One that it sets to several is not known."""
    assigned: dict[str, set[str]] = {}
    for name, value in _ASSIGNMENT.findall(script):
        assigned.setdefault(name, set()).add(value.strip("\"'"))

    def lookup(name: str, fallback: str | None) -> str:
        values = assigned.get(name)
        if values is None:
            return outer(name, fallback)
        value = min(values)
        if len(values) > 1 or "$(" in value or "`" in value:
            return UNSET
        return expand(
            value,
            lambda inner, default: (
                outer(inner, default)
                if inner == name
                else "${%s}" % inner
                if inner in assigned
                else outer(inner, default)
            ),
        )

    return lookup


def split(line: str) -> list[list[str]]:
    """The simple commands of one line, as words, less redirections."""
    lexer = shlex.shlex(line[:MAX_LINE_LENGTH], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return split(re.sub(r"[\"'\\]", "", line))
    commands: list[list[str]] = [[]]
    redirected = False
    for word in words:
        if word and not word.strip("<>&") and word.strip("&"):
            commands[-1] = commands[-1][:-1] if commands[-1][-1:] in (["1"], ["2"]) else commands[-1]
            redirected = True
        elif word and not word.strip("();&|"):
            commands.append([])
        elif redirected:
            redirected = False
        else:
            commands[-1].append(word)
    return commands


def artisan_commands(words: Sequence[str], depth: int = 0) -> Iterator[list[str]]:
    """The artisan commands that a simple command starts, each from the command's name on."""
    program = next((word for word in words if word not in _KEYWORDS), "")
    if posixpath.basename(program) in _ONLY_TALK or depth > 4:
        return
    for position, word in enumerate(words):
        before = [earlier for earlier in words[:position] if not earlier.startswith("--")]
        if word in (*COMMANDS, *OCTANE_COMMANDS) and before:
            if "artisan" in before[-1].lower() or (":" in word and UNSET in before[-1]):
                yield list(words[position:])
                return
        elif before and MENTION.search(word) and re.fullmatch(r"-\w*c|--command|eval", words[position - 1]):
            for _, command in script_commands(word, lambda _name, _fallback: UNSET, depth + 1):
                yield command


def script_commands(script: str, lookup: Lookup, depth: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The artisan commands of a script, each with the number of its line."""
    lookup = with_assignments(script, lookup)
    terminator, runs = None, False
    for number, line in logical_lines(script):
        if terminator:
            if line.strip() == terminator:
                terminator = None
            # A here-document is only text, unless it is fed to a shell or writes a process file.
            if not runs and not _WRITTEN_COMMAND.match(line):
                continue
        elif not line.lstrip().startswith("#") and (opening := _HEREDOC.search(line)):
            terminator, runs = opening[1], bool(re.search(r"(?:\b(?:ba)?sh|ssh)\b", line))
        if MENTION.search(line):
            for words in split(expand(line, lookup)):
                yield from ((number, command) for command in artisan_commands(words, depth))


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines joined where a backslash continues them."""
    pieces: list[str] = []
    for number, line in enumerate([*re.split(r"\r\n?|\n", text), ""], 1):
        is_comment = line.lstrip().startswith("#")
        if line.rstrip().endswith("\\") and not is_comment:
            pieces.append(line.rstrip()[:-1])
        elif not (pieces and is_comment):
            yield number - len(pieces), "".join([*pieces, line])
            pieces = []
