"""Horizon would not start, or a supervisor would do no work."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, subject
from horizon_lint.laravel.environment import Environment

_EFFECTS = {
    "stops": "so Horizon does not start in any environment",
    "idles": f"so it does no work in {WHERE}, although Horizon says that it is running",
    "limps": "so Horizon cannot scale it, and may never start its workers",
}


def check(environment: Environment) -> Iterator[Finding]:
    for fault in environment.supervisor_faults:
        block = (
            f'in the block "{fault.environment}", '
            if fault.effect == "stops" and fault.supervisor not in (None, fault.environment)
            else ""
        )
        yield Finding(
            "warning" if fault.effect == "limps" else "error",
            f"{block}{fault.cause}, {_EFFECTS[fault.effect]}",
            fault.cure,
            Label(fault.span.first_line()),
            subject(supervisor=fault.supervisor),
        )
