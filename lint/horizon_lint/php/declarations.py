"""Classes, functions and their members, as a file declares them."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from horizon_lint.php.names import Namespace
from horizon_lint.php.outline import Cut
from horizon_lint.php.parsing import first_error, parts
from horizon_lint.sources.text import Span, decode

if TYPE_CHECKING:
    from horizon_lint.php.files import PhpFile

NAMES = ("name", "qualified_name", "relative_name")
_MEMBER_WRITE = re.compile(
    rb"[>$]((?:(?<=->)|(?<=::\$))\w++)\s*+(?:\[[^;]{0,200}?\]\s*+)?(?:(?:[-+*/.|&%]|\?\?)?=(?![=>])|\+\+|--)"
)


class Attribute(NamedTuple):
    name: str
    span: Span
    arguments: Node | None


class Parameter(NamedTuple):
    name: str
    node: Node
    default: Node | None
    variadic: bool
    by_reference: bool
    promoted: bool


class Property(NamedTuple):
    name: str
    owner: Class
    node: Node
    declaration: Node
    default: Node | None
    public: bool
    static: bool

    @property
    def span(self) -> Span:
        return self.owner.file.span(self.node)


def attributes_of(node: Node, file: PhpFile, namespace: Namespace) -> Iterator[Attribute]:
    if listed := node.child_by_field_name("attributes"):
        for group in parts(listed):
            for attribute in parts(group):
                if attribute.type == "attribute":
                    name = namespace.class_name(file.text(parts(attribute)[0]))
                    yield Attribute(name, file.span(attribute), attribute.child_by_field_name("parameters"))


class Function:
    """A function, a method or a closure. One that the outline cut out is parsed on first use."""

    def __init__(self, name: str, file: PhpFile, namespace: Namespace, owner: Class | None, place: Node | Cut) -> None:
        self.name = name
        self.file = file
        self.namespace = namespace
        self.owner = owner
        self._place = place
        self.start, self.end = (place.start, place.end) if isinstance(place, Cut) else place.byte_range

    @cached_property
    def node(self) -> Node | None:
        return self.file.parse_cut(self._place) if isinstance(self._place, Cut) else self._place

    @cached_property
    def body(self) -> Node | None:
        return self.node and self.node.child_by_field_name("body")

    @cached_property
    def parameters(self) -> list[Parameter]:
        listed = self.node and self.node.child_by_field_name("parameters")
        return [
            Parameter(
                self.file.text(name).lstrip("&$ "),
                node,
                node.child_by_field_name("default_value"),
                node.type == "variadic_parameter",
                node.child_by_field_name("reference_modifier") is not None,
                node.type == "property_promotion_parameter",
            )
            for node in (listed.named_children if listed else ())
            if (name := node.child_by_field_name("name"))
        ]

    @property
    def span(self) -> Span:
        name = self.node and self.node.child_by_field_name("name")
        return self.file.span(name) if name else Span(self.file.source, self.start, self.end).first_line()

    @property
    def code(self) -> bytes:
        return self.file.data[self.start : self.end]

    def type_of(self, parameter: Parameter) -> str | None:
        return self.file.type_name(parameter.node, self.namespace, self.owner)

    @property
    def return_type(self) -> str | None:
        return self.node and self.file.type_name(self.node, self.namespace, self.owner, "return_type")

    def attributes_of(self, parameter: Parameter) -> Iterator[Attribute]:
        return attributes_of(parameter.node, self.file, self.namespace)


class Class:
    """A class, an interface, a trait or an enum."""

    def __init__(self, node: Node, file: PhpFile, namespace: Namespace) -> None:
        name = node.child_by_field_name("name")
        self.node = node
        self.file = file
        self.namespace = namespace
        self.kind = node.type.removesuffix("_declaration") if name else "class"
        self.name = namespace.prefix + (file.text(name) if name else "class@anonymous")
        self.key = self.name.lower()
        self.span = file.span(name or node.children[0])
        self.abstract = self.kind in ("interface", "trait")
        self.parent: str | None = None
        self.interfaces: list[str] = []
        self.traits: list[str] = []
        self.trait_aliases: dict[str, str] = {}
        self.methods: dict[str, Function] = {}
        self.error: Node | None = None
        self._members: list[Node] = []
        for child in node.named_children:
            match child.type:
                case "abstract_modifier":
                    self.abstract = True
                case "base_clause" if self.kind == "class":
                    self.parent = next(iter(self._names(child)), None)
                case "base_clause" | "class_interface_clause":
                    self.interfaces = self._names(child)
                case "declaration_list" | "enum_declaration_list":
                    self._read_members(child)
                case "ERROR":
                    self.error = child

    def _names(self, node: Node) -> list[str]:
        return [self.namespace.class_name(self.file.text(name)) for name in node.named_children if name.type in NAMES]

    def _read_members(self, body: Node) -> None:
        for member in body.children:
            kind = member.type
            if kind == "method_declaration" and (name := member.child_by_field_name("name")):
                self.add_method(self.file.text(name), member)
            elif member.has_error:
                self.error = self.error or first_error(member)
            elif kind == "use_declaration":
                self.traits += self._names(member)
                for clause in parts(parts(member)[-1]):
                    if clause.type == "use_as_clause" and (words := parts(clause))[-1].type == "name":
                        original = self.file.text(words[0]).rpartition(":")[2].strip()
                        self.trait_aliases[self.file.text(words[-1]).lower()] = original.lower()
            elif kind != "comment":
                self._members.append(member)

    def add_method(self, name: str, place: Node | Cut) -> None:
        self.methods[name.lower()] = Function(name, self.file, self.namespace, self, place)

    def _elements(self, declaration: str, element: str) -> Iterator[tuple[Node, Node]]:
        for member in self._members:
            if member.type == declaration:
                yield from ((member, child) for child in member.named_children if child.type == element)

    @cached_property
    def constants(self) -> dict[str, Node]:
        pairs = (parts(element) for _, element in self._elements("const_declaration", "const_element"))
        return {self.file.text(pair[0]): pair[-1] for pair in pairs}

    @cached_property
    def cases(self) -> dict[str, Node]:
        named = ((member.child_by_field_name("name"), member) for member in self._members if member.type == "enum_case")
        return {self.file.text(name): member for name, member in named if name}

    @cached_property
    def properties(self) -> dict[str, Property]:
        """Those declared in the class's body, and not by a constructor's parameters."""
        found = {}
        for member, element in self._elements("property_declaration", "property_element"):
            name = self.file.text(element.children[0])[1:]
            modifiers = [self.file.text(child).lower() for child in member.children if child.type.endswith("_modifier")]
            public = "private" not in modifiers and "protected" not in modifiers
            default = element.child_by_field_name("default_value")
            found[name] = Property(name, self, element, member, default, public, "static" in modifiers)
        return found

    def promoted(self, name: str) -> Property | None:
        constructor = self.methods.get("__construct")
        if constructor and b"$" + name.encode("utf-8", "surrogateescape") in constructor.code:
            for parameter in constructor.parameters:
                if parameter.promoted and parameter.name == name:
                    visibility = parameter.node.child_by_field_name("visibility")
                    public = not visibility or self.file.text(visibility).lower() not in ("private", "protected")
                    return Property(name, self, parameter.node, parameter.node, None, public, False)
        return None

    @cached_property
    def writes(self) -> dict[str, list[int]]:
        """Where the class's code may write to each property, by `->name` or `::$name`."""
        found: dict[str, list[int]] = {}
        for match in _MEMBER_WRITE.finditer(self.file.data, *self.node.byte_range):
            found.setdefault(decode(match[1]), []).append(match.start())
        return found

    @cached_property
    def attributes(self) -> list[Attribute]:
        return list(attributes_of(self.node, self.file, self.namespace))

    @property
    def code(self) -> bytes:
        return self.file.data[self.node.start_byte : self.node.end_byte]
