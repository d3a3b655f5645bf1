"""Work goes to a queue that no worker reads."""

import re
from collections.abc import Iterator
from functools import cache

from horizon_lint.engine.findings import WHERE, Edit, Finding, Fix, Label, at, labels, quoted, subject
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Route, Worker
from horizon_lint.sources.text import Span


def check(environment: Environment) -> Iterator[Finding]:
    advise = cache(lambda connection, queue: _Advice(environment, connection, queue))
    for route in environment.routes:
        if route.takers or route.maybe_taken:
            continue
        connection, queue = str(route.connection.value), str(route.queue.value)
        advice = advise(connection, queue)
        # With no worker on this connection at all, a default that only .env.example chooses proves nothing.
        is_proven = route.sent and bool(advice.workers or environment.horizon or not route.connection.is_placeholder)
        is_proven &= not advice.documented and not environment.application.project.horizon_is_stale
        fate = "waits for ever" if route.sent else "would wait for ever if it were sent"
        fate = "waits for ever once a setting switches it on" if route.behind_a_switch else fate
        fate = "waits for ever unless the worker in a comment runs elsewhere" if advice.documented else fate
        yield Finding(
            "error" if is_proven else "warning",
            f'nothing reads the queue "{queue}" in {WHERE}, so {route.title} {fate}',
            advice.help,
            at(route.queue, f"sent to {connection}:{queue}", route.site),
            subject(route.cls, connection=connection, queue=queue),
            labels(_site(route), *advice.labels),
            cause=(connection, queue),
            fix=advice.fix(route),
        )


def _site(route: Route) -> Label:
    is_beside = route.queue.span and (route.queue.span.path, route.queue.span.line) == (
        route.site.path,
        route.site.line,
    )
    return Label(
        route.queue.span if route.queue.span and is_beside else route.site,
        "sent from here" if route.sent or route.behind_a_switch else "nothing is seen to send it",
        own=True,
    )


class _Advice:
    """What to do about one unread queue."""

    def __init__(self, environment: Environment, connection: str, queue: str) -> None:
        self.queue = queue
        self.workers = environment.workers_on(connection)
        read = environment.queues_read_on(connection)
        slips = [name for name in read if _is_slip(queue, name)]
        self.meant = slips[0] if len(slips) == 1 else None
        shown = read[self.meant] if self.meant else self.workers or environment.workers
        self.labels = [Label((w.queues_span or w.span).first_line(), _reads(w, bool(self.workers))) for w in shown[:2]]
        add = f'add "{queue}" to a {"supervisor" if environment.horizon else "worker"}'
        self.documented = environment.application.documented_queues.get(queue)
        if self.documented:
            self.labels.insert(0, Label(self.documented, "nothing in the repository starts this worker"))
            self.help = "if it runs elsewhere, declare it under [[workers]] in horizon-lint.toml"
        elif not self.workers:
            self.help = (
                f'no worker uses the connection "{connection}": start one, '
                "or send the work to a connection that has one"
            )
        elif self.meant and self.meant != self.meant.strip():
            self.help = f'the workers read "{self.meant}", with the space: remove the space from their list'
        elif self.meant:
            self.help = f'did you mean "{self.meant}"? Otherwise {add}'
        else:
            self.help = f"{add}. If a worker outside this repository reads it, declare that in horizon-lint.toml"

    def fix(self, route: Route) -> Fix | None:
        if self.documented:
            return None
        if self.meant:
            if not (
                route.queue.literal and route.queue.span and self.meant == self.meant.strip() and _is_plain(self.meant)
            ):
                return None
            return Fix(f'rename the queue to "{self.meant}"', (Edit(route.queue.span, f"'{self.meant}'"),))
        if len(self.workers) != 1 or self.workers[0].source != "horizon" or not route.sent or not _is_plain(self.queue):
            return None
        worker = self.workers[0]
        last = worker.queues[-1].span
        if last is None or route.queue.from_env_file or not re.fullmatch(r"""(['"])[^'"$]*\1""", last.text):
            return None
        is_string = worker.queues_span == last
        end = last.end - is_string
        edit = Edit(Span(last.file, end, end), f",{self.queue}" if is_string else f", '{self.queue}'")
        return Fix(f'add "{self.queue}" to the supervisor "{worker.name}"', (edit,))


def _reads(worker: Worker, same_storage: bool) -> str:
    return f'"{worker.name}" reads {quoted(worker.queue_names)}' + (
        "" if same_storage else f" on {worker.connection.value}"
    )


def _is_plain(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.:{}-]+", name))


def _is_slip(written: str, read: str) -> bool:
    """Whether two names differ only in case and separators, or by one slip of the fingers that is not a digit."""
    first, second = (re.sub(r"[\s_.:-]", "", name.lower()) for name in (written, read))
    if first == second:
        return True
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    is_one_slip = max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])
    return is_one_slip and len(read) > 3 and not any(character.isdigit() for character in first + second)
