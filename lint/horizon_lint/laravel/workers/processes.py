"""Which files of a repository start this application's processes in production."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from itertools import islice

from horizon_lint.errors import blaming
from horizon_lint.laravel.dotenv import Layer
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.workers import formats
from horizon_lint.laravel.workers.commands import Command
from horizon_lint.laravel.workers.formats import Context, Start
from horizon_lint.laravel.workers.shell import WORK_COMMAND
from horizon_lint.laravel.workers.variables import UNSET, container_values
from horizon_lint.sources.layout import application_roots, is_foreign
from horizon_lint.sources.text import SourceFile, encode
from horizon_lint.sources.tree import UnreadableError

type Reader = Callable[[SourceFile, Context], Iterator[Start]]

MAX_COMMANDS = 500


def _containers(file: SourceFile, context: Context) -> Iterator[Start]:
    from horizon_lint.laravel.workers import containers

    return containers.read(file, context)


READERS: list[tuple[str, Reader]] = [
    (r".*\.(?:conf|ini)", formats.supervisord),
    (r".*\.service", formats.systemd),
    (r"procfile(?:\..*)?", formats.procfile),
    (r"fly(?:\..*)?\.toml", formats.fly),
    (r".*\.ya?ml", _containers),
    (r"(?:.*\.)?(?:ecosystem|pm2|railway|nixpacks|railpack)\b.*\.(?:[cm]?js|json|toml)", formats.quoted_commands),
    (r".*task[-_]?def.*\.json|.*\.(?:tf|hcl|nomad)", formats.quoted_commands),
    (r"(?:.*\.)?(?:docker|container)file(?:[.-].*)?", formats.dockerfile),
    (r".*\.(?:sh|bash|cron)|run|[\w-]*(?:entrypoint|start|worker|queue|horizon|cron)[\w-]*", formats.script),
]
_FILE_NAME = re.compile("|".join(f"({pattern})" for pattern, _ in READERS))
_OTHER_ENDINGS = (".php", ".ts", ".tsx", ".vue", ".md", ".css", ".png", ".svg", ".jpg", ".html")
_TEMPLATE_ENDINGS = (".conf.j2", ".conf.template", ".conf.tpl", ".ini.j2", ".service.j2")
_YAML_ENDINGS = (".yml", ".yaml")
_NOT_PRODUCTION = re.compile(
    r"(?<![a-z])(?:dev|development|devcontainer|ddev|lando|local|sail|override|debug|tests?|testing|e2e|ci|circleci"
    r"|github|gitea|docs?|documentation|examples?|samples?|stubs?|fixtures|smoke|benchmarks?)(?![a-z])"
)
_PIPELINES = (".github/workflows/", ".gitlab-ci", "Makefile")


def _reader_of(path: str) -> Reader | None:
    name = path.rpartition("/")[2].lower()
    match = _FILE_NAME.fullmatch(name.rpartition(".")[0] if name.endswith(_TEMPLATE_ENDINGS) else name)
    return READERS[match.lastindex - 1][1] if match and match.lastindex else None


class Processes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tree = project.tree
        self._variables = project.variables("production")

    @cached_property
    def _files(self) -> dict[SourceFile, Reader]:
        paths = self._project.included([path for path in self._tree.paths if not path.endswith(_OTHER_ENDINGS)])
        return {
            file: reader
            for path in paths
            if (reader := _reader_of(path)) and self._may_be_production(path) and (file := self._tree.file(path))
        }

    def _may_be_production(self, path: str) -> bool:
        root = self._project.root
        if _NOT_PRODUCTION.search(path.removeprefix(root).lower().replace("usr/local/", "")):
            return False
        if path.startswith(root + "storage/") or is_foreign(self._tree, path, root if path.startswith(root) else ""):
            return False
        if not path.endswith(_YAML_ENDINGS):
            return True
        chart, is_template, _ = f"/{path}".partition("/templates/")
        if is_template:  # outside a Helm chart, these deploy other people's applications
            return f"{chart}/Chart.yaml".removeprefix("/") in self._tree.paths
        return not self._has_production_twin(path)

    def _has_production_twin(self, path: str) -> bool:
        """A plain Compose file beside a production one is for development."""
        folder, name = posixpath.split(path)
        return name.rpartition(".")[0].endswith("compose") and any(
            posixpath.join(folder, stem + suffix + ending) in self._tree.paths
            for stem in (name.rpartition(".")[0], "compose", "docker-compose")
            for suffix in (".prod", "-prod", ".production", "-production")
            for ending in _YAML_ENDINGS
        )

    def commands(self, mention: bytes) -> list[Command]:
        """The commands of the files that hold this pattern. Reading only those spares most runs a YAML parser."""
        found: list[Command] = []
        for file, reader in self._files.items():
            if re.search(mention, file.data):
                with blaming(file.path):
                    found += self._commands_of(file, reader)
        return found

    def _commands_of(self, file: SourceFile, reader: Reader) -> Iterator[Command]:
        seen: Counter[tuple[str, str]] = Counter()
        for start in self._read(file, reader):
            if self._is_ours(file, start):
                name, command = start.name or file.path.removeprefix(self._project.root), start.words[0]
                seen[name, command] += 1
                if seen[name, command] > 1:
                    name += f"#{seen[name, command]}"
                yield Command(tuple(start.words), name, start.source, file.find(command, start.line), start.restarted)

    def _read(self, file: SourceFile, reader: Reader) -> list[Start]:
        try:
            starts = list(islice(reader(file, self._context), MAX_COMMANDS + 1))
            if len(starts) > MAX_COMMANDS:
                raise UnreadableError(f"it starts more than the limit of {MAX_COMMANDS} commands")
        except UnreadableError as error:
            self._tree.report(file, str(error))
            # What it would start is unknown, and an unknown worker may read any queue.
            command = WORK_COMMAND.search(file.text)
            return [Start([command[0], UNSET], "", "unreadable", 1)] if command else []
        return starts

    @cached_property
    def _context(self) -> Context:
        title = f"{self._project.composer.name.rpartition('/')[2]} {self._variables.get('APP_NAME') or ''}".lower()
        names = {*re.findall(r"[a-z0-9]+", title), re.sub(r"\W", "", title)} - {"laravel"}
        return Context(cache(self._lookup), names, cache(self._builds))

    def _lookup(self, name: str, fallback: str | None) -> str:
        layer = self._variables.layer_of(name)
        if not (layer and layer.kind == "setting") and self._container_values.get(name, {fallback}) != {fallback}:
            return UNSET  # each container may have another value
        if value := self._variables.get(name):
            # Other characters could turn one word into several.
            return value if re.fullmatch(r"[\w,.:{}-]+", value) else UNSET
        return UNSET if fallback is None else fallback

    @cached_property
    def _container_values(self) -> dict[str, set[str]]:
        return container_values(file.text for file in self._files if file.path.endswith(_YAML_ENDINGS))

    @cached_property
    def container_layer(self) -> Layer:
        """The queue settings that every container which sets them agrees on. They beat any .env in the image."""
        files = [file for file in self._files if file.path.endswith(_YAML_ENDINGS) and b"QUEUE" in file.data]
        agreed = {
            name: [*values]
            for name, values in container_values(file.text for file in files).items()
            if "QUEUE" in name and len(values) == 1 and UNSET not in values
        }
        return Layer("example", "the containers' environment", agreed)

    def _builds(self, image: str) -> bool:
        pipelines = (self._tree.file(path) for path in self._tree.paths if path.startswith(_PIPELINES))
        return any(file and encode(image) in file.data.lower() for file in pipelines)

    @cached_property
    def _roots(self) -> list[str]:
        return application_roots(self._tree)

    def _is_ours(self, file: SourceFile, start: Start) -> bool:
        """With several applications, a file belongs to the one that its build context or its path names."""
        if len(self._roots) < 2:
            return True
        folders = [root for root in self._roots if root]
        owners = (
            [root for root in folders if start.hint.startswith(root)]
            or [root for root in folders if file.path.startswith(root)]
            or [root for root in folders if _mentions(f"{start.hint} {file.path}", root)]
        )
        if owners:
            return max(owners, key=len) == self._project.root
        return self._project.root == "" or "" not in self._roots


def _mentions(text: str, folder: str) -> bool:
    name = posixpath.basename(folder.rstrip("/"))
    return bool(re.search(rf"(?<![\w-]){re.escape(name)}(?![a-z])", text))
