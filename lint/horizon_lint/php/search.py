"""Byte searches over all of an application's PHP at once. They say where to look; only a parse says what is there."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain

from horizon_lint.php.names import short_name
from horizon_lint.php.outline import GAP
from horizon_lint.sources.text import SourceFile, decode, encode

QUALIFIED = rb"[\w\\\x80-\xff]++"
_NAME_BYTES = bytes(byte for byte in range(256) if re.fullmatch(rb"[\w\x80-\xff]", bytes([byte])))
_ALIAS = re.compile(rb"as(?<=[\s/]as)\s++([\w\x80-\xff]++)\s*+[;,}]")
_LOOK_BACK = 160


class Search:
    """The text is in lower case, as PHP's names ignore case. A pattern is fast when it starts with a rare literal."""

    def __init__(self, files: list[SourceFile]) -> None:
        self.files = files
        self.text = b"\0".join([file.data for file in files]).lower()
        self._starts = [0, *accumulate(len(file.data) + 1 for file in files)]
        self._holding: dict[bytes, list[int]] = {}

    def locate(self, position: int) -> tuple[SourceFile, int]:
        number = bisect_right(self._starts, position) - 1
        return self.files[number], position - self._starts[number]

    def matches(self, pattern: bytes, holding: bytes = b"") -> Iterator[re.Match[bytes]]:
        """With `holding`, only in the files that hold that word. Searches that name one word share a pass."""
        find = re.compile(pattern).finditer
        if not holding:
            return find(self.text)
        return chain.from_iterable(find(self.text, *self._starts[n : n + 2]) for n in self._numbers_with(holding))

    def places(self, pattern: bytes, holding: bytes = b"") -> list[tuple[SourceFile, int]]:
        return [self.locate(match.start()) for match in self.matches(pattern, holding)]

    def files_with(self, word: bytes) -> list[SourceFile]:
        return [self.files[number] for number in self._numbers_with(word)]

    def holds_any(self, file: SourceFile, words: Iterable[bytes]) -> bool:
        start = self._start_of[file]
        return any(self.text.find(word, start, start + len(file.data)) >= 0 for word in words)

    @cached_property
    def _start_of(self) -> dict[SourceFile, int]:
        return dict(zip(self.files, self._starts, strict=False))

    def _numbers_with(self, word: bytes) -> list[int]:
        """A word is looked for only where a part of it has been found already."""
        text, starts = self.text, self._starts
        if word in self._holding:
            return self._holding[word]
        if part := next((known for known in self._holding if known in word), None):
            found = [n for n in self._holding[part] if text.find(word, starts[n], starts[n + 1]) >= 0]
        else:
            found, position = [], text.find(word)
            while position >= 0:
                found.append(bisect_right(starts, position) - 1)
                position = text.find(word, starts[found[-1] + 1])
        self._holding[word] = found
        return found

    def word_before(self, position: int) -> tuple[bytes, bytes]:
        """The name that ends at a position, less its namespace, and the text before that name."""
        text = self.text[max(0, position - _LOOK_BACK) : position].rstrip()
        if text.endswith(b"*/"):
            text = text[: text.rfind(b"/*")].rstrip()
        before = text.rstrip(_NAME_BYTES)
        return text[len(before) :], before

    @cached_property
    def aliases(self) -> dict[bytes, set[bytes]]:
        """The other names that `use ... as` gives to a short name, anywhere."""
        found = defaultdict(set)
        for match in _ALIAS.finditer(self.text):
            found[self.word_before(match.start())[0]].add(match[1])
        return found

    def spellings(self, name: str) -> set[bytes]:
        short = encode(short_name(name)).lower()
        return {short, *self.aliases.get(short, ())}

    def _by_name(self, pattern: bytes) -> dict[bytes, list[int]]:
        found = defaultdict(list)
        for match in self.matches(pattern):
            found[match[1].rpartition(b"\\")[2]].append(match.start())
        return found

    @cached_property
    def extended(self) -> dict[bytes, list[int]]:
        """Where each short name follows `extends`."""
        return self._by_name(rb"xtends%b(%b)" % (GAP, QUALIFIED))

    @cached_property
    def instantiated(self) -> dict[bytes, list[int]]:
        """Where each short name follows `new`."""
        return self._by_name(rb"new\b%b(\$?%b)" % (GAP, QUALIFIED))

    @cached_property
    def class_constants(self) -> dict[bytes, list[int]]:
        """Where each short name stands before `::class`."""
        found = defaultdict(list)
        for match in self.matches(rb"::\s*+class\b"):
            found[self.word_before(match.start())[0]].append(match.start())
        return found

    @cached_property
    def namespaces(self) -> dict[str, list[SourceFile]]:
        found: dict[str, list[SourceFile]] = defaultdict(list)
        for match in self.matches(rb"namespace\b%b(%b)%b[;{]" % (GAP, QUALIFIED, GAP)):
            members, file = found[decode(match[1])], self.locate(match.start())[0]
            if not members or members[-1] is not file:
                members.append(file)
        named = {file for files in found.values() for file in files}
        found[""] = [file for file in self.files if file not in named]
        return found


def places_in(files: list[SourceFile], pattern: bytes) -> list[tuple[SourceFile, int]]:
    """Like `places`, in only these files."""
    return [(file, match.start()) for file in files for match in re.finditer(pattern, file.data.lower())]
