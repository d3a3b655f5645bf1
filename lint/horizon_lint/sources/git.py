"""Asking git, and reading a commit without checking it out."""

import os
import posixpath
import subprocess

from horizon_lint.errors import RunError
from horizon_lint.sources.text import SourceFile
from horizon_lint.sources.tree import MAX_FILE_BYTES, TOO_LARGE, Tree, UnreadableError

# A repository's own configuration must not make git start a program.
GIT = ("git", "-c", "core.fsmonitor=false", "--no-optional-locks")
LINK_MODE = b"120000"


def git(root: str, *arguments: str) -> bytes | None:
    """What the command prints, or None when it fails or git is not installed."""
    # Hooks export these as paths relative to a folder that may not be `root`.
    variables = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        done = subprocess.run([*GIT, *arguments], cwd=root, env=variables, capture_output=True, check=False)
    except OSError:
        return None
    return None if done.returncode else done.stdout


def commit_of(root: str, ref: str) -> str | None:
    found = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found.decode().strip() if found else None


def merge_base(root: str, ref: str, head: str = "HEAD") -> str:
    import shlex

    shallow = git(root, "rev-parse", "--is-shallow-repository")
    if shallow is None:
        raise RunError(f"comparing with a base commit needs git and a git repository, and {root} is not one")
    is_shallow = shallow.strip() == b"true"
    if (commit := commit_of(root, ref)) is None:
        branch = ref.removeprefix("origin/")
        wanted = f"{branch}:refs/remotes/{ref}" if branch != ref else ref if len(ref) >= 40 else f"{ref}:{ref}"
        wanted = "" if "~" in ref or "^" in ref else f" {shlex.quote(wanted)}"
        raise RunError(f'git does not know "{ref}"; run `git fetch {"--unshallow " * is_shallow}origin{wanted}`')
    if found := git(root, "merge-base", commit, head):
        return found.decode().strip()
    if is_shallow:
        raise RunError(
            f'this clone is too shallow to find where it left "{ref}"; run `git fetch --unshallow origin`, '
            "or check out with `fetch-depth: 0`"
        )
    raise RunError(f'"{ref}" and {head} have no commit in common')


class CommitTree(Tree):
    """A commit's files. Those that `similar` has read with the same content are shared, not fetched again."""

    def __init__(self, root: str, commit: str, similar: Tree | None = None) -> None:
        listing = git(root, "ls-tree", "-rz", "--full-tree", commit)
        if listing is None:
            raise RunError(f"git cannot read the commit {commit}; run `git fetch origin {commit}`")
        self._entries: dict[str, tuple[bytes, str]] = {}
        self._submodules: list[str] = []
        for entry in listing.split(b"\0")[:-1]:
            details, path = entry.split(b"\t", 1)
            mode, kind, name = details.split()
            if kind == b"blob":
                self._entries[os.fsdecode(path)] = mode, name.decode()
            else:
                self._submodules.append(os.fsdecode(path) + "/")
        # A commit does not hold its submodules' files, so the checked-out ones stand in.
        inside = tuple(self._submodules)
        super().__init__([*self._entries, *(p for p in (similar.paths if similar else ()) if p.startswith(inside))])
        self._root = root
        self._similar = similar
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()
            self._reader = None

    def _load(self, path: str) -> SourceFile:
        if path not in self._entries:
            assert self._similar
            return self._similar.file(path) or SourceFile(path, b"")
        mode, name = self._entries[path]
        if mode == LINK_MODE:
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(self._blob(name))))
            self._check_link(path, target)
            mode, name = self._entries.get(target, (LINK_MODE, ""))
            if mode == LINK_MODE:
                raise UnreadableError("it is a link to another link")
        elif self._similar and (file := self._similar.loaded(path)) and _blob_name(file.data, len(name)) == name:
            return file
        return SourceFile(path, self._blob(name))

    def _blob(self, name: str) -> bytes:
        if self._reader is None:
            command = [*GIT, "cat-file", "--batch"]
            self._reader = subprocess.Popen(command, cwd=self._root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        ask, answer = self._reader.stdin, self._reader.stdout
        assert ask
        assert answer
        ask.write(name.encode() + b"\n")
        ask.flush()
        size = answer.readline().rpartition(b" ")[2].strip()
        if not size.isdigit():
            raise UnreadableError("this clone does not hold its content")
        if int(size) > MAX_FILE_BYTES:
            self._reader.kill()
            self.close()
            raise UnreadableError(TOO_LARGE)
        return answer.read(int(size) + 1)[:-1]


def _blob_name(data: bytes, digits: int) -> str:
    import hashlib

    return hashlib.new("sha1" if digits == 40 else "sha256", b"blob %d\0%b" % (len(data), data)).hexdigest()
