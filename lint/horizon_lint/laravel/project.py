"""One application's files, and what does not vary with the environment."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from horizon_lint.laravel.composer import NEWEST, Composer
from horizon_lint.laravel.dotenv import Layer, Variables, env_layer
from horizon_lint.laravel.hierarchy import ANCESTORS
from horizon_lint.php.files import PhpFile, is_text
from horizon_lint.php.index import Index
from horizon_lint.sources.layout import php_paths
from horizon_lint.sources.text import Problem, SourceFile, Span
from horizon_lint.sources.tree import Tree


class DeclaredWorker(NamedTuple):
    name: str
    connection: str | None
    queues: tuple[str, ...]
    timeout: int
    span: Span


class Given(NamedTuple):
    """What the user says about an application, by flags or settings."""

    environments: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    exclude: tuple[str, ...] = ()
    octane: bool | None = None
    isolate: tuple[tuple[str, ...], ...] = ()
    workers: tuple[DeclaredWorker, ...] = ()
    parse_everything: bool = False


class Project:
    """With `similar`, another version of the application, work on code that is the same in both is done once."""

    def __init__(self, tree: Tree, root: str, given: Given, similar: Project | None = None) -> None:
        self.tree = tree
        self.root = root
        self.given = given
        self.composer = Composer(tree, root)
        self.horizon_is_stale = self.composer.lacks("laravel/horizon") and root + "config/horizon.php" in tree.paths
        """Its configuration is still there, but the lock file shows that it is not installed."""
        if root + "config/horizon.php" in tree.paths:
            self.composer.versions.setdefault("laravel/horizon", NEWEST)
        self.has_horizon = self.composer.has("laravel/horizon")
        paths = self.included(php_paths(tree, root, self.composer.local_folders))
        self.php_files = [file for path in paths if (file := tree.file(path))]
        code = [file for file in self.php_files if not file.path.startswith(root + "config/")]
        self._other_files: dict[str, PhpFile] = {}
        self._env_files: dict[str, Layer | None] = {}
        self.memory: dict[Hashable, Any] = {}
        self.earlier = similar if similar and similar.composer.files == self.composer.files else None
        if self.earlier and self.earlier.index.search.files == code:
            self.index: Index = self.earlier.index
            self.memory = self.earlier.memory
        else:
            self.index = Index(code, ANCESTORS, whole=given.parse_everything)
            if similar:
                self.index.loaded |= {file: similar.index.loaded[file] for file in code if file in similar.index.loaded}

    def included(self, paths: Sequence[str]) -> Sequence[str]:
        if not self.given.exclude:
            return paths
        from horizon_lint.sources.folder import patterns

        excluded = patterns(list(self.given.exclude))
        return [path for path in paths if not excluded.match_file(path.removeprefix(self.root))]

    def php(self, path: str) -> PhpFile | None:
        """A PHP file, by its path from the repository's root."""
        source = self.tree.file(path) if path.endswith(".php") else None
        if source is None:
            return None
        if path not in self._other_files:
            problem = self.tree.problems.get(path)
            whole = self.given.parse_everything
            self._other_files[path] = (
                PhpFile(source, whole=whole, problem=problem)
                if problem or path.startswith(self.root + "config/")
                else self.index.load(source)
            )
        return self._other_files[path]

    @cached_property
    def module_config_paths(self) -> list[str]:
        return [file.path for file in self.index.search.files if "onfig/" in file.path]

    def own_file(self, path: str) -> SourceFile | None:
        return self.tree.file(self.root + path)

    def anchor(self, *paths: str, word: str = "") -> Span:
        """A place for a finding that has no line of its own: the first of these files that exists."""
        candidates = (*paths, "composer.json", "config/horizon.php", "config/queue.php", "artisan")
        file = next(filter(None, map(self.own_file, candidates)))
        return file.find(word) if word else file.line(1)

    @cached_property
    def env_names(self) -> list[str]:
        """What follows `.env.` in the names of the application's env files."""
        prefix = self.root + ".env."
        return [
            name for path in self.tree.paths if path.startswith(prefix) and "/" not in (name := path[len(prefix) :])
        ]

    def env_file(self, name: str) -> Layer | None:
        if name not in self._env_files:
            file = self.own_file(f".env.{name}")
            self._env_files[name] = env_layer(file, "example" if name == "example" else "setting") if file else None
        return self._env_files[name]

    def variables(self, environment: str, containers: Layer | None = None) -> Variables:
        files = self.env_file(environment), containers, self.env_file("example")
        judged = Layer.of("the environment being judged", {"APP_ENV": environment})
        return Variables([judged, *self.given.layers, *filter(None, files)])

    def problems(self) -> list[Problem]:
        """What was needed and could not be read. Complete only once the analysis is."""
        for file in self.php_files:
            if file.path in self.tree.problems or not is_text(file.data):
                self.php(file.path)
        files = (*self.index.loaded.values(), *self._other_files.values())
        found = {file.path: file.problem for file in files if file.problem}
        others = (problem for path, problem in self.tree.problems.items() if path.startswith(self.root))
        return [*({problem.span.path: problem for problem in others} | found).values(), *self.composer.problems]
