"""Compose services, Kubernetes containers, and other YAML that gives a container a command."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from yaml import Node

from horizon_lint.laravel.workers.formats import DEVELOPMENT_NAME, Context, Start
from horizon_lint.laravel.workers.shell import WORK_COMMAND, artisan_commands, line_commands, lines_of, split
from horizon_lint.laravel.workers.variables import UNSET, Lookup, expand
from horizon_lint.laravel.workers.yaml_nodes import (
    NotYamlError,
    documents,
    entries,
    items,
    line_of,
    scalar,
    values_under,
)
from horizon_lint.sources.text import SourceFile

_GROUP_KEYS = ("services", "servers", "workers", "containers", "apps")
_COMMAND_KEYS = ("entrypoint", "script", "command", "args", "cmd", "startCommand", "dockerCommand", "run_command")
_GENERIC_IMAGE_WORDS = frozenset("app api backend web worker queue horizon laravel php frankenphp server".split())


class Service(NamedTuple):
    name: str
    source: str
    options: dict[str, Node]
    restarted: bool

    def text(self, key: str) -> str:
        return scalar(self.options.get(key)) or ""

    @property
    def image(self) -> str:
        """Less its tag or digest."""
        return re.sub(r"[:@][^/]*$", "", self.text("image").lower()[:300])


def read(file: SourceFile, context: Context) -> Iterator[Start]:
    try:
        services = [service for root in documents(file) for service in _services(root, file.path)]
    except NotYamlError:
        if "{{" not in file.text and "{%" not in file.text:
            raise
        yield from _in_template(file)
        return
    own_images = {service.image for service in services if _is_own(service, context)}
    for service in services:
        nodes = [service.options[key] for key in _COMMAND_KEYS if key in service.options]
        for words in _commands(nodes, _with_environment(service, context.lookup)):
            if _is_for_production(service) and not _is_foreign(service.image, own_images, context):
                hint = _folders(service, file.path)
                yield Start(words, service.name, service.source, line_of(nodes[0]), service.restarted, hint)


def _in_template(file: SourceFile) -> Iterator[Start]:
    """What a template starts cannot be worked out, so it may read any queue."""
    for number, line in enumerate(lines_of(file.text), 1):
        if (command := WORK_COMMAND.search(line.partition("#")[0])) and "grep" not in line:
            yield Start([command[0], UNSET], "", "kubernetes", number)


def _services(root: Node, path: str) -> Iterator[Service]:
    groups = list(values_under(root, _GROUP_KEYS))
    if posixpath.basename(path).startswith("values"):
        groups.append(("containers", root))  # a Helm chart's values, which its templates turn into containers
    is_one_off = scalar(entries(root).get("kind")) == "Job"
    seen = set()
    for key, group in groups:
        for name, node in [*entries(group).items(), *(("", item) for item in items(group))]:
            if (id(node), name) in seen:
                continue
            seen.add((id(node), name))
            options = entries(node)
            name = scalar(options.get("name")) or name
            if key == "containers":
                yield Service(name, "kubernetes", options, not is_one_off)
            else:
                has_policy = key in ("workers", "apps") or "restart_policy" in entries(options.get("deploy"))
                yield Service(
                    name, "compose", options, has_policy or scalar(options.get("restart")) not in (None, "no")
                )


def _folders(service: Service, path: str) -> str:
    """The build context from the repository's root, and then other paths that may name an application."""
    build = entries(service.options.get("build"))
    context = service.text("build") or scalar(build.get("context"))
    folder = posixpath.normpath(posixpath.join(posixpath.dirname(path), context)) + "/" if context else ""
    return " ".join([folder, scalar(build.get("dockerfile")) or "", service.text("working_dir")])


def _is_for_production(service: Service) -> bool:
    profiles = [scalar(profile) or "" for profile in items(service.options.get("profiles"))]
    if "sail-" in service.image or (profiles and all(map(DEVELOPMENT_NAME.search, profiles))):
        return False
    return scalar(entries(service.options.get("deploy")).get("replicas")) != "0"


def _words_of(image: str) -> set[str]:
    name = image.rpartition("/")[2]
    return {*re.findall(r"[a-z]+", name), *re.findall(r"[a-z0-9]+", name)}


def _is_own(service: Service, context: Context) -> bool:
    return "build" in service.options or bool(_words_of(service.image) & context.names)


def _is_foreign(image: str, own_images: set[str], context: Context) -> bool:
    """Whether an image is someone else's. Only a published image under another name can be told to be."""
    if image in own_images or "/" not in image or "$" in image or _words_of(image) & _GENERIC_IMAGE_WORDS:
        return False
    has_private_registry = "." in image.partition("/")[0] and not image.startswith("docker.io/")
    if has_private_registry and not own_images:
        return False
    return not context.builds(image.rpartition("/")[2])


def _with_environment(service: Service, outer: Lookup) -> Lookup:
    listed = service.options.get("environment") or service.options.get("env")
    values = {name: scalar(value) for name, value in entries(listed).items()}
    for item in items(listed):
        if (line := scalar(item)) is None:
            values[scalar(entries(item).get("name")) or ""] = scalar(entries(item).get("value"))
        else:
            name, _, value = line.partition("=")
            values[name] = value

    def lookup(name: str, fallback: str | None) -> str:
        return expand(values[name] or UNSET, outer) if name in values else outer(name, fallback)

    return lookup


def _commands(nodes: list[Node], lookup: Lookup) -> Iterator[list[str]]:
    """The entrypoint and the command, joined. YAML reads an unquoted `{{ value }}` as a mapping."""
    words: list[str] = []
    for node in nodes:
        if (line := scalar(node)) is None:
            words += [UNSET] if entries(node) else [_word(item, lookup) for item in items(node)]
        elif len(commands := split(expand(line, lookup))) == 1 and words[-1:] != ["-c"]:
            words += commands[0]
        else:
            yield from line_commands(line, lookup)
    # An image's entrypoint often supplies `php artisan`.
    yield from artisan_commands(["artisan", *words] if words and WORK_COMMAND.fullmatch(words[0]) else words)


def _word(node: Node, lookup: Lookup) -> str:
    text = scalar(node)
    return UNSET if text is None else expand(text, lookup)
