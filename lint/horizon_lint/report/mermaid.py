"""The map as a Mermaid flowchart. All the work of one queue shares a box, so that a large application stays legible."""

import re

from horizon_lint.engine.findings import listed
from horizon_lint.report.escaping import visible
from horizon_lint.report.routemap import RouteMap, by_queue

MAX_NAMES = 6


def _label(*lines: str) -> str:
    escaped = (re.sub(r"[^\w .,:()+?/-]|_(?!\w)|(?<!\w)_", lambda m: f"#{ord(m[0])};", visible(line)) for line in lines)
    return '"' + "<br/>".join(escaped) + '"'


def render(routes: RouteMap, only: str | None) -> str:
    lines = ["flowchart LR"]
    workers: dict[str, str] = {}
    for number, (name, queue) in enumerate(by_queue(routes, only).items()):
        notes = [f"unread in {listed(queue.unread_in)}"] * bool(queue.unread_in)
        style = ":::unread" if queue.unread_in else "" if queue.rows else ":::idle"
        lines.append(f"    q{number}([{_label(name, *notes)}]){style}")
        if names := sorted({row.route.title for row in queue.rows}):
            shown = (
                names
                if len(names) <= MAX_NAMES
                else [*names[: MAX_NAMES - 1], f"and {len(names) - MAX_NAMES + 1} more"]
            )
            lines.append(f"    j{number}[{_label(*shown)}] --> q{number}")
        for worker in dict.fromkeys(worker.name for worker in queue.workers):
            node = workers.setdefault(worker, f"w{len(workers)}")
            lines.append(f"    q{number} --> {node}")
    lines += [f"    {node}[[{_label(name)}]]" for name, node in workers.items()]
    lines += ["    classDef unread fill:#fdd,stroke:#c00,color:#900", "    classDef idle stroke-dasharray:4"]
    return "\n".join(lines) + "\n"
