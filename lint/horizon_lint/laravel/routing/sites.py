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
from horizon_lint.php.search import places_in
from horizon_lint.sources.text import SourceFile, encode

type Place = tuple[SourceFile, int]

# Each starts with a literal that is rare in PHP, which keeps the search fast.
_STATIC_CALL = rb"::%b(?:dispatch\w*|withchain|make(?:unique)?job|broadcast)\b" % GAP
_DISPATCH = rb"""patch(?<=dispatch)(?<![\w$:]dispatch)\b%b\((?!\s*['"])""" % GAP
_QUEUE_WORDS = rb"queue(?:(?:(?<=onqueue)|(?<=[>:\s/]queue)(?<!function queue)|able|on)\b%b\(|\s*::)" % GAP
_OTHER_CALLS = (
    rb"job(?<=[>:\s/]job)(?<!function job)\b%b\(" % GAP,
    rb"::\s*(?:batch|chain|bulk|later\w*|on(?<=broadcast::on)|private|presence)\s*\(",
    rb"->\s*(?:later|push(?:on)?(?=\(\s*new)|batch(?=\(\s*[\[$])|chain|\w+endtochain)\s*\(",
)
_PASSED_ON = re.compile(rb"(?:(?:\bapp|resolve|make|makewith)\(|(?:this->|self::)\w+\([^();\[]*)$")
_OWN_CALL = re.compile(rb"\$this\s*->(\w+)\(")
_REGISTRATION = re.compile(rb"listen|subscribe|observe")
_SENDING = re.compile(rb"notify|dispatch|mail::|bus::|event\(")


class Sites:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._index = index = project.index
        self._search = index.search
        self._search.files_with(b"broadcast")  # narrows the searches for longer words that hold it
        markers = [SHOULD_QUEUE, SHOULD_BROADCAST, *[AS_JOB] * project.composer.has("lorisleiva/laravel-actions")]
        found = [cls for marker in markers for cls in self._heirs(marker)]
        self.work = dict.fromkeys(sorted({*found, *self._broadcast_notifications()}, key=lambda cls: cls.span.order))
        self.mentions: set[Place] = set()
        """Places that make work. One that evaluation does not reach is switched off."""

    def _heirs(self, marker: str) -> list[Class]:
        if marker == AS_JOB:
            seeds = [*self._search.files_with(b"asaction"), *self._search.files_with(b"asjob")]
            dispatched = {self._search.word_before(match.start())[0] for match in self._search.matches(_STATIC_CALL)}
            seeds = [
                file
                for file in seeds
                if self._search.spellings(file.path[:-4].replace("/", "\\")) & dispatched
                or b"abstract" in file.data
                or b"dispatch" in file.data
            ]
            found = [
                cls for file in seeds for cls in self._index.load(file).classes if AS_JOB in self._index.ancestors(cls)
            ]
            return found + [
                heir
                for cls in found
                if cls.abstract
                for heir in self._index.descendants(cls.name, extended=cls.kind == "class")
            ]
        found = self._index.descendants(marker)
        if marker == SHOULD_QUEUE and self._project.composer.has("spatie/laravel-webhook-client"):
            found += self._index.descendants(r"Spatie\WebhookClient\Jobs\ProcessWebhookJob", extended=True)
        return [cls for cls in found if BROADCAST_NOW not in self._index.ancestors(cls)]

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
        for match in search.matches(_STATIC_CALL):
            name, before = search.word_before(match.start())
            if name in names:
                making.append(match.start())
            elif name in (b"self", b"static", b"parent", b"bus") or before.endswith(b"$") or b"job" in name:
                others.append(match.start())
        others += [
            at
            for name in names
            for at in search.class_constants.get(name, ())
            if _PASSED_ON.search(self._before_name(at))
        ]
        for name, positions in search.instantiated.items():
            if name.startswith(b"$") or name in (b"self", b"static"):
                others += [at for at in positions if _SENDING.search(text, max(at - 120, 0), at + 240)]
        package_calls = {pattern for package, pattern in CALLS.items() if self._project.composer.has(package)}
        for pattern in (_DISPATCH, _QUEUE_WORDS, *_OTHER_CALLS, *package_calls):
            others += [match.start() for match in search.matches(pattern)]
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
        """Where these functions may be called."""
        places: list[Place] = []
        for function in functions:
            files = self._search.files
            if owner := function.owner:
                family = [owner, *self._index.descendants(owner.name, extended=owner.kind == "class")]
                names = {short_name(name) for cls in family for name in (cls.name, *cls.interfaces)}
                files = list({file: None for name in names for file in self._search.files_with(encode(name).lower())})
                files += [cls.file.source for cls in self._index.lineage(owner) if cls.file.source not in files]
            else:
                files = self._search.files_with(encode(function.name).lower())
            call = rb"%b(?<!\w%b)(?<!function %b)\s*\(" % ((re.escape(encode(function.name).lower()),) * 3)
            places += places_in(files, call)
        return places
