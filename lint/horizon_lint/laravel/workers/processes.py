"""Which files of a repository start this application's processes in production."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property

from horizon_lint.errors import blaming
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.workers import formats
from horizon_lint.laravel.workers.commands import Command
from horizon_lint.laravel.workers.formats import Context, Start
from horizon_lint.laravel.workers.shell import UNSET
from horizon_lint.sources.layout import application_roots, is_foreign
from horizon_lint.sources.text import SourceFile, encode


def _containers(file: SourceFile, context: Context) -> Iterator[Start]:
    from horizon_lint.laravel.workers import containers

    return containers.read(file, context)


READERS: dict[str, Callable[[SourceFile, Context], Iterator[Start]]] = {
    r".*\.(?:conf|ini)": formats.supervisord,
    r".*\.service": formats.systemd,
    r"procfile(?:\..*)?": formats.procfile,
    r"fly(?:\..*)?\.toml": formats.fly,
    r".*\.ya?ml": _containers,
    r"(?:.*\.)?(?:docker|container)file(?:[.-].*)?": formats.dockerfile,
    r".*\.(?:sh|bash|cron)|run|[\w-]*(?:entrypoint|start|worker|queue|horizon|cron)[\w-]*": formats.script,
}
_FILE_NAME = re.compile("|".join(f"({pattern})" for pattern in READERS))
_OTHER_ENDINGS = (".php", ".js", ".ts", ".tsx", ".vue", ".json", ".md", ".css", ".png", ".svg", ".jpg", ".html")
_NOT_PRODUCTION = re.compile(
    r"(?<![a-z])(?:dev|development|devcontainer|ddev|lando|local|sail|override|debug|tests?|testing|e2e|ci|circleci"
    r"|github|gitea|docs?|documentation|examples?|samples?|stubs?|fixtures)(?![a-z])"
)
_UNIX_FOLDERS = re.compile(r"usr/local/")


class Processes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tree = project.tree
        self._variables = project.variables("production")

    @cached_property
    def _files(self) -> list[tuple[SourceFile, int]]:
        """Each candidate, with the number of its reader."""
        paths = self._project.included([path for path in self._tree.paths if not path.endswith(_OTHER_ENDINGS)])
        named = ((path, _FILE_NAME.fullmatch(posixpath.basename(path).lower())) for path in paths)
        found = ((self._tree.file(path), match) for path, match in named if match and self._may_be_production(path))
        return [(file, (match.lastindex or 1) - 1) for file, match in found if file]

    def _may_be_production(self, path: str) -> bool:
        root = self._project.root
        own_part = _UNIX_FOLDERS.sub("", path.removeprefix(root).lower())
        if _NOT_PRODUCTION.search(own_part) or is_foreign(self._tree, path, root if path.startswith(root) else ""):
            return False
        chart, is_template, _ = ("/" + path).partition("/templates/")
        if is_template and path.endswith((".yml", ".yaml")):
            return f"{chart}/Chart.yaml"[1:] in self._tree.paths
        if re.fullmatch(r"(.*compose)(\.ya?ml)", path):
            stem = path.rpartition(".")[0]
            siblings = (
                f"{stem}{s}{word}.{e}" for s in ".-" for word in ("prod", "production") for e in ("yml", "yaml")
            )
            return not any(sibling in self._tree.paths for sibling in siblings)
        return not path.startswith(root + "storage/")

    def commands(self, mention: bytes) -> list[Command]:
        """The commands of the files that hold this pattern. Reading only those spares most runs a YAML parser."""
        composer = self._project.composer
        words = f"{composer.name.rpartition('/')[2]} {self._variables.get('APP_NAME') or ''}".lower()
        context = Context(
            self._lookup, {*re.findall(r"[a-z0-9]+", words), re.sub(r"\W", "", words)} - {"laravel"}, self._builds
        )
        found: list[Command] = []
        for file, reader in self._files:
            if re.search(mention, file.data):
                with blaming(file.path):
                    starts = [
                        start for start in [*READERS.values()][reader](file, context) if self._is_ours(file, start)
                    ]
                seen: Counter[tuple[str, str]] = Counter()
                for start in starts:
                    name = start.name or file.path.removeprefix(self._project.root)
                    seen[name, start.words[0]] += 1
                    name += f"#{seen[name, start.words[0]]}" if seen[name, start.words[0]] > 1 else ""
                    span = file.find(start.words[0], start.line)
                    found.append(Command(tuple(start.words), name, start.source, span, start.restarted))
        return found

    def _lookup(self, name: str, fallback: str | None) -> str:
        layer = self._variables.layer_of(name)
        setting = re.compile(rb"\b%b(?:\s*=|:\s|\s*$)" % re.escape(encode(name)), re.MULTILINE)
        if not (layer and layer.kind == "setting"):
            # Another process file may give it a value for each container that runs this one.
            if any(file.path.endswith("ml") and setting.search(file.data) for file, _ in self._files):
                return UNSET
        value = self._variables.get(name)
        return value if value and re.fullmatch(r"[\w,.:{}-]+", value) else fallback if fallback is not None else UNSET

    def _builds(self, image: str) -> bool:
        pipelines = (
            path for path in self._tree.paths if path.startswith((".github/workflows/", ".gitlab-ci", "Makefile"))
        )
        return any(file and encode(image) in file.data.lower() for file in map(self._tree.file, pipelines))

    @cached_property
    def _roots(self) -> list[str]:
        return application_roots(self._tree)

    def _is_ours(self, file: SourceFile, start: Start) -> bool:
        """With several applications, a file belongs to the one that its build context or its path names."""
        if len(self._roots) < 2:
            return True
        named = [root for root in self._roots if root]
        for owners in (
            [root for root in named if start.hint.startswith(root)],
            [root for root in named if file.path.startswith(root)],
            [
                root
                for root in named
                if re.search(
                    rf"(?<![\w-]){re.escape(posixpath.basename(root[:-1]))}(?![a-z])", f"{start.hint} {file.path}"
                )
            ],
        ):
            if owners:
                return max(owners, key=len) == self._project.root
        return self._project.root == "" or "" not in self._roots
