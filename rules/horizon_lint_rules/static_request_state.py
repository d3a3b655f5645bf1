"""Under Octane, a static keeps something of one request."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, labels, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for state in environment.lifetimes.statics if environment.lifetimes else ():
        effect = (
            "so later users get the first one's"
            if state.memoises
            else "and under Octane nothing clears it between requests"
        )
        yield Finding(
            "error" if state.memoises else "warning",
            f"the static {state.name} {'remembers' if state.memoises else 'is given'} {state.value.label}, {effect}",
            "use once() or a scoped() service, or reset it in a RequestTerminated listener",
            Label(state.span, "this outlives the request"),
            subject(state.cls, key=state.name),
            labels(Label(state.value.span.first_line(), state.value.label)),
        )
