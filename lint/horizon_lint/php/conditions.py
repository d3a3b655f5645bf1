"""Branching on values that may be undecided."""

from collections.abc import Callable, Hashable

from tree_sitter import Node

from horizon_lint.php.deferral import is_vital, skim
from horizon_lint.php.frames import Frame
from horizon_lint.php.operators import truth
from horizon_lint.php.parsing import field, parts
from horizon_lint.php.paths import Paths, first_of
from horizon_lint.php.values import Choice, Known, Path, Slot, Value

MAX_SPLITS = 8
type Decision = list[tuple[Path, bool]]
"""The ways that a condition can go: the further conditions that hold on each, and whether it is true there."""


def decide(
    paths: Paths, value: Value, name: Hashable, test: Callable[[Value], bool | None] = truth, *, doubt: bool = False
) -> Decision:
    verdicts = [(path, test(arm)) for path, arm in paths.arms(value)]
    distinct = {verdict for _, verdict in verdicts}
    if doubt or distinct == {None} or (len(distinct) > 1 and len(verdicts) > MAX_SPLITS):
        verdicts = [((), None)]
    elif len(distinct) == 1:
        verdicts = [((), distinct.pop())]
    decision: Decision = []
    for path, verdict in verdicts:
        decision += _either_way(path, name) if verdict is None else [(path, verdict)]
    return decision


def _either_way(path: Path, name: Hashable) -> Decision:
    return [((*path, (name, verdict)), verdict) for verdict in (True, False)]


def decide_node(frame: Frame, node: Node, *, doubt: bool = False) -> tuple[Value, Decision]:
    """Evaluate a condition. `!x` is decided as the opposite of `x`, so that the two go together."""
    negated = False
    while True:
        if node.type == "parenthesized_expression":
            node = parts(node)[0]
        elif node.type == "unary_op_expression" and node.children[0].type == "!":
            node, negated = field(node, "argument"), not negated
        else:
            break
    value = frame.evaluate(node) if _is_logical(node) else skim(frame, node)
    name = frame.condition(node, value)
    decision = decide(frame.machine, value, name, doubt=doubt)
    if len(decision) > 2 and frame.machine.skims and not is_vital(frame, node):
        # Each way runs its branch anew, which multiplies when conditions nest.
        decision = _either_way((), name)
    return value, [(path, verdict != negated) for path, verdict in decision]


def _is_logical(node: Node) -> bool:
    """Each side of such an operator is skimmed by itself, as either may decide."""
    return node.type == "binary_expression" and field(node, "operator").type in ("&&", "||", "and", "or")


def follow[T](paths: Paths, decision: Decision, side: Callable[[bool], T]) -> list[tuple[Path, T]]:
    start = paths.path
    results = []
    for path, verdict in decision:
        paths.path = start + path if path else start
        results.append((path, side(verdict)))
    paths.path = start
    return results


def choose(paths: Paths, decision: Decision, side: Callable[[bool], Slot]) -> Value:
    return first_of(follow(paths, decision, side))


def is_set(value: Value) -> bool | None:
    if isinstance(value, Known):
        return value.value is not None
    return None if isinstance(value, Choice) or truth(value) is None else True
