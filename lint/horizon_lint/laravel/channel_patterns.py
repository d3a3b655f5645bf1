"""Whether a `Broadcast::channel` pattern can match a name that is only partly known.

A pattern is a regular expression from the repository, so it is never run. Instead, sets of positions in the name are
carried through it, which takes polynomial time however the pattern is written.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

MAX_PATTERN_LENGTH = 300
type Step = Callable[[int], frozenset[int]]
"""From a position in the name to those where a piece of the pattern can end."""

_TOKEN = re.compile(r"\{.*?\}|\(\?:|\[[^\[\]]+\]|\\.|.", re.DOTALL)
# A part that is decided at run time is one or more words, joined by dots. It takes two positions.
_WORD_START, _WORD_REST = "<start>", "<rest>"


class UnreadablePatternError(Exception):
    pass


def can_match(pattern: str, parts: Sequence[str | None], literal_dots: bool) -> bool:
    """True as well when the pattern cannot be read."""
    name = [character for part in parts for character in ([_WORD_START, _WORD_REST] if part is None else part)]
    if max(len(pattern), len(name)) > MAX_PATTERN_LENGTH:
        return True
    tokens = _TOKEN.findall(pattern)[::-1]

    def character(accepts: Callable[[str], object], *, only_a_dot: bool = False) -> Step:
        def step(at: int) -> frozenset[int]:
            if at < len(name) and name[at] == _WORD_START:
                return frozenset(() if only_a_dot else (at + 1, at + 2))
            if at < len(name) and name[at] == _WORD_REST:
                return frozenset([*(() if only_a_dot else (at, at + 1)), *([at - 1] if accepts(".") else ())])
            return frozenset([at + 1] if at < len(name) and accepts(name[at]) else [])

        return step

    def then(steps: list[Step]) -> Step:
        def step(at: int) -> frozenset[int]:
            positions = frozenset([at])
            for following in steps:
                positions = frozenset(end for position in positions for end in following(position))
            return positions

        return cache(step)

    def repeated(inner: Step, symbol: str) -> Step:
        def step(at: int) -> frozenset[int]:
            found = set(inner(at))
            waiting = list(found) if symbol != "?" else []
            while waiting:
                fresh = inner(waiting.pop()) - found
                found |= fresh
                waiting += fresh
            return frozenset(found | {at} if symbol != "+" else found)

        return cache(step)

    def atom(token: str) -> Step:
        if token in ("(", "(?:"):
            options = [sequence()]
            while tokens and tokens[-1] == "|":
                tokens.pop()
                options.append(sequence())
            if not tokens or tokens.pop() != ")":
                raise UnreadablePatternError
            return cache(lambda at: frozenset().union(*(option(at) for option in options)))
        if len(token) > 1 and token[0] == "{":
            return repeated(character(lambda found: found != "."), "+")
        if len(token) > 1 and (token[0] == "[" or token[1] in "dw" or not token[1].isalnum()):
            return character(re.compile(token).fullmatch)
        if len(token) > 1 or token in "*+?^$[]{}/\\":
            raise UnreadablePatternError
        is_wild = token == "." and not literal_dots
        return character(lambda found: is_wild or found == token, only_a_dot=token == "." and literal_dots)

    def sequence() -> Step:
        steps: list[Step] = []
        while tokens and tokens[-1] not in "|)":
            step = atom(tokens.pop())
            steps.append(repeated(step, tokens.pop()) if tokens and tokens[-1] in "*+?" else step)
        return then(steps)

    try:
        whole = sequence()
    except UnreadablePatternError, re.error:
        return True
    return bool(tokens) or len(name) in whole(0)
