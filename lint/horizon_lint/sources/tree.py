"""A set of files, whatever holds them."""

import posixpath
from collections.abc import Iterable, Mapping

from horizon_lint.errors import RunError
from horizon_lint.sources.text import Problem, SourceFile, Span

MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_FILES = 200_000
TOO_LARGE = "it is larger than the limit of 8 MB"


class UnreadableError(Exception):
    """The message says why."""


def check_count(count: int) -> None:
    if count > MAX_FILES:
        raise RunError(f"the repository has more than {MAX_FILES:,} files, which is the limit")


def is_env_file(path: str) -> bool:
    name = posixpath.basename(path)
    return name.startswith(".env") or name.endswith(".env")


class Tree:
    """Paths count from the repository's root, with `/`. Nothing outside `paths` is ever read."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = dict.fromkeys(sorted(paths))
        check_count(len(self.paths))
        self.problems: dict[str, Problem] = {}
        self._files: dict[str, SourceFile] = {}

    def file(self, path: str) -> SourceFile | None:
        """The file, or None when there is none. One that cannot be read is empty, and is noted in `problems`."""
        if (file := self._files.get(path)) is None and path in self.paths:
            try:
                file = self._load(path)
            except UnreadableError as error:
                file = SourceFile(path, b"")
                self.report(file, str(error))
            self._files[path] = file
        return file

    def report(self, file: SourceFile, reason: str) -> None:
        self.problems[file.path] = Problem(Span(file, 0, 0), reason)

    def loaded(self, path: str) -> SourceFile | None:
        return self._files.get(path)

    def _load(self, path: str) -> SourceFile:
        raise NotImplementedError

    def _check_link(self, link: str, target: str) -> None:
        """A link may not lead to an unlisted file, nor pass off an env file as one that may be quoted."""
        if target not in self.paths:
            raise UnreadableError("it is a link that does not lead to a file of the repository")
        if is_env_file(target) and (not is_env_file(link) or posixpath.basename(target) == ".env"):
            raise UnreadableError("it is a link to an env file")


class MemoryTree(Tree):
    """Files held in memory, laid over another tree if one is given."""

    def __init__(self, contents: Mapping[str, bytes], under: Tree | None = None) -> None:
        super().__init__({*contents, *(under.paths if under else ())})
        self._contents = contents
        self._under = under

    def _load(self, path: str) -> SourceFile:
        if path in self._contents:
            return SourceFile(path, self._contents[path])
        assert self._under
        file = self._under.file(path)
        assert file
        if not file.data and (problem := self._under.problems.get(path)):
            raise UnreadableError(problem.reason)
        return file
