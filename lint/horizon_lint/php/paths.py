"""Run-time conditions. Both sides of one are followed, and each write remembers the side that it was made on."""

import sys
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from horizon_lint.php.values import NEVER, Choice, Path, Slot, Unknown, Value, force, taint_of

MAX_ARMS = 128


class OutOfStepsError(Exception):
    pass


class Outcome(IntEnum):
    """How a statement ends, in order of how much it skips."""

    NORMAL = 0
    CONTINUE = 1
    BREAK = 2
    RETURN = 3
    THROW = 4


class Exit(NamedTuple):
    """Runs that have left early. What follows does not happen on them."""

    path: Path
    outcome: Outcome
    serial: int
    caught: bool = False
    """Whether a handler may take these runs up again, with their values as they were."""
    further: tuple[Outcome, ...] = ()
    """For `break 2` and the like: what it does to each enclosing loop in turn."""


def guarded(path: Path, new: Slot, old: Slot) -> Slot:
    """`new` on the runs that follow `path`, and `old` on the others."""
    for condition, taken in reversed(path):
        new = Choice(condition, new, old) if taken else Choice(condition, old, new)
    return new


def beyond(path: Path, base: Path) -> Path:
    if path[: len(base)] == base:
        return path[len(base) :]
    return tuple(step for step in path if step not in base)


