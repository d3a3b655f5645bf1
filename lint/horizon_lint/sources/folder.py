"""The files of a checkout, less those that git ignores."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from horizon_lint.sources.git import git
from horizon_lint.sources.text import SourceFile, decode
from horizon_lint.sources.tree import MAX_FILE_BYTES, TOO_LARGE, Tree, UnreadableError, check_count

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NEVER_ENTERED = (".git", "node_modules")
MAX_BACKTRACKING_WILDCARDS = 3


class FolderTree(Tree):
    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = os.path.join(root, "")
        super().__init__(_list(self._prefix))

    def _load(self, path: str) -> SourceFile:
        location = self._prefix + path
        try:
            status = os.lstat(location)
            if stat.S_ISLNK(status.st_mode):
                location = os.path.realpath(location)
                self._check_link(path, location.removeprefix(self._prefix).replace(os.sep, "/"))
                status = os.stat(location)
            if not stat.S_ISREG(status.st_mode):
                raise UnreadableError("it is not a regular file")
            if status.st_size > MAX_FILE_BYTES:
                raise UnreadableError(TOO_LARGE)
            with open(location, "rb", buffering=0) as file:
                return SourceFile(path, file.read(status.st_size))
        except OSError as error:
            raise UnreadableError(f"it cannot be opened ({error.strerror})") from None


def _list(folder: str) -> Iterator[str]:
    """Only git knows which ignored files are tracked all the same, so it is asked where it can be."""
    listing = None
    if os.path.exists(folder + ".git"):
        options = ["--cached", "--others", "--deleted", "--exclude-standard", "--exclude=node_modules"]
        listing = git(folder, "ls-files", "-zt", *options, "--exclude=!.env.example")
    if listing is None:
        for count, path in enumerate(_walk(folder, "", [])):
            check_count(count)
            yield path
        return
    entries = os.fsdecode(listing).split("\0")[:-1]
    absent = {entry[2:] for entry in entries if entry[0] in "RS"}  # removed, or outside a sparse checkout
    # Git goes on listing the files of a tracked folder that has been replaced by a link.
    untracked = [entry[2:] for entry in entries if entry[0] == "?"]
    links = tuple(path + "/" for path in untracked if len(untracked) < len(entries) and os.path.islink(folder + path))
    has_submodules = os.path.exists(folder + ".gitmodules")
    for entry in entries:
        path = entry[2:]
        if path[-1] == "/" or (has_submodules and os.path.lexists(f"{folder}{path}/.git")):
            nested = path.rstrip("/") + "/"
            if "vendor/" not in nested and not os.path.islink(folder + nested[:-1]):
                yield from (nested + inner for inner in _list(folder + nested))
        elif path not in absent and not path.startswith(links):
            yield path


def _walk(root: str, folder: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> Iterator[str]:
    try:
        entries = {entry.name: entry for entry in os.scandir(root + folder)}
        if ".gitignore" in entries and entries[".gitignore"].is_file(follow_symlinks=False):
            ignores = [(folder, patterns(decode(Path(entries[".gitignore"]).read_bytes()).splitlines())), *ignores]
    except OSError:
        return
    for name, entry in entries.items():
        if not entry.is_dir(follow_symlinks=False):
            if name == ".env.example" or not _is_ignored(folder + name, ignores):
                yield folder + name
        elif name not in NEVER_ENTERED and not (name == "vendor" and "composer.json" in entries):
            inner = f"{folder}{name}/"
            if not _is_ignored(inner, ignores):
                yield from _walk(root, inner, ignores)


def _is_ignored(path: str, ignores: list[tuple[str, GitIgnoreSpec]]) -> bool:
    for folder, spec in ignores:
        if (verdict := spec.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False


def patterns(lines: list[str]) -> GitIgnoreSpec:
    """Patterns in the syntax of .gitignore. This passes over a line that is no pattern, or is too costly to match."""
    from contextlib import suppress

    from pathspec import GitIgnoreSpec

    valid: list[Any] = []
    for line in lines:
        if is_too_costly(line):
            continue
        with suppress(ValueError):
            valid += GitIgnoreSpec.from_lines([line.removeprefix("\ufeff")], backend="simple").patterns
    return GitIgnoreSpec(valid, backend="simple")


def is_too_costly(pattern: str) -> bool:
    """Each `**` after the first, and each `*` after a name's first, multiplies the ways to try a path."""
    names = pattern.split("/")
    counts = [names.count("**"), *(name.count("*") for name in names if name != "**")]
    return sum(count - 1 for count in counts if count) > MAX_BACKTRACKING_WILDCARDS


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file's content in one step, and keep its mode."""
    import shutil

    path = path.resolve()
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
