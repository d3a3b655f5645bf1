"""How a change moves work between queues and workers."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from horizon_lint.engine.analysis import Analysis
from horizon_lint.engine.run import Checked


class Destination(NamedTuple):
    """`queue` is `connection:queue`, with `?` for what is not known."""

    queue: str
    workers: tuple[str, ...]
    is_unread: bool


class Move(NamedTuple):
    """Work with no `before` is newly queued, and work with no `after` is queued no longer."""

    application: str
    classes: list[str]
    environments: tuple[str, ...]
    before: tuple[Destination, ...]
    after: tuple[Destination, ...]


type Routing = dict[str, dict[str, set[Destination]]]
"""By environment, then by class."""


def moves(results: Sequence[Checked]) -> list[Move]:
    """Classes that move alike share one entry. Moves that strand work come first."""
    found = [move for result in results for move in _moves(result)]
    return sorted(found, key=lambda m: (not any(d.is_unread for d in m.after), not (m.before and m.after), m.classes))


def _moves(result: Checked) -> list[Move]:
    after = _routing(result.analysis)
    before: Routing = _routing(result.base) if result.base else {name: {} for name in after}
    changes = defaultdict(list)
    # In an environment that only one side has, everything would seem to have moved.
    for environment in (name for name in after if name in before):
        for cls in sorted(before[environment].keys() | after[environment].keys()):
            old, new = (tuple(sorted(side[environment].get(cls, ()))) for side in (before, after))
            if old != new:
                changes[cls, old, new].append(environment)
    alike = defaultdict(list)
    for (cls, old, new), environments in changes.items():
        alike[tuple(environments), old, new].append(cls)
    return [Move(result.analysis.name, classes, *how) for how, classes in alike.items()]


def _routing(analysis: Analysis) -> Routing:
    routing: Routing = {}
    for environment in analysis.application.environments:
        destinations = defaultdict(set)
        for route in environment.routes:
            queue = f"{route.connection.value or '?'}:{route.queue.value or '?'}"
            workers = tuple(sorted({worker.name for worker in route.takers}))
            destinations[route.cls or "?"].add(Destination(queue, workers, not workers and not route.maybe_taken))
        routing |= dict.fromkeys(environment.names, destinations)
    return routing
