"""Compose services, Kubernetes containers, and other YAML that gives a container a command."""

import posixpath
import re
from collections.abc import Iterator

from yaml import Node

from horizon_lint.laravel.workers.formats import Context, Start
from horizon_lint.laravel.workers.shell import UNSET, Lookup, artisan_commands, expand, script_commands, split
from horizon_lint.laravel.workers.yaml_nodes import documents, entries, items, line_of, mappings, scalar
from horizon_lint.sources.text import SourceFile

_COMMAND_KEYS = ("entrypoint", "command", "args", "cmd", "startCommand", "dockerCommand", "run_command")
_GENERIC_IMAGE_WORDS = frozenset("app api backend web worker queue horizon laravel php frankenphp server".split())


def read(file: SourceFile, context: Context) -> Iterator[Start]:
    roots = documents(file.text)
    if roots is None:
        # A template: what it starts cannot be worked out, so it may read any queue.
        for number, line in enumerate(file.text.split("\n"), 1):
            if "queue:work" in line.partition("#")[0] and "grep" not in line:
                yield Start(["queue:work", UNSET], "", "kubernetes", number)
        return
    found = list(mappings(roots))
    services = [
        (keys, options) for keys, options in found if keys[0] in ("services", "servers") or keys[1] == "containers"
    ]
    services = [(keys, options) for keys, options in services if keys[1] != "healthcheck"]
    own_images = {_image(options) for _, options in services if "build" in options or _is_named_like(options, context)}
    for keys, options in services:
        image = _image(options)
        if (
            "sail-" in image
            or not _is_wanted(options)
            or (image not in own_images and _is_foreign(image, own_images, context))
        ):
            continue
        source = "kubernetes" if keys[1] == "containers" else "compose"
        name = scalar(options.get("name")) or keys[1]
        build = options.get("build")
        folder = scalar(build) or scalar(entries(build).get("context"))
        hint = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), folder)) + "/" if folder else ""
        hint += (
            " " + (scalar(entries(build).get("dockerfile")) or "") + " " + (scalar(options.get("working_dir")) or "")
        )
        nodes = [options[key] for key in _COMMAND_KEYS if key in options]
        is_one_off = any(scalar(mapping.get("kind")) == "Job" for _, mapping in found) and len(roots) == 1
        restarted = not is_one_off if source == "kubernetes" else scalar(options.get("restart")) not in (None, "no")
        for words in _commands(nodes, _with_environment(options, context.lookup)):
            yield Start(words, name, source, line_of(nodes[0]), restarted, hint)


def _is_wanted(options: dict[str, Node]) -> bool:
    profiles = [scalar(profile) or "" for profile in items(options.get("profiles"))]
    is_for_development = profiles and all(re.search("dev|local|test|debug", profile) for profile in profiles)
    return not is_for_development and scalar(entries(options.get("deploy")).get("replicas")) != "0"


def _image(options: dict[str, Node]) -> str:
    return re.sub(r"[:@][^/]*$", "", (scalar(options.get("image")) or "").lower())


def _is_named_like(options: dict[str, Node], context: Context) -> bool:
    return bool(set(re.findall(r"[a-z0-9]+", _image(options).rpartition("/")[2])) & context.names)


def _is_foreign(image: str, own_images: set[str], context: Context) -> bool:
    """Whether an image is someone else's. Only a published image under another name can be told to be."""
    if "/" not in image or "$" in image or set(re.findall(r"[a-z]+", image.rpartition("/")[2])) & _GENERIC_IMAGE_WORDS:
        return False
    in_a_registry_of_its_own = "." in image.partition("/")[0] and not image.startswith("docker.io/")
    return (bool(own_images) or not in_a_registry_of_its_own) and not context.builds(image.rpartition("/")[2])


def _with_environment(options: dict[str, Node], outer: Lookup) -> Lookup:
    listed = options.get("environment") or options.get("env")
    values = {name: scalar(value) for name, value in entries(listed).items()}
    for item in items(listed):
        name, equals, value = (scalar(item) or "").partition("=")
        values[scalar(entries(item).get("name")) or name] = value if equals else scalar(entries(item).get("value"))

    def lookup(name: str, fallback: str | None) -> str:
        value = values.get(name)
        return expand(value, outer) if value else UNSET if name in values else outer(name, fallback)

    return lookup


def _commands(nodes: list[Node], lookup: Lookup) -> Iterator[list[str]]:
    words: list[str] = []
    for node in nodes:
        if (line := scalar(node)) is None:
            words += [expand(scalar(item) or "", lookup) for item in items(node)]
        elif len(commands := split(expand(line, lookup))) == 1 and words[-1:] != ["-c"]:
            words += commands[0]
        else:
            yield from (command for _, command in script_commands(line, lookup))
    # An image's entrypoint often supplies `php artisan`.
    yield from artisan_commands(["artisan", *words] if words[:1] in (["queue:work"], ["queue:listen"]) else words)
