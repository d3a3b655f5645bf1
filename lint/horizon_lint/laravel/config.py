"""Configuration as Laravel loads it in one environment."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from horizon_lint.laravel import providers
from horizon_lint.laravel.defaults import DEFAULTS, FRAMEWORK, FRAMEWORK_FILES, Defaults, Env
from horizon_lint.laravel.dotenv import Variables
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.php.expressions import cast
from horizon_lint.php.files import PhpFile
from horizon_lint.php.operators import as_array, merge
from horizon_lint.php.scalars import to_key
from horizon_lint.php.values import (
    ABSENT,
    NEVER,
    Array,
    Choice,
    Known,
    Lazy,
    Scalar,
    Slot,
    Source,
    Unknown,
    Value,
    force,
    list_of,
)
from horizon_lint.sources.text import SourceFile, Span

AFTER_ALL_FILES = "\U0010ffff"
"""The context of a file that a provider merges in, by which time every file in config/ has been loaded."""
_WORDS: dict[str, Scalar] = {"true": True, "false": False, "null": None, "empty": ""}


class Config:
    def __init__(self, project: Project, variables: Variables) -> None:
        self.project = project
        self.variables = variables
        self._runtime = Runtime(self, SUPPORT)
        self._loaded: dict[str, Value] = {}
        self._final: dict[str, Value] = {}
        self._values: dict[tuple[str, str | None], Value] = {}
        self._asking_providers = False

    def env(self, name: str, fallback: Slot, span: Span | None) -> Value:
        layer = self.variables.layer_of(name)
        if layer is None:
            value = force(fallback)
            if not isinstance(value, Known):
                return value
            source = Source("fallback", f"{name} is not set", name, span)
            return Known(value.value, value.span or span, (*value.sources, source), value.literal)
        text = self.variables.get(name)
        if text is None:
            return Unknown(f"{name} in {layer.label} is malformed, or is built from a variable that is not set", span)
        word = text.lower()
        word = word[1:-1] if word[:1] + word[-1:] == "()" else word
        text = text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
        label = layer.label if layer.kind == "assumption" else f"{name} from {layer.label}"
        return Known(_WORDS.get(word, text), span, (Source(layer.kind, label, name, span),))

    def get(self, key: str, loading: str | None = None) -> Value:
        """ABSENT when the key does not exist. A file that is `loading` sees only those whose names come before it."""
        if self._asking_providers:
            return self._look_up(key, loading)
        if (key, loading) not in self._values:
            self._values[key, loading] = self._look_up(key, loading)
        return self._values[key, loading]

    def _look_up(self, key: str, loading: str | None) -> Value:
        steps = key.split(".")
        names = (".".join(steps[:count]) for count in range(len(steps), 1, -1))
        name = next((name for name in names if self._path(name) in self.project.tree.paths), steps[0])
        rest = steps[name.count(".") + 1 :]
        if loading and loading != AFTER_ALL_FILES:
            return self._settled(name, self._load(name), rest) if name < loading else ABSENT
        value = self._load(name) if self._asking_providers else self._with_providers(name, rest[:1])
        if self._is_open(name) and rest and isinstance(value, Array) and to_key(rest[0]) not in value.slots:
            return Unknown(f"{key} may come from a package's own configuration")
        if value is ABSENT and self._is_open(name):
            return Unknown(f"config/{name}.php is not in the repository")
        return self._settled(name, value, rest)

    def _settled(self, name: str, value: Value, steps: Sequence[str]) -> Value:
        def descend() -> Value:
            found = value
            for step in steps:
                found = self._runtime.each(found, partial(_item, step))
            _force_all(found)
            return found

        file = self.project.php(self._path(name)) or PhpFile(SourceFile(self._path(name), b""))
        return self._runtime.attempt(file, descend) or Unknown(f"config/{name}.php is too costly to evaluate")

    def _path(self, name: str) -> str:
        return f"{self.project.root}config/{name.replace('.', '/')}.php"

    def _is_open(self, name: str) -> bool:
        """Whether something out of sight may supply keys of this file."""
        composer = self.project.composer
        if name in FRAMEWORK_FILES:
            return composer.laravel >= (11,) and name not in ("queue", "services")
        return composer.may_configure(name) and not self._merges(name)

    def _run(self, file: PhpFile, context: str) -> Value:
        value = self._runtime.attempt(file, lambda: self._runtime.run_file(file, context))
        if value is None or value is NEVER or file.problem:
            return Unknown(f"{file.path} is unreadable" if file.problem else f"{file.path} throws", file.source.line(1))
        if isinstance(value, Known):
            file.report(0, "it does not return an array")
            return Unknown(f"{file.path} does not return an array", file.source.line(1))
        return value

    def _load(self, name: str) -> Value:
        if name not in self._loaded:
            file = self.project.php(self._path(name))
            value = self._run(file, name) if file else ABSENT
            defaults = next(filter(self._applies, DEFAULTS.get(name, ())), None)
            self._loaded[name] = self._over_defaults(value, defaults) if defaults else value
        return self._loaded[name]

    def _applies(self, defaults: Defaults) -> bool:
        composer = self.project.composer
        if defaults.package != FRAMEWORK:
            return composer.versions.get(defaults.package, ()) >= defaults.since
        bootstrap = self.project.own_file("bootstrap/app.php")
        return composer.laravel >= defaults.since and not (bootstrap and b"dontMergeFrameworkConfig" in bootstrap.data)

    def _over_defaults(self, value: Value, defaults: Defaults) -> Value:
        base = as_array(self._supplied(defaults.values, Source("framework", f"the default of {defaults.package}")))
        if value is ABSENT or not isinstance(value, Array):
            return base if value is ABSENT else value
        merged = as_array(merge([base, value], value.span))
        for key in defaults.by_name:
            if key in value.slots and isinstance(own := self._settled("queue", value, [key]), Array):
                merged.slots[key] = merge([as_array(base.get(key)), own], own.span)
        return merged

    def _supplied(self, value: Any, source: Source) -> Value:
        if isinstance(value, Env):
            found = self.env(value.name, self._supplied(value.fallback, source), None)
            return cast("int", found, None) if value.integer else found
        if isinstance(value, dict):
            return Array({key: Lazy(partial(self._supplied, item, source)) for key, item in value.items()})
        if isinstance(value, list):
            return list_of(self._supplied(item, source) for item in value)
        return Known(value, None, (source,))

    def _merges(self, name: str) -> list[str]:
        if self._asking_providers:
            return []
        self._asking_providers = True
        paths = providers.merged_files(self, name)
        self._asking_providers = False
        return paths

    def _with_providers(self, name: str, first_step: Sequence[str]) -> Value:
        """Providers merge their packages' files under the application's, and may then write over either."""
        value = self._load(name)
        is_written = name in providers.WATCHED_FILES
        if not is_written and isinstance(value, Array) and first_step and to_key(first_step[0]) in value.slots:
            return value
        if name not in self._final:
            self._final[name] = value
            for file in filter(None, map(self.project.php, [] if is_written else self._merges(name))):
                under = as_array(self._run(file, AFTER_ALL_FILES))
                value = under if value is ABSENT else merge([under, as_array(value)], value.span)
            if is_written:
                self._asking_providers = True
                writes = providers.config_writes(self)
                self._asking_providers = False
                for steps, written in writes:
                    value = _written(value, steps[1:], written) if steps[0] == name else value
            self._final[name] = value
        return self._final[name]


def _item(step: str, holder: Value) -> Value:
    if isinstance(holder, Array):
        return holder.get(to_key(step))
    return holder.derived() if isinstance(holder, Unknown) else ABSENT


def _force_all(value: Value) -> None:
    waiting, seen = [value], set()
    while waiting:
        if (item := waiting.pop()) not in seen:
            seen.add(item)
            if isinstance(item, Array):
                waiting += item.values()
            elif isinstance(item, Choice):
                waiting += force(item.yes), force(item.no)


def _written(holder: Value, steps: Sequence[str | Unknown], value: Value) -> Value:
    if not steps:
        return value
    array = Array({}) if holder is ABSENT else as_array(holder)
    if isinstance(steps[0], Unknown):
        return Array(array.slots, array.span, steps[0], array.sparse, array.key_spans)
    return array.holding(array.slots | {steps[0]: _written(array.get(steps[0]), steps[1:], value)})