class Paths:
    """The conditions that hold at the point being evaluated."""

    def __init__(self) -> None:
        self.path: Path = ()
        self.exits: tuple[Exit, ...] = ()
        self.catching = False
        self.serial = count(1).__next__
        self.steps = sys.maxsize
        self.floor = 0
        """Work stops when `steps` has counted down to this."""

    def leave(self, outcome: Outcome, further: tuple[Outcome, ...] = ()) -> Outcome:
        caught = self.catching and outcome == Outcome.THROW
        self.exits += (Exit(self.path, outcome, self.serial(), caught, further),)
        return outcome

    def land(self, since: int, at: Outcome, outcome: Outcome) -> Outcome:
        """End a pass (CONTINUE) or a loop (BREAK) whose last statement gave `outcome`. Says how the whole ends."""
        landed: list[Exit] = []
        kept: list[Exit] = []
        for exit in self.exits[since:]:
            if exit.outcome <= at and not exit.further:
                landed.append(exit)
            else:
                jump = exit._replace(path=self._avoiding(exit.path, landed))
                if at == Outcome.BREAK and exit.outcome <= Outcome.BREAK:
                    jump = jump._replace(outcome=jump.further[0], further=jump.further[1:])
                kept.append(jump)
        self.exits = (*self.exits[:since], *kept)
        if landed or outcome < Outcome.BREAK:
            return Outcome.NORMAL
        return outcome if outcome > Outcome.BREAK else min((exit.outcome for exit in kept), default=Outcome.NORMAL)

    def _avoiding(self, path: Path, earlier: Sequence[Exit]) -> Path:
        """A path without the runs that had left before it was reached."""
        for exit in earlier:
            self.tick()
            apart = beyond(exit.path, path)
            if apart and not any((condition, not taken) in path for condition, taken in apart):
                # A path cannot say "not all of these", so a new condition stands for that.
                path += ((apart[0][0], not apart[0][1]) if len(apart) == 1 else (self.serial(), True),)
        return path

    def rejoin(self, since: int, up_to: Outcome) -> None:
        """The runs that left, since there were that many exits, come back here."""
        if len(self.exits) > since:
            self.exits = self.exits[:since] + tuple(exit for exit in self.exits[since:] if exit.outcome > up_to)

    def written(self, new: Slot, old: Slot, born: Path, serial: int, up_to: Outcome = Outcome.RETURN) -> Slot:
        """What a place holds after a write here. It was made on the path `born`, at the time `serial`."""
        for exit in self.exits:
            comes_back = exit.outcome <= up_to or exit.caught
            apart = beyond(exit.path, self.path) if exit.serial > serial and comes_back else ()
            if apart and not any((condition, not taken) in self.path for condition, taken in apart):
                new = guarded(apart, old, new)
        return new if self.path is born else guarded(beyond(self.path, born), new, old)

    def narrow(self, slot: Slot) -> Value:
        value = force(slot)
        while isinstance(value, Choice):
            if (value.condition, True) in self.path:
                value = force(value.yes)
            elif (value.condition, False) in self.path:
                value = force(value.no)
            else:
                break
            self.tick()
        return value

    def arms(self, slot: Slot) -> list[tuple[Path, Value]]:
        """Each value that is possible here, with the further conditions that give it."""
        value = force(slot)
        if not isinstance(value, Choice):
            return [((), value)]
        found: list[tuple[Path, Value]] = []
        here, taken = dict(self.path), set(self.path)
        gone = [rest for exit in self.exits if (rest := set(exit.path) - taken)]
        waiting: list[tuple[Path, Slot]] = [((), value)]
        for _ in range(MAX_ARMS * 8):
            if not waiting:
                return found or [((), NEVER)]
            self.tick()
            path, item = waiting.pop()
            if gone and path and any(map(set(path).issuperset, gone)):
                continue
            decided = here | dict(path)
            value = force(item)
            while isinstance(value, Choice) and value.condition in decided:
                self.tick()  # a property that was read late can hold a choice that holds itself
                value = force(value.yes if decided[value.condition] else value.no)
            if isinstance(value, Choice):
                waiting += [
                    ((*path, (value.condition, False)), value.no),
                    ((*path, (value.condition, True)), value.yes),
                ]
            elif value is not NEVER:
                found.append((path, value))
                if len(found) > MAX_ARMS:
                    break
        return [((), Unknown("it has too many possible values to follow"))]

    def split(self, slot: Slot) -> Iterator[Value]:
        """Each possible value. While the loop's body runs, the conditions that give that value hold."""
        start = self.path
        for path, value in self.arms(slot):
            if value is not NEVER:
                self.path = start + path
                yield value
                self.path = start

    def each(self, slot: Slot, function: Callable[[Value], Value]) -> Value:
        """Apply a function to each possible value."""
        value = force(slot)
        if not isinstance(value, Choice):
            return function(value)
        start = self.path
        results = []
        for path, arm in self.arms(value):
            self.tick()
            self.path = start + path
            results.append((path, NEVER if arm is NEVER else function(arm)))
        self.path = start
        if all(_is_blank(result) for _, result in results):
            return max((result for _, result in results), key=lambda result: bool(taint_of(result)))
        return first_of(results)

    def combine(self, slots: Sequence[Slot], function: Callable[[list[Value]], Value]) -> Value:
        """Apply a function to each possible combination of values."""
        values = [self.narrow(slot) for slot in slots]
        for position, value in enumerate(values):
            if isinstance(value, Choice):
                return self._combine_at(values, position, function)
        return function(values)

    def _combine_at(self, values: list[Value], position: int, function: Callable[[list[Value]], Value]) -> Value:
        before, after = values[:position], values[position + 1 :]
        if sum(isinstance(value, Choice) for value in after) > 4:
            return Unknown("it has too many possible values to follow")
        return self.each(values[position], lambda arm: self.combine([*before, arm, *after], function))

    def tick(self) -> None:
        self.steps -= 1
        if self.steps < self.floor:
            raise OutOfStepsError


def _is_blank(value: Value) -> bool:
    """Whether nothing at all is known of a value, so that it need not be told from other such."""
    return isinstance(value, Unknown) and value is not NEVER and not (value.parts or value.type or value.needs)


def first_of(results: Sequence[tuple[Path, Slot]]) -> Value:
    """The value of the first entry whose conditions hold. The last entry covers whatever is left."""
    result = results[-1][1]
    for path, value in reversed(results[:-1]):
        if value is not result:
            result = guarded(path, value, result)
    return force(result)
