"""Compares the Horizon that runs with the one that is configured."""

from collections import defaultdict
from collections.abc import Iterator

from horizon_lint.engine.findings import quoted
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import Traced, Worker
from horizon_lint.php.operators import as_array
from horizon_lint.php.values import Choice
from horizon_lint.probe.keys import Master, Supervisor
from horizon_lint.probe.results import Problem, Report


def judge_supervisors(report: Report, environments: list[Environment]) -> None:
    report.problems += _pauses(report)
    names = {name: environment for environment in environments for name in environment.names}
    strangers = [master for master in report.masters if master.environment not in names]
    compared: set[Master] = set()
    for name, environment in names.items():
        own = [master for master in report.masters if master.environment == name]
        # A master that goes by another name stands in for the environment that was asked for.
        masters = own or (strangers if name == environment.names[0] else [])
        compared.update(masters)
        _judge_block(report, environment, name, masters)
    for master in strangers:
        outcome = "is compared all the same" if master in compared else "is not compared"
        report.notes.append(f'the master "{master.name}" runs as "{master.environment or ""}", and {outcome}')


def _pauses(report: Report) -> Iterator[Problem]:
    paused = [master.name for master in report.masters if master.paused]
    for name in paused:
        yield Problem("paused", f'the master "{name}" is paused; horizon:continue resumes it')
    for supervisor in report.supervisors:
        if supervisor.paused and not any(supervisor.name.startswith(name + ":") for name in paused):
            message = f'the supervisor "{supervisor.name}" is paused; horizon:continue-supervisor resumes it'
            yield Problem("paused", message, supervisor=supervisor.name)


def _judge_block(report: Report, environment: Environment, block: str, masters: list[Master]) -> None:
    # A condition that the source does not settle gives one supervisor several forms.
    configured: dict[str, list[Worker]] = defaultdict(list)
    for worker in environment.configured_workers:
        if worker.source == "horizon" and worker.environment == block:
            configured[worker.name].append(worker)
    horizon = environment.horizon
    if horizon and horizon.environments.exact and environment.blocks.get(block) is None:
        message = f'no block of horizon.environments matches "{block}", so Horizon starts no supervisor there'
        report.problems.append(Problem("supervisor-missing", message))
    if configured and not masters:
        message = f'no master runs as "{block}", so nothing starts {quoted(configured)}'
        report.problems.append(Problem("supervisor-missing", message))
    for master in masters:
        start = master.name + ":"
        running = {live.name.removeprefix(start): live for live in report.supervisors if live.name.startswith(start)}
        for name, forms in configured.items():
            _judge_supervisor(report, start + name, forms, running.get(name), _is_conditional(environment, forms[0]))
        report.notes += [
            f'the supervisor "{live.name}" runs, and is not seen in the source for {block}'
            for name, live in running.items()
            if name not in configured
        ]


def _is_conditional(environment: Environment, worker: Worker) -> bool:
    """Whether the supervisor or its queues hang on an unsettled condition. A worker then has those of every arm."""
    horizon = environment.horizon
    blocks = (
        (horizon.defaults, horizon.environments.get(environment.blocks[worker.environment] or "")) if horizon else ()
    )
    entries = [as_array(block).get(worker.name) for block in blocks]
    lists = [as_array(entry).get("queue") for entry in entries]
    items = [item for each in lists for item in as_array(each).values()]
    return any(isinstance(value, Choice) for value in (*entries, *lists, *items))


def _judge_supervisor(
    report: Report, name: str, forms: list[Worker], live: Supervisor | None, is_conditional: bool
) -> None:
    worker = forms[0]
    if live:
        differences = min((list(_differences(form, live, is_conditional)) for form in forms), key=len)
        report.problems += [
            Problem("supervisor-differs", f'the supervisor "{name}" {difference}', supervisor=name)
            for difference in differences
        ]
    elif is_conditional or (worker.scaling and worker.scaling.max_processes is None):
        report.notes.append(f'the supervisor "{name}" is not running, and the source does not settle whether it should')
    else:
        message = f'the supervisor "{name}" is not running, though {worker.span} configures it'
        report.problems.append(Problem("supervisor-missing", message, supervisor=name))


def _differences(worker: Worker, live: Supervisor, is_conditional: bool) -> Iterator[str]:
    if not worker.connection.could_be(live.connection):
        yield f'is on the connection "{live.connection}", where the source says "{worker.connection.value or ""}"'
    has_others = not all(any(queue.could_be(name) for queue in worker.queues) for name in live.queues)
    if has_others or not (is_conditional or _has_all_queues(worker, live.queues)):
        written = ",".join(queue.value or "?" for queue in worker.queues)
        yield f'reads "{",".join(live.queues)}", where the source says "{written}"{_origin(*worker.queues)}'
    if worker.timeout.value not in (None, live.timeout):
        written = f"{worker.timeout.value}s{_origin(worker.timeout)}"
        yield f"has a timeout of {live.timeout:.10g}s, where the source says {written}"


def _has_all_queues(worker: Worker, live: list[str]) -> bool:
    known = worker.queue_names
    if not set(known) <= set(live):
        return False
    # Without balancing, the order is the priority.
    is_ordered = not worker.pool_for_each_queue and not worker.balance.unknown and len(known) == len(worker.queues)
    return not is_ordered or list(dict.fromkeys(known)) == list(dict.fromkeys(live))


def _origin[T](*values: Traced[T]) -> str:
    guesses = dict.fromkeys(value.provenance for value in values if value.is_placeholder)
    return f" ({'; '.join(guesses)}; --env-file gives the deployment's values)" if guesses else ""
