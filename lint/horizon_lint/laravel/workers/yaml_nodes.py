"""YAML as nodes that know their lines. Aliases are shared and never expanded, so a bomb stays small."""

from collections.abc import Iterator

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

MAX_DEPTH = 500
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def documents(text: str) -> list[Node] | None:
    """None when the text is not YAML, as with a Helm template."""
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                return None
        return [node for node in yaml.compose_all(text, _LOADER) if node]
    except yaml.YAMLError, UnicodeError:
        return None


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


def mappings(roots: list[Node]) -> Iterator[tuple[tuple[str, str], dict[str, Node]]]:
    """Every mapping once, after the two keys that lead to it."""
    waiting: list[tuple[tuple[str, str], Node]] = [(("", ""), root) for root in reversed(roots)]
    seen = set()
    while waiting:
        keys, node = waiting.pop()
        if (id(node), keys) in seen or isinstance(node, ScalarNode):
            continue
        seen.add((id(node), keys))
        waiting += [(keys, item) for item in reversed(items(node))]
        if found := entries(node):
            yield keys, found
            waiting += [((keys[1], key), value) for key, value in reversed(found.items())]


def line_of(node: Node) -> int:
    return int(node.start_mark.line) + 1
