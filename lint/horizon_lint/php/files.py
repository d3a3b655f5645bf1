"""One PHP file, parsed no further than it has to be."""

import re
import time
from bisect import bisect_right
from functools import cached_property

from tree_sitter import Node

from horizon_lint.errors import blaming
from horizon_lint.php.declarations import NAMES, Class, Function
from horizon_lint.php.names import Namespace
from horizon_lint.php.outline import Cut, outline
from horizon_lint.php.parsing import ParseLimitError, check_time, first_error, has_html, parse, parts, starts_as_php
from horizon_lint.sources.text import Problem, SourceFile, Span

MAX_CLASSES = 2000
CLASS_DECLARATIONS = ("class_declaration", "interface_declaration", "trait_declaration", "enum_declaration")
FUNCTION_DECLARATIONS = ("method_declaration", "function_definition")
_CONFLICT = re.compile(rb"^<{7}(?: |\r?$)", re.MULTILINE)


def is_text(data: bytes) -> bool:
    return b"\0" not in data[:64]


class PhpFile:
    """`problem` is set once something that was needed from the file turns out to be unreadable."""

    def __init__(self, source: SourceFile, *, whole: bool = False, problem: Problem | None = None) -> None:
        self.source = source
        self.data = source.data
        self.path = source.path
        self.problem = problem
        self.classes: list[Class] = []
        self.functions: list[Function] = []
        self.constants: dict[str, Node] = {}
        self.namespaces = [Namespace()]
        self.root: Node | None = None
        self._seconds_parsing = 0.0
        if not is_text(self.data):
            self.report(0, "it is not PHP text; save it as UTF-8")
        elif b"<<<<<<<" in self.data and (marker := _CONFLICT.search(self.data)):
            self.report(marker.start(), "it has merge conflict markers")
        elif not problem:
            with blaming(self.path):
                self._read(whole)

    def report(self, offset: int, reason: str) -> None:
        if self.problem is None:
            self.problem = Problem(Span(self.source, offset, len(self.data)).first_line(), reason)

    def report_syntax(self, node: Node) -> None:
        self.report(first_error(node).start_byte, "it has a syntax error")

    def _read(self, whole: bool) -> None:
        cuts = [] if whole or not starts_as_php(self.data) else outline(self.data) or []
        if cuts:
            edges = [0, *(edge for cut in cuts for edge in (cut.lead, cut.end)), len(self.data)]
            kept = zip(edges[::2], edges[1::2], strict=True)
            self.root = self._parse([(start, end) for start, end in kept if self.data[start:end].strip()] or [(0, 0)])
        if self.root is None or self.root.has_error:
            self.root, cuts = self._whole, []
        if self.root:
            self._declare(self.root)
        if len(self.classes) > MAX_CLASSES:
            self.report(0, f"it declares more than the limit of {MAX_CLASSES:,} classes")
            self.classes, self.functions, self.root, cuts = [], [], None, []
        owners = {body.start_byte + 1: cls for cls in self.classes if (body := cls.node.child_by_field_name("body"))}
        for cut in cuts:
            name = cut.name.decode("utf-8", "surrogateescape")
            if cut.owner is None:
                self.functions.append(Function(name, self, self.namespace_at(cut.start), None, cut))
            elif owner := owners.get(cut.owner[1]):
                owner.add_method(name, cut)

    def _parse(self, pieces: list[tuple[int, int]], *, with_html: bool = False) -> Node | None:
        started = time.monotonic()
        try:
            check_time(self._seconds_parsing)  # a file is parsed in pieces, which share the limit
            return parse(self.data, pieces, with_html=with_html)
        except ParseLimitError as error:
            self.report(0, str(error))
            self._whole = None
            return None
        finally:
            self._seconds_parsing += time.monotonic() - started

    @cached_property
    def _whole(self) -> Node | None:
        root = self._parse([], with_html=has_html(self.data))
        if root and root.has_error and has_html(self.data):
            # The grammar with HTML stumbles over PHP tags inside a heredoc.
            retried = self._parse([])
            return retried if retried and not retried.has_error else root
        return root

    def parse_cut(self, cut: Cut) -> Node | None:
        pieces = [(cut.start, cut.end)]
        if cut.owner:
            # A method parses only inside a class, so it borrows its class's header and its own closing brace.
            closing = self.data.index(b"}", cut.end)
            pieces = [cut.owner, *pieces, (closing, closing + 1)]
        root = self._parse(pieces)
        if root is None or root.has_error:
            root = self._whole
        node = root and root.named_descendant_for_byte_range(cut.start, cut.end)
        if node and node.type in FUNCTION_DECLARATIONS:
            return node
        self.report(first_error(node).start_byte if node else cut.start, "it has a syntax error")
        return None

    def _declare(self, block: Node, depth: int = 0) -> None:
        for node in block.named_children:
            kind = node.type
            if kind == "namespace_use_declaration":
                self.namespaces[-1].add_import(self.data[node.start_byte : node.end_byte])
            elif kind in CLASS_DECLARATIONS:
                self.classes.append(Class(node, self, self.namespaces[-1]))
            elif kind == "function_definition" and (name := node.child_by_field_name("name")):
                self.functions.append(Function(self.text(name), self, self.namespaces[-1], None, node))
            elif kind == "const_declaration" and not node.has_error:
                for pair in (parts(element) for element in parts(node) if element.type == "const_element"):
                    self.constants[self.namespaces[-1].prefix + self.text(pair[0])] = pair[-1]
            elif kind in ("namespace_definition", "if_statement") and depth < 3:
                if kind == "namespace_definition":
                    name = node.child_by_field_name("name")
                    self.namespaces.append(Namespace(self.text(name) if name else "", node.start_byte))
                if body := node.child_by_field_name("body"):
                    self._declare(body, depth + 1)

    def text(self, node: Node) -> str:
        return self.data[node.start_byte : node.end_byte].decode("utf-8", "surrogateescape")

    def span(self, node: Node) -> Span:
        # Every value has a span, and this way of making one skips a call in Python.
        return tuple.__new__(Span, (self.source, node.start_byte, node.end_byte))

    def namespace_at(self, offset: int) -> Namespace:
        return self.namespaces[bisect_right(self.namespaces, offset, key=lambda namespace: namespace.start) - 1]

    @cached_property
    def function_names(self) -> dict[str, Function]:
        return {(function.namespace.prefix + function.name).lower(): function for function in self.functions}

    @cached_property
    def all_functions(self) -> list[Function]:
        methods = (method for cls in self.classes for method in cls.methods.values())
        return sorted([*self.functions, *methods], key=lambda function: function.start)

    def function_at(self, offset: int) -> Function | None:
        position = bisect_right(self.all_functions, offset, key=lambda function: function.start)
        return found if position and offset < (found := self.all_functions[position - 1]).end else None

    def class_at(self, offset: int) -> Class | None:
        return next((cls for cls in self.classes if cls.node.start_byte <= offset < cls.node.end_byte), None)

    def node_at(self, offset: int) -> Node | None:
        function = self.function_at(offset)
        around = function.node if function else self.root
        return around and around.named_descendant_for_byte_range(offset, offset + 1)

    def kinds_at(self, offset: int) -> tuple[str, str]:
        """The kind of syntax at a place, and of what holds it: enough to tell code from comments and strings."""
        node = self.node_at(offset)
        while node and node.parent and node.parent.type == "qualified_name":
            node = node.parent
        return (node.type, node.parent.type if node.parent else "") if node else ("", "")

    def type_name(self, declaration: Node, namespace: Namespace, owner: Class | None, part: str = "type") -> str | None:
        """The class that a parameter or property is declared to hold, if it is exactly one."""
        declared = declaration.child_by_field_name(part)
        if declared is None:
            return None
        options = [declared] if declared.type == "named_type" else parts(declared)
        names = [name for option in options if option.type == "named_type" for name in option.named_children]
        if len(names) != 1 or names[0].type not in NAMES:
            return None
        written = self.text(names[0])
        return owner.name if owner and written.lower() in ("self", "static") else namespace.class_name(written)
