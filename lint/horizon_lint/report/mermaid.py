"""The map as a Mermaid flowchart. All the work of one queue shares a box, so that a large application stays legible."""

import re

from horizon_lint.engine.findings import listed_environments
from horizon_lint.report.escaping import visible
from horizon_lint.report.routemap import Queue, RouteMap, by_queue

MAX_NAMES = 8
# An underscore at the edge of a word would start emphasis.
_NEEDS_A_CODE = re.compile(r"[^\w .,:()+?/-]|_(?!\w)|(?<!\w)_")


def _label(*lines: str) -> str:
    escaped = (_NEEDS_A_CODE.sub(lambda match: f"#{ord(match[0])};", visible(line)) for line in lines)
    return '"' + "<br/>".join(escaped) + '"'


def _queue_node(name: str, queue: Queue) -> str:
    if queue.unread_in:
        return f"([{_label(name, f'unread in {listed_environments(queue.unread_in)}')}]):::unread"
    return f"([{_label(name)}])" + ("" if queue.rows else ":::idle")


def _work(queue: Queue) -> list[str]:
    names = sorted({row.route.title for row in queue.rows})
    if len(names) > MAX_NAMES:
        return [*names[: MAX_NAMES - 1], f"and {len(names) - MAX_NAMES + 1} more"]
    return names


def render(routes: RouteMap, only: str | None) -> str:
    lines = ["flowchart LR"]
    workers: dict[tuple[str, str], str] = {}
    for number, (name, queue) in enumerate(by_queue(routes, only).items()):
        lines.append(f"    q{number}{_queue_node(name, queue)}")
        if queue.rows:
            lines.append(f"    j{number}[{_label(*_work(queue))}] --> q{number}")
        for worker in dict.fromkeys(worker.name for worker in queue.workers):
            node = workers.setdefault((queue.application, worker), f"w{len(workers)}")
            lines.append(f"    q{number} --> {node}")
    lines += [f"    {node}[[{_label(name)}]]" for (_, name), node in workers.items()]
    lines += ["    classDef unread fill:#fdd,stroke:#c00,color:#900", "    classDef idle stroke-dasharray:4"]
    return "\n".join(lines) + "\n"
