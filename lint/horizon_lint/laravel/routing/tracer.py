"""The evaluator that watches work being handed to a queue."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.facts import Gap, Kind, Route, Traced, Via, name_of, number_of
from horizon_lint.laravel.hierarchy import QUEUE_AFTER_COMMIT
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.php.declarations import Class, Function
from horizon_lint.php.files import PhpFile
from horizon_lint.php.frames import Call, Frame
from horizon_lint.php.library import Library
from horizon_lint.php.objects import read_property
from horizon_lint.php.operators import as_array, truth
from horizon_lint.php.values import NULL, Known, Need, Object, Slot, Unknown, Value, is_null
from horizon_lint.sources.text import Span, decode

_WORK_WORDS = tuple(
    word + ending
    for word in ("queue", "connection", "job", "chain", "lane")
    for ending in ("", "s", "name", "_name", "class", "_class", "classes")
)
_READS_ITS_OWN_LANE = re.compile(
    rb"\$this(?:\s*->(?:batch\(\)\s*\??->add|\w+endToChain|queue\b|connection\b|chainQueue)|(?<=Queue\(\$this))"
)
_IN_PROCESS = ("handle", "__invoke", "tomail")
_LANE_ARGUMENTS = [re.compile(word + rb"\(\s*\$(\w+)\s*\)") for word in (b"Queue", b"Connection")]


class Lane(NamedTuple):
    """A choice of queue and connection. Null leaves either to whatever decides next."""

    queue: Value = NULL
    connection: Value = NULL


class Send(NamedTuple):
    """A route whose queue and connection may still be unset. `routable` lets `Queue::route` fill them in."""

    route: Route
    routable: bool = True
    needs: Need | None = None


class Trace:
    """What one entry was seen to do. These are plain facts, so that environments can share them."""

    def __init__(self) -> None:
        self.sends: list[Send] = []
        self.gaps: list[Gap] = []
        self.handled: dict[Span | None, str] = {}
        """Where each piece of work that was sent, or run in-process, was made."""
        self.escaped: list[tuple[Span, list[Send]]] = []
        """Work that was made and never seen again, and where it would go as it stands."""
        self.dormant: list[Send] = []
        self.placeholders: set[str] = set()
        """The variables consulted that no deployment is known to set."""
        self.followed: set[Function] = set()
        self.unfollowed: set[str] = set()
        self.names: set[str] = set()
        """The classes and functions that were looked up."""
        self.returns_work = False
        self.needs_subclass = False
        self.returns_pending = False


class Tracer(Runtime):
    skims = True

    def __init__(self, config: Config, library: Library, work: set[Class]) -> None:
        super().__init__(config, library)
        self.work = work
        self.trace = Trace()
        self.made: list[Object] = []
        self.waiting: list[Callable[[], None]] = []
        self.transaction: Span | None = None
        self.handling: list[Class] = []
        self._lane_readers: dict[Class, list[Function]] = {}
        self._lane_variables: dict[PhpFile, set[str]] = {}

    def begin(self) -> None:
        """Constants are worked out anew, so that the names which they depend on count for this trace too."""
        self.trace, self.made, self.waiting, self.unrun, self.handling = Trace(), [], [], [], []
        self.constants.clear()
        self.index.asked.clear()

    def setting(self, key: str, loading: str | None = None) -> Value:
        value = super().setting(key, loading)
        if isinstance(value, Known):
            self.trace.placeholders.update(
                s.variable for s in value.sources if s.variable and s.kind in ("example", "fallback")
            )
        return value

    def watches(self, instance: Object) -> bool:
        if instance.cls in self.work:
            self.made.append(instance)
        return instance.cls in self.work

    def is_vital(self, frame: Frame, variable: str) -> bool:
        """One that may go on to name a queue or a job."""
        if frame.file not in self._lane_variables:
            self._lane_variables[frame.file] = {
                decode(name) for pattern in _LANE_ARGUMENTS for name in pattern.findall(frame.file.data)
            }
        return variable.lower().endswith(_WORK_WORDS) or variable in self._lane_variables[frame.file]

    def holds_data(self, name: str) -> bool:
        return "\\Models\\" in name

    def run(
        self, function: Function, call: Call | None, this: Object | None = None, static: Class | None = None
    ) -> Value:
        if call:
            self.trace.followed.add(function)
            if this and this.cls in self.work and function.name.lower() in _IN_PROCESS and not this.opaque:
                # A preview of a notification says nothing of how it is sent.
                self.trace.handled[this.span] = this.name.lower() if function.name.lower() != "tomail" else ""
                return call.unknown()
        return super().run(function, call, this, static)

    def call_unknown(self, call: Call) -> Value:
        if isinstance(call.receiver, Unknown) and not call.receiver.type:
            self.trace.unfollowed.add(call.name)
        return super().call_unknown(call)

    def objects(self, slot: Slot) -> Iterator[Object]:
        """Each object that an argument may be, for a call that is given much else besides work."""
        for value in self.split(slot):
            if isinstance(value, Object):
                yield value
            self.trace.needs_subclass |= isinstance(value, Unknown) and value.needs == "subclass"

    def handled(self, work: Value) -> None:
        for value in self.split(work):
            if isinstance(value, Object):
                self.trace.handled[value.span] = value.name.lower()

    @contextmanager
    def inside_transaction(self, span: Span | None) -> Iterator[None]:
        outer, self.transaction = self.transaction, span
        try:
            yield
        finally:  # a condition that is given up on leaves by an exception
            self.transaction = outer

    def at_end(self, work: Callable[[], None]) -> None:
        """Do something once the entry has finished, as things stood here. A pending dispatch is sent that late."""
        state = self.path, self.exits, self.transaction

        def resume() -> None:
            self.path, self.exits, self.transaction = state
            work()

        self.waiting.append(resume)

    def finish(self) -> None:
        while self.waiting:
            self.waiting.pop(0)()
            self.run_leftovers()
        self.path, self.exits, self.transaction = (), (), None

    def methods_that_read_their_lane(self, cls: Class) -> list[Function]:
        if cls not in self._lane_readers:
            marked = (
                (holder, holder.file.function_at(at))
                for holder in self.index.lineage(cls)
                for at in self.marks.get(holder.file.source, ())
            )
            methods = dict.fromkeys(method for holder, method in marked if method and method.owner is holder)
            self._lane_readers[cls] = [
                m for m in methods if m.name != "__construct" and _READS_ITS_OWN_LANE.search(m.code)
            ]
        return self._lane_readers[cls]

    def run_in_worker(self, method: Function, job: Object) -> None:
        """Run a job's method as a worker would: later, and outside any transaction."""
        assert job.cls
        saved = self.path, self.exits, self.transaction, self.waiting, self.handling
        self.transaction, self.waiting, self.handling = None, [], [*self.handling, job.cls]
        self.trace.followed.add(method)
        try:
            self.run(method, None, job)
            self.finish()
        finally:
            self.path, self.exits, self.transaction, self.waiting, self.handling = saved

    def members(self, listed: Slot) -> Iterator[Value]:
        """Each piece of work that a list may hold, with an unknown for any that are out of sight."""
        for value in self.split(listed):
            items = as_array(value)
            for slot in items.slots.values():
                yield from (item for item in self.split(slot) if not is_null(item))
            if items.rest:
                yield items.rest

    def emit(
        self,
        work: Object | Unknown,
        kind: Kind,
        site: Span,
        lane: Lane,
        timeout: Value = NULL,
        *,
        via: Via = "other",
        routable: bool = True,
        discarded: Value = NULL,
    ) -> None:
        self.handled(work)
        name = work.name if isinstance(work, Object) else None
        if isinstance(work, Unknown) and work.type and (cls := self.index.find(work.type)) and not cls.abstract:
            name = cls.name
        own_queue = next(filter(lambda own: own.value, (name_of(arm) for _, arm in self.arms(discarded))), None)
        for queue in self.split(lane.queue):
            for connection in self.split(lane.connection):
                for limit in self.split(timeout):
                    route = Route(
                        name,
                        kind,
                        site.first_line(),
                        name_of(connection),
                        name_of(queue),
                        number_of(limit) if not is_null(limit) else Traced(),
                        via,
                        in_transaction=self.transaction,
                        waits_for_commit=self._waits_for_commit(work) if self.transaction else None,
                        discarded_queue=own_queue if is_null(queue) else None,
                    )
                    doubts = (value.needs for value in (work, queue, connection) if isinstance(value, Unknown))
                    self.trace.sends.append(Send(route, routable, next(filter(None, doubts), None)))

    def _waits_for_commit(self, work: Object | Unknown) -> bool | None:
        """None leaves it to the connection."""
        if isinstance(work, Unknown):
            return True
        ancestors = self.ancestors(work)
        arms = [arm for _, arm in self.arms(read_property(self, work, "afterCommit")) if not is_null(arm)]
        if arms:
            return any(truth(arm) is not False for arm in arms)
        return QUEUE_AFTER_COMMIT in ancestors or any(name.endswith("aftercommit") for name in ancestors) or None


def tracer_of(call: Call) -> Tracer:
    assert isinstance(call.machine, Tracer)
    return call.machine
