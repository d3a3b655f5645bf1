"""From a `queue:work` command line to a worker."""

from collections.abc import Sequence
from typing import NamedTuple

from horizon_lint.laravel.connections import Connections
from horizon_lint.laravel.facts import Monitor, Number, Traced, Worker, by_default, number_of
from horizon_lint.laravel.workers.shell import WORK_COMMAND
from horizon_lint.laravel.workers.variables import UNSET
from horizon_lint.php.values import Known
from horizon_lint.sources.text import Span, encode

OPTIONS_WITH_VALUES = frozenset(
    "queue timeout tries backoff sleep memory name delay rest max-jobs max-time stop-when-empty-for "
    "env environment max".split()
)
MAX_COMMAND_LINES = 12
_OUTSIDE = "it comes from a variable that is set outside the repository"


class Command(NamedTuple):
    """An artisan command that a deployment runs. `restarted` says that something starts it again when it ends."""

    words: tuple[str, ...]
    name: str
    source: str
    span: Span
    restarted: bool = True

    def parse(self) -> tuple[list[str], dict[str, str]]:
        arguments: list[str] = []
        options: dict[str, str] = {}
        words = list(reversed(self.words[1:]))
        while words:
            word = words.pop()
            if not word.startswith("-"):
                arguments.append(word)
                continue
            name, equals, value = word.lstrip("-").partition("=")
            takes_next = not equals and name in OPTIONS_WITH_VALUES and words and not words[-1].startswith("-")
            options[name] = words.pop() if takes_next else value
        return arguments, options

    def place_of(self, *texts: str) -> Span:
        """Where one of these texts is written in the command."""
        file = self.span.file
        end = file.line(self.span.line + MAX_COMMAND_LINES).end
        for text in map(encode, texts):
            if (start := file.data.find(text, self.span.start, end)) >= 0:
                return Span(file, start, start + len(text))
        return self.span


def _name(text: str, span: Span) -> Traced[str]:
    if UNSET not in text:
        return Traced(text, span)
    return Traced(None, span, unknown=_OUTSIDE)


def worker_of(command: Command, environment: str, connections: Connections) -> Worker | None:
    arguments, options = command.parse()
    runs_once = "once" in options or "stop-when-empty" in options
    if not WORK_COMMAND.fullmatch(command.words[0]) or (runs_once and not command.restarted):
        return None
    # A variable that stands alone may hold any options.
    is_open = any(argument.strip(UNSET) == "" for argument in arguments)
    connection = _name(arguments[0], command.place_of(arguments[0])) if arguments else connections.default
    own = connections.get(connection)

    def place(option: str) -> Span:
        return command.place_of(f"--{option}={options[option]}", f"--{option}")

    def number(option: str, default: int) -> Traced[Number]:
        if UNSET in options.get(option, "") or (is_open and option not in options):
            return Traced(None, command.span, unknown=_OUTSIDE)
        if option not in options:
            return by_default(default, f"the default of --{option}")
        return number_of(Known(options[option], place(option)))

    queues: Sequence[Traced[str]]
    default_queue = own.queue if own else Traced[str](unknown="its connection is not known")
    if options.get("queue"):
        listed = place("queue")
        queues = [_name(name, listed) if name else default_queue for name in options["queue"].split(",")]
    else:
        queues = [_name(UNSET, command.span) if is_open else default_queue]
    backoff = number("delay" if "delay" in options else "backoff", 0)
    return Worker(
        command.name,
        command.source,
        environment,
        command.span,
        connection,
        tuple(queues),
        by_default(0, "--once enforces no timeout", place("once")) if "once" in options else number("timeout", 60),
        number("tries", 1),
        None if backoff.unknown else bool(backoff.value),
        queues_span=place("queue") if "queue" in options else None,
        honours_job_timeout=command.words[0] == "queue:work" and "once" not in options,
    )


def monitors_of(command: Command) -> list[Monitor]:
    arguments = command.parse()[0] if command.words[0] == "queue:monitor" else []
    monitors = []
    for name in arguments[0].split(",") if arguments else ():
        connection, queue = name.split(":")[:2] if ":" in name else (None, name)
        if UNSET not in name:
            monitors.append(Monitor("queue:monitor", connection, queue, command.place_of(name)))
    return monitors
