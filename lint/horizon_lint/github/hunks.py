"""The lines of a diff that can take a comment, numbered as in the new version."""

import codecs
import os
import re
import sys
from collections.abc import Container
from typing import NamedTuple

from horizon_lint.errors import RunError
from horizon_lint.sources.git import git

_HEADER = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
_NEW_NAME = re.compile(rb'^\+\+\+ (?:"b/(.*)"|b/(.*?))\t?$', re.MULTILINE)
# GitHub's way of drawing a diff, whatever the user's configuration says.
_DIFF = "diff -U3 -M --inter-hunk-context=0 --no-ext-diff --no-textconv --no-color --dst-prefix=b/ --ignore-submodules"


class Hunk(NamedTuple):
    """`lines` include the context."""

    lines: range
    added: Container[int]


type Diff = dict[str, list[Hunk]]


def hunks_of(patch: str) -> list[Hunk]:
    hunks = []
    added: set[int] = set()
    number = 0
    for line in patch.split("\n"):
        if header := _HEADER.match(line):
            number, added = int(header[1]), set()
            hunks.append(Hunk(range(number, number + int(header[2] or 1)), added))
        elif not line.startswith(("-", "\\")):
            if line.startswith("+"):
                added.add(number)
            number += 1
    return hunks


def local_diff(root: str, base: str, head: str | None) -> Diff:
    """From one commit to another, or to the work tree."""
    # Reading the work tree would otherwise start the programs that the repository names as filters.
    filters = os.fsdecode(git(root, "config", "--name-only", "--get-regexp", r"^filter\.") or b"").splitlines()
    unfiltered = [word for name in filters for word in ("-c", f"{name}=")]
    output = git(root, *unfiltered, *_DIFF.split(), base, *filter(None, [head]), "--")
    if output is None:
        raise RunError(f"git cannot compare {head or 'the work tree'} with {base}")
    diff: Diff = {}
    for section in output.split(b"\ndiff --git "):
        if name := _NEW_NAME.search(section):
            path = name[2] or codecs.decode(name[1], "unicode_escape").encode("latin-1")
            diff[os.fsdecode(path)] = hunks_of(section[name.end() :].decode("latin-1"))
    untracked = None if head else git(root, "ls-files", "-z", "--others", "--exclude-standard")
    every_line = range(1, sys.maxsize)
    return diff | {os.fsdecode(path): [Hunk(every_line, every_line)] for path in (untracked or b"").split(b"\0")[:-1]}
