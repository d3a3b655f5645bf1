"""Which classes are queued work, and where in the source it may be sent. Searches say where; evaluation says what."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from horizon_lint.laravel.hierarchy import AS_JOB, BROADCAST_NOW, NOTIFICATION, SHOULD_BROADCAST, SHOULD_QUEUE
from horizon_lint.laravel.project import Project
from horizon_lint.laravel.routing.package_calls import CALLS
from horizon_lint.php.declarations import Class, Function
from horizon_lint.php.files import PhpFile
from horizon_lint.php.names import short_name
from horizon_lint.php.outline import GAP
from horizon_lint.sources.text import SourceFile, encode

type Place = tuple[SourceFile, int]

# Each starts with a literal that is rare in PHP, which keeps the search fast.
_STATIC_CALL = (
    rb"::%b(?:(?P<own>dispatch\w*|withchain|make(?:unique)?job|broadcast)\b"
    rb"|(?:batch|chain|bulk|later\w*|on(?<=broadcast::on)|private|presence)%b\()" % (GAP, GAP)
)
# With a word that the file must hold, where that spares a pass over all the code.
_OTHER_CALLS = {
    rb"""patch(?<=dispatch)(?<![\w$:]dispatch)\b%b\((?!\s*['"])""" % GAP: b"",
    rb"queue(?:(?<=onqueue)|(?<=[>:\s/]queue)(?<!function queue)|able|on)\b%b\(" % GAP: b"queue",
    rb"job(?<=[>:\s/]job)(?<!function job)\b%b\(" % GAP: b"",
    rb"->\s*+(?:later|push(?:on)?(?=\(\s*new)|batch(?=\(\s*[\[$])|(?:appendto|prependto)?chain)%b\(" % GAP: b"",
}
_RELATIVE = (b"self", b"static", b"parent")
_PASSED_ON = re.compile(rb"(?:(?:\bapp|resolve|make|makewith)\(|(?:this->|self::)\w+\([^();\[]*)$")
_OWN_CALL = re.compile(rb"\$this\s*->(\w+)\(")
_REGISTRATION = re.compile(rb"listen|subscribe|observe")
_SENDING = re.compile(rb"notify|dispatch|mail::|bus::|event\(")


class Sites:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._index = index = project.index
        self._search = index.search
        for word in (b"broadcast", b"queue"):
            self._search.files_with(word)  # narrows the searches for longer words that hold it
        self._static_calls = [
            (match.start(), bool(match["own"]), *self._search.word_before(match.start()))
            for match in self._search.matches(_STATIC_CALL)
        ]
        found = {*self._queued_classes(), *self._actions(), *self._broadcast_notifications()}
        self.work = dict.fromkeys(sorted(found, key=lambda cls: cls.span.order))
        self._calls: dict[bytes, dict[SourceFile, list[int]]] = {}
        self.mentions: set[Place] = set()
        """Places that make work. One that evaluation does not reach is switched off."""

    def _queued_classes(self) -> Iterator[Class]:
        index = self._index
        found = [*index.descendants(SHOULD_QUEUE), *index.descendants(SHOULD_BROADCAST)]
        if self._project.composer.has("spatie/laravel-webhook-client"):
            found += index.descendants(r"Spatie\WebhookClient\Jobs\ProcessWebhookJob", extended=True)
        return (cls for cls in found if BROADCAST_NOW not in index.ancestors(cls))

    def _actions(self) -> Iterator[Class]:
        """Every Laravel Action can be queued and few are, so only those that may be dispatched are loaded."""
        if not self._project.composer.has("lorisleiva/laravel-actions"):
            return
        index, search = self._index, self._search
        calls = [(at, name) for at, is_own, name, _ in self._static_calls if is_own]
        dispatched = {name for _, name in calls}
        own = {search.locate(at)[0] for at, name in calls if name in _RELATIVE}
        for file in search.files:
            if file in own or search.spellings(file.path.rpartition("/")[2][:-4]) & dispatched:
                for cls in (cls for cls in index.load(file).classes if AS_JOB in index.ancestors(cls)):
                    yield cls
                    yield from index.descendants(cls.name, extended=cls.kind == "class") if file in own else ()

    def _broadcast_notifications(self) -> Iterator[Class]:
        """The broadcast channel queues a job even for a notification that is not queued."""
        for file in self._search.files_with(b"broadcast"):
            if re.search(rb"""['"]broadcast['"]|BroadcastChannel""", file.data):
                for cls in self._index.load(file).classes:
                    if NOTIFICATION in self._index.ancestors(cls):
                        yield from (cls, *self._index.descendants(cls.name, extended=True))

    @cached_property
    def places(self) -> list[Place]:
        search, text = self._search, self._search.text
        names = {word for cls in self.work for word in search.spellings(cls.name)}
        making = [at for name in names for at in search.instantiated.get(name, ())]
        others = []
        for at, is_own, name, before in self._static_calls:
            if is_own and name in names:
                making.append(at)
            elif not is_own or name in (*_RELATIVE, b"bus") or before[-1:] == b"$" or b"job" in name:
                others.append(at)
        others += [
            at
            for name in names
            for at in search.class_constants.get(name, ())
            if _PASSED_ON.search(self._before_name(at))
        ]
        for name, positions in search.instantiated.items():
            if name.startswith(b"$") or name in (b"self", b"static"):
                others += [at for at in positions if _SENDING.search(text, max(at - 120, 0), at + 240)]
        calls = _OTHER_CALLS | {pattern: b"" for name, pattern in CALLS.items() if self._project.composer.has(name)}
        for word in search.spellings("queue"):
            calls[rb"%b(?<!\w%b)%b::" % (word, word, GAP)] = b"queue"
        for pattern, holding in calls.items():
            others += [match.start() for match in search.matches(pattern, holding)]
        self.mentions = set(map(search.locate, making))
        places = [*self.mentions, *map(search.locate, others)]
        return places + list(self._calls_in_transactions(places))

    def _calls_in_transactions(self, places: list[Place]) -> Iterator[Place]:
        """Where a method that opens a transaction calls one of its own class's that may send work."""
        senders: dict[PhpFile, set[bytes]] = {}
        opening = cache(lambda source: b"transaction(" in source.data)
        for source, offset in places:
            if opening(source) and (function := (file := self._index.load(source)).function_at(offset)):
                senders.setdefault(file, set()).add(encode(function.name))
        for file, names in senders.items():
            for function in file.all_functions:
                if (start := file.data.find(b"transaction(", function.start, function.end)) >= 0:
                    calls = _OWN_CALL.finditer(file.data, start, function.end)
                    yield from ((file.source, call.start()) for call in calls if call[1] in names)

    def _before_name(self, position: int) -> bytes:
        return self._search.word_before(position)[1].rstrip(b"abcdefghijklmnopqrstuvwxyz0123456789_\\").rstrip()

    def statements_naming(self, cls: Class) -> Iterator[bytes]:
        """The text that leads up to each `Name::class` outside the class, back to the start of its statement."""
        search = self._search
        for word in search.spellings(cls.name):
            for position in search.class_constants.get(word, ()):
                file, offset = search.locate(position)
                before = search.text[position - min(offset, 20_000) : position].rpartition(b";")[2]
                if not (file is cls.file.source and cls.file.class_at(offset) is cls) and not re.search(
                    rb"(?://|#(?!\[)|^\s*\*).*$", before.rpartition(b"\n")[2]
                ):
                    yield before

    def is_registered_as_listener(self, cls: Class) -> bool:
        return any(_REGISTRATION.search(before) for before in self.statements_naming(cls))

    def calls_of(self, functions: list[Function]) -> list[Place]:
        """Where these functions may be called. A method is looked for in files that name its class or an heir."""
        places: list[Place] = []
        for function in functions:
            name = encode(function.name).lower()
            found = self._calls_named(name)
            if found and (owner := function.owner):
                family = [owner, *self._index.descendants(owner.name, extended=owner.kind == "class")]
                words = {encode(short_name(name)).lower() for cls in family for name in (cls.name, *cls.interfaces)}
                own = {cls.file.source for cls in self._index.lineage(owner)}
                found = {f: at for f, at in found.items() if f in own or self._search.holds_any(f, words)}
            places += [(file, offset) for file, offsets in found.items() for offset in offsets]
        return places

    def _calls_named(self, name: bytes) -> dict[SourceFile, list[int]]:
        if name not in self._calls:
            found = self._calls[name] = {}
            for file, offset in self._search.places(rb"%b(?<!\w%b)(?<!function %b)\s*\(" % ((re.escape(name),) * 3)):
                found.setdefault(file, []).append(offset)
        return self._calls[name]
