"""The SQS queues that Vapor creates and reads."""

from typing import NamedTuple

from horizon_lint.laravel.facts import Number, Traced, Worker, by_default, number_of
from horizon_lint.laravel.project import Project
from horizon_lint.php.values import Known
from horizon_lint.sources.tree import UnreadableError


class Vapor(NamedTuple):
    worker: Worker
    octane: bool


def read_vapor(project: Project, environment: str) -> Vapor | None:
    file = project.own_file("vapor.yml")
    if file is None:
        return None
    from horizon_lint.laravel.workers.yaml_nodes import documents, entries, items, line_of, scalar

    try:
        top = entries(next(iter(documents(file)), None))
    except UnreadableError as error:
        project.tree.report(file, str(error))
        return None
    block = entries(top.get("environments")).get(environment)
    if block is None:
        return None
    options = entries(block)
    span = file.find(environment + ":")
    queues = []
    for item in items(options.get("queues")):
        name = scalar(item) or next(iter(entries(item)), "")
        queues.append(Traced(name, file.find(name, line_of(item))))
    if "queues" not in options or scalar(options["queues"]) == "true":
        queues.append(by_default(scalar(top.get("name")) or "default", "Vapor names the queue after the project", span))
    limit: Traced[Number] = by_default(60, "Vapor's default queue-timeout", span)
    if timeout := options.get("queue-timeout"):
        limit = number_of(Known(scalar(timeout), file.find(scalar(timeout) or "", line_of(timeout))))
    listed = file.find("queues", span.line) if "queues" in options else None
    worker = Worker(
        "vapor",
        "vapor",
        environment,
        span,
        Traced("sqs", span),
        tuple(queues),
        Traced(),
        Traced(unknown="Vapor decides it"),
        None,
        queues_span=listed,
        retry_after=limit,
    )
    return Vapor(worker, scalar(options.get("octane")) == "true")
