"""The command line's options, and `horizon-lint.toml`."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from horizon_lint.engine.validation import validate
from horizon_lint.errors import RunError, suggestion
from horizon_lint.laravel.dotenv import Layer
from horizon_lint.laravel.project import DeclaredWorker, Given
from horizon_lint.sources.folder import is_too_costly
from horizon_lint.sources.text import SourceFile
from horizon_lint.sources.tree import Tree

SETTINGS_FILE = "horizon-lint.toml"


class Options(NamedTuple):
    """What the flags say. `layers` are the variables of `--set` and `--env-file`, best first."""

    environments: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    settings: SourceFile | None = None
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    baseline: SourceFile | None = None
    parse_everything: bool = False


class Settings(NamedTuple):
    given: Given
    severities: Mapping[str, str]
    file: SourceFile


def users_file(tree: Tree, root: str, name: str) -> SourceFile | None:
    """A file of ours that stands beside the application, or else at the repository's root."""
    file = tree.file(root + name) or tree.file(name)
    if file and (problem := tree.problems.get(file.path)):
        raise RunError(f"{file.path}: {problem.reason}")
    return file


def check_rule_names(names: Collection[str], known: Collection[str], where: str) -> None:
    for name in names:
        if name not in known:
            raise RunError(f'{where}: there is no rule "{name}"{suggestion(name, known)}')


def read_settings(tree: Tree, root: str, options: Options, rules: Collection[str]) -> Settings:
    file = options.settings or users_file(tree, root, SETTINGS_FILE)
    document = _parse(file) if file else {}
    severities: dict[str, str] = document.get("rules", {})
    if file:
        check_rule_names(severities, rules, f"{file.path}: [rules]")
    if file and (costly := next(filter(is_too_costly, document.get("exclude", ())), None)):
        raise RunError(f'{file.path}: exclude: "{costly}" has too many wildcards; split it into simpler patterns')
    variables = {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in document.get("env", {}).items()
    }
    workers = [
        DeclaredWorker(
            w["name"],
            w.get("connection"),
            tuple(w["queues"]),
            w.get("timeout", 60),
            file.find(w["name"], file.find("workers").line),
        )
        for w in document.get("workers", ())
        if file
    ]
    given = Given(
        options.environments or tuple(document.get("environments", ())),
        (*options.layers, Layer.of(SETTINGS_FILE, variables)),
        tuple(document.get("exclude", ())),
        document.get("octane"),
        tuple(map(tuple, document.get("isolate", ()))),
        tuple(workers),
        options.parse_everything,
    )
    # A rule that is asked for by name runs even if the settings switch it off.
    severities = {name: level for name, level in severities.items() if level != "off" or name not in options.select}
    unwanted = [name for name in rules if name in options.ignore or (options.select and name not in options.select)]
    return Settings(given, severities | dict.fromkeys(unwanted, "off"), file or SourceFile(SETTINGS_FILE, b""))


def _parse(file: SourceFile) -> dict[str, Any]:
    import tomllib

    try:
        document = tomllib.loads(file.text)
    except (ValueError, RecursionError) as error:
        raise RunError(f"{file.path} is not valid TOML: {error}") from None
    validate(document, "settings", file.path)
    return document
