"""An ignore comment or a baseline entry silences nothing."""

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.engine.rules import Leftover
from horizon_lint.errors import suggestion


def check(leftover: Leftover) -> Finding:
    rule = leftover.rule
    if leftover.in_baseline:
        message, help = f"the baseline holds a {rule} finding that is gone", "run check --write-baseline to drop it"
    elif rule in leftover.known_rules:
        message, help = (
            f"this ignore silences no {rule} finding",
            "remove it, or move it to the finding's line or class",
        )
    else:
        message = f'this ignore names "{rule}", which is not a rule' if rule else "this ignore names no rule"
        help = f"write it as ignore[rule-name]{suggestion(rule, leftover.known_rules)}"
    cause = "baseline" if leftover.in_baseline else None
    return Finding("warning", message, help, Label(leftover.span), subject(key=leftover.key), cause=cause)
