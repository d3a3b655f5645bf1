"""YAML as nodes that know their lines. Aliases are shared and never expanded, so a bomb stays small."""

from collections.abc import Container, Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from horizon_lint.sources.text import SourceFile
from horizon_lint.sources.tree import UnreadableError

MAX_DEPTH = 500
MAX_EXPANDED_SIZE = 5_000_000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class NotYamlError(UnreadableError):
    pass


def documents(file: SourceFile) -> list[Node]:
    text = file.data.decode("utf-8-sig", "replace")
    try:
        _check_limits(text)
        return [node for node in yaml.compose_all(text, _LOADER) if node]
    except yaml.YAMLError:
        raise NotYamlError("it is not valid YAML") from None


def _check_limits(text: str) -> None:
    """Building nodes recurses in C, and each alias can make us read the whole file again."""
    depth = aliases = 0
    for size, event in enumerate(yaml.parse(text, _LOADER)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
        if depth > MAX_DEPTH:
            raise UnreadableError(f"it nests deeper than the limit of {MAX_DEPTH}")
        if aliases * size > MAX_EXPANDED_SIZE:
            raise UnreadableError("it has too many aliases to follow")


def entries(node: Node | None) -> dict[str, Node]:
    """A mapping's entries, with those that `<<` merges in."""
    found: dict[str, Node] = {}
    waiting, seen = [node], set()
    while waiting:
        current = waiting.pop()
        if isinstance(current, MappingNode) and id(current) not in seen:
            seen.add(id(current))
            for key, value in reversed(current.value):
                if scalar(key) == "<<":
                    waiting += reversed(items(value) or [value])
                else:
                    found.setdefault(scalar(key) or "", value)
    return dict(sorted(found.items(), key=lambda entry: entry[1].start_mark.index))


def items(node: Node | None) -> list[Node]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def scalar(node: Node | None) -> str | None:
    return str(node.value) if isinstance(node, ScalarNode) else None


def values_under(root: Node, keys: Container[str]) -> Iterator[tuple[str, Node]]:
    """What any of these keys holds, at any depth."""
    waiting, seen = [root], set()
    while waiting:
        node = waiting.pop()
        if id(node) not in seen:
            seen.add(id(node))
            named = entries(node)
            yield from ((key, value) for key, value in named.items() if key in keys)
            waiting += reversed([*named.values(), *items(node)])


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1
