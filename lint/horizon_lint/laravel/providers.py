"""Service providers, and what they do to the configuration."""

import posixpath
import re
from typing import TYPE_CHECKING

from horizon_lint.laravel.hierarchy import CONFIG
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.declarations import Class
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.names import short_name
from horizon_lint.php.operators import as_array
from horizon_lint.php.outline import without_comments
from horizon_lint.php.search import places_in
from horizon_lint.php.values import NULL, Array, Known, Unknown, Value, text_of
from horizon_lint.sources.text import SourceFile

if TYPE_CHECKING:
    from horizon_lint.laravel.config import Config

type Write = tuple[tuple[str | Unknown, ...], Value]
WATCHED_FILES = ("horizon", "queue")
"""Files whose values are followed through writes at run time."""
_WATCHED_KEYS = {b"horizon": rb"horizon\.(?:environments|defaults)", b"queue": rb"queue\.(?:connections|default)"}
_BEFORE_A_WRITTEN_KEY = re.compile(rb"""(?:set\(|[\[,])\s*['"]$""")


def provider_files(project: Project) -> list[SourceFile]:
    search = project.index.search
    names = (name for name in search.extended if name.endswith((b"serviceprovider", b"panelprovider")))
    return list(dict.fromkeys(search.locate(at)[0] for name in names for at in search.extended[name]))


def registered(runtime: Runtime) -> list[Class]:
    """The providers that boot. Those of modules and packages register themselves; the application's must be listed."""
    project = runtime.project
    files = provider_files(project)
    lists = [runtime.source(project.root + path) for path in ("bootstrap/providers.php", "config/app.php")]
    listing = [*lists, project.own_file("bootstrap/app.php"), *(file for file in files if b"Provider::" in file.data)]
    code = b"".join(without_comments(file.data) for file in listing if file)
    names = set(re.findall(rb"(?<!\w)(\w++)\s*+(?:::\s*+class|['\"])", code.lower()))
    manifest = project.own_file("composer.json")
    return [
        cls
        for file in files
        for cls in project.index.load(file).classes
        if cls.parent and not cls.abstract
        if not any(lists)
        or not file.path.startswith(project.root + "app/Providers/")
        or project.index.search.spellings(cls.name) & names
        or (manifest and short_name(cls.name) in manifest.text)
    ]


def merged_files(config: Config, name: str) -> list[str]:
    """The files that providers lay under one config key."""
    merges: dict[str, list[str]] = {}
    library = Library().including(SUPPORT)

    @library.method(ANY, "mergeConfigFrom replaceConfigRecursivelyFrom")
    def merge(call: Call) -> Value:
        path, key = text_of(call.argument(0, "path")), text_of(call.argument(1, "key"))
        if path and key:
            merges.setdefault(key, []).append(posixpath.normpath(path).lstrip("/"))
        return NULL

    def find() -> dict[str, list[str]]:
        runtime.visit(places_in(provider_files(project), rb"mergeconfigfrom|replaceconfigrecursivelyfrom"))
        return merges

    project, runtime = config.project, Runtime(config, library)
    found = [path for path in runtime.remember("merges", find).get(name, []) if path in project.tree.paths]
    if found:
        return found
    # Module systems and package tools merge these by convention, from code that is out of sight.
    endings = (f"/config/{name}.php".lower(), f"/{name}/config/config.php".lower())
    return [path for path in project.module_config_paths if path.lower().endswith(endings)]


def config_writes(config: Config) -> list[Write]:
    """Writes to queue and Horizon configuration. One that may not happen, or is not known, leaves an unknown."""
    writes: list[Write] = []
    library = Library().including(SUPPORT)

    def record(call: Call, key: Value, value: Value) -> None:
        doubt = Unknown("the application changes it at run time", call.span)
        pieces = key.parts if isinstance(key, Unknown) else (text_of(key),)
        steps: list[str | Unknown] = list((pieces[0] or "" if pieces else "").split("."))
        if len(pieces) != 1:
            steps[-1] = doubt
        certain = call.frame.file.source in providers and not runtime.path and not runtime.exits
        if len(steps) < 2 or steps[0] not in WATCHED_FILES:
            return
        if certain and (isinstance(value, Known) or (isinstance(value, Array) and _is_plain(value))):
            writes.append((tuple(steps), value))
        elif steps[0] == "horizon" or (steps[1] == "connections" and call.frame.file.source in providers):
            writes.append((tuple(steps), doubt))
        elif steps[1] == "connections":
            writes.append((("queue", "connections", doubt), doubt))

    @library.function("config")
    @library.method(CONFIG, "set")
    def write(call: Call) -> Value:
        key = call.argument(0)
        if isinstance(key, Array):
            for name, value in as_array(key).items():
                record(call, name if isinstance(name, Unknown) else Known(name), value)
        elif call.name == "set":
            record(call, key, call.argument(1))
        else:
            return SUPPORT.functions["config"](call)
        return NULL

    def find() -> list[Write]:
        providers.update(provider_files(config.project))
        starts = [match.start() for word, pattern in _WATCHED_KEYS.items() for match in search.matches(pattern, word)]
        runtime.visit(search.locate(at) for at in starts if _BEFORE_A_WRITTEN_KEY.search(search.text, at - 80, at))
        return writes

    providers: set[SourceFile] = set()
    search, runtime = config.project.index.search, Runtime(config, library)
    return runtime.remember("config writes", find)


def _is_plain(array: Array, depth: int = 6) -> bool:
    items = array.values()
    return array.exact and all(
        isinstance(i, Known) or (isinstance(i, Array) and depth and _is_plain(i, depth - 1)) for i in items
    )
