"""Finds classes and functions by name, and loads only the files that hold them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice

from horizon_lint.php.declarations import Class, Function, Property
from horizon_lint.php.files import PhpFile
from horizon_lint.php.names import short_name
from horizon_lint.php.outline import GAP, NAME
from horizon_lint.php.search import Search
from horizon_lint.sources.text import SourceFile, decode, encode

MAX_ANCESTORS = 500
# A pattern for each keyword, as one that starts with a literal is several times as fast.
_DECLARED_CLASS = [rb"%b\b%b(%b)" % (word, GAP, NAME) for word in (b"class", b"interface", b"trait", b"enum")]
_DECLARED_FUNCTION = [rb"function\b%b&?\s*+(%b)" % (GAP, NAME)]


class Index:
    """`outside` gives the ancestors of classes that are not in the files, all in lower case.

    With `whole`, every file is parsed in full at the start and looked up by its syntax, not its bytes. That is slow,
    and exists to prove that the shortcuts change no answer.
    """

    def __init__(self, files: list[SourceFile], outside: Mapping[str, tuple[str, ...]], *, whole: bool = False) -> None:
        self.search = Search(files)
        self.whole = whole
        self.loaded: dict[SourceFile, PhpFile] = {}
        self.asked: set[str] = set()
        """The names looked up, in lower case. Whoever wants to know what some work depends on empties it first."""
        self._outside = outside
        self._classes: dict[str, Class | None] = {}
        self._functions: dict[str, Function | None] = {}
        self._declared: dict[str, dict[str, list[SourceFile]]] = {}
        self._lineages: dict[Class, list[Class]] = {}
        self._ancestors: dict[Class | str, dict[str, None]] = {}
        self._methods: dict[tuple[Class, str], Function | None] = {}
        self._properties: dict[tuple[Class, str], Property | None] = {}
        if whole:
            for file in files:
                self.load(file)

    def load(self, source: SourceFile) -> PhpFile:
        if (file := self.loaded.get(source)) is None:
            file = self.loaded[source] = PhpFile(source, whole=self.whole)
        return file

    @cached_property
    def _by_file_name(self) -> dict[str, list[SourceFile]]:
        found = defaultdict(list)
        for file in self.search.files:
            found[file.path.rpartition("/")[2][:-4].lower()].append(file)
        return found

    def find(self, name: str) -> Class | None:
        self.asked.add(key := name.lower())
        if key not in self._classes:
            self._classes[key] = next((cls for cls in self._candidates(key) if cls.key == key), None)
        return self._classes[key]

    def _candidates(self, key: str) -> Iterator[Class]:
        namespace, _, short = key.rpartition("\\")
        files = self.search.namespaces.get(namespace, [])
        # Outside a namespace, a file of the same name is more often a translation or a script than the class.
        for source in self._by_file_name.get(short, ()) if files and namespace else ():
            if source in files:
                yield from self._classes_of(source, expected=True)
        if namespace not in self._declared:
            self._declared[namespace] = _scan(files, _DECLARED_CLASS)
        for source in files if self.whole else self._declared[namespace].get(short, ()):
            yield from self.load(source).classes

    def _classes_of(self, source: SourceFile, *, expected: bool) -> list[Class]:
        file = self.load(source)
        if expected and not file.classes and file.root and file.root.has_error:
            file.report_syntax(file.root)
        return file.classes

    @cached_property
    def _function_files(self) -> dict[str, list[SourceFile]]:
        """Reading every method's name would be slow, so only files that look as if they hold helpers are read."""
        search = self.search
        scripts = (file for file in search.files if not file.path.rpartition("/")[2][0].isupper())
        files = dict.fromkeys([*scripts, *search.files_with(b"\nfunction"), *search.files_with(b"function_exists")])
        return _scan(
            (file for file in files if "/migrations/" not in file.path and b"unction" in file.data), _DECLARED_FUNCTION
        )

    def function(self, name: str, near: PhpFile) -> Function | None:
        self.asked.add(key := name.lower())
        if key not in self._functions:
            files = map(self.load, self._function_files.get(short_name(key), ()))
            self._functions[key] = next(
                (file.function_names[key] for file in files if key in file.function_names), None
            )
        return near.function_names.get(key) or self._functions[key]

    def lineage(self, cls: Class) -> list[Class]:
        """Where members are looked for, in order: the class, its traits, then each parent likewise."""
        if cls not in self._lineages:
            found = {cls: None}
            self._lineages[cls] = [cls]  # ends a cycle
            for name in (*cls.traits, cls.parent):
                if name and (other := self.find(name)):
                    found |= dict.fromkeys(self.lineage(other))
            self._lineages[cls] = list(_within_limit(cls, found))
        return self._lineages[cls]

    def ancestors(self, subject: Class | str) -> dict[str, None]:
        """Its own name, then its parents', interfaces' and traits', in lower case."""
        self.asked.add(key := subject.lower() if isinstance(subject, str) else subject.key)
        if subject not in self._ancestors:
            cls = self.find(subject) if isinstance(subject, str) else subject
            found = self._ancestors[subject] = {key: None}
            for name in (cls.parent, *cls.interfaces, *cls.traits) if cls else self._outside.get(key, ()):
                if name:
                    found |= self.ancestors(name)
            self._ancestors[subject] = _within_limit(cls, found) if cls else found
        return self._ancestors[subject]

    def method(self, cls: Class, name: str) -> Function | None:
        if (cls, name) not in self._methods:
            self._methods[cls, name] = cls.methods.get(name) or self._inherited_method(cls, name)
        return self._methods[cls, name]

    def _inherited_method(self, cls: Class, name: str) -> Function | None:
        lineage = self.lineage(cls)
        for position, holder in enumerate(lineage):
            if method := holder.methods.get(name):
                if method.body or not any(name in other.methods for other in lineage[position + 1 :]):
                    return method
            elif original := holder.trait_aliases.get(name):
                return next(
                    (other.methods[original] for other in lineage[position + 1 :] if original in other.methods), None
                )
        return None

    def property(self, cls: Class, name: str) -> Property | None:
        if (cls, name) not in self._properties:
            declared = (holder.properties.get(name) or holder.promoted(name) for holder in self.lineage(cls))
            self._properties[cls, name] = next(filter(None, declared), None)
        return self._properties[cls, name]

    def outside_parent(self, cls: Class) -> str | None:
        """The parent class that the files do not hold, if there is one."""
        return next((c.parent for c in self.lineage(cls) if c.parent and not self.find(c.parent)), None)

    def descendants(self, name: str, *, extended: bool = False) -> list[Class]:
        """All that has `name` among its ancestors. `extended` says that it is a class, which is quicker to find."""
        key = name.lower()
        found: dict[Class, None] = {}
        waiting = [(name, extended)]
        while waiting:
            for cls in self._mentioning(*waiting.pop()):
                if cls not in found and cls.key != key and key in self.ancestors(cls):
                    found[cls] = None
                    waiting.append((cls.name, cls.kind in ("class", "enum")))
        return sorted(found, key=lambda cls: cls.span.order)

    def _mentioning(self, name: str, extended: bool) -> Iterator[Class]:
        search = self.search
        if extended:
            files = [search.locate(at)[0] for word in search.spellings(name) for at in search.extended.get(word, ())]
        else:
            files = search.files_with(encode(short_name(name)).lower())
        for source in files:
            yield from self._classes_of(source, expected=source.path.rpartition("/")[2][0].isupper())

    def touched_by(self, files: Collection[SourceFile]) -> set[str]:
        """The short names that these files may declare, and those of the loaded classes that inherit from any."""
        heirs = defaultdict(list)
        for cls in (cls for file in self.loaded.values() for cls in file.classes):
            for name in filter(None, (cls.parent, *cls.interfaces, *cls.traits)):
                heirs[short_name(name).lower()].append(short_name(cls.key))
        touched = set()
        waiting = list(_scan(files, _DECLARED_CLASS + _DECLARED_FUNCTION))
        while waiting:
            touched.add(name := waiting.pop())
            waiting += heirs.pop(name, ())
        return touched


def _scan(files: Iterable[SourceFile], patterns: list[bytes]) -> dict[str, list[SourceFile]]:
    found = defaultdict(list)
    finders = [re.compile(pattern).findall for pattern in patterns]
    for file in files:
        text = file.data.lower()
        for name in {name for find in finders for name in find(text)}:
            found[decode(name)].append(file)
    return found


def _within_limit[T](cls: Class, ancestors: dict[T, None]) -> dict[T, None]:
    """Each class lists all of its ancestors, so a very long line of them would cost its length squared."""
    if len(ancestors) <= MAX_ANCESTORS:
        return ancestors
    cls.file.report(cls.span.start, f"a class has more than the limit of {MAX_ANCESTORS} ancestors")
    return dict.fromkeys(islice(ancestors, 1))
