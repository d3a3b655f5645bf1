"""The artisan commands that the scheduler runs."""

from horizon_lint.laravel.config import Config
from horizon_lint.laravel.hierarchy import facade
from horizon_lint.laravel.runtime import Runtime
from horizon_lint.laravel.support import SUPPORT
from horizon_lint.laravel.workers.commands import Command
from horizon_lint.laravel.workers.shell import artisan_commands, split
from horizon_lint.laravel.workers.variables import UNSET
from horizon_lint.php.frames import Call
from horizon_lint.php.library import ANY, Library
from horizon_lint.php.operators import as_array, concatenate, truth
from horizon_lint.php.values import Array, Known, Unknown, Value, text_of

_CLASSES = {
    r"Illuminate\Queue\Console\WorkCommand": "queue:work",
    r"Illuminate\Queue\Console\MonitorCommand": "queue:monitor",
    r"Laravel\Horizon\Console\SnapshotCommand": "horizon:snapshot",
}


def scheduled_commands(config: Config) -> list[Command]:
    commands: list[Command] = []
    library = Library().including(SUPPORT)

    @library.method(ANY, "command exec call")
    def schedule(call: Call) -> Value:
        is_artisan = facade("artisan") in runtime.index.ancestors(call.class_name)
        # Artisan::command defines a command, and Schedule::call takes a closure.
        if is_artisan != (call.name == "call"):
            return call.unknown()
        for line in runtime.split(call.argument(0, "command")):
            text = _CLASSES.get(text_of(line) or "") or _text(line)
            for words in split(text if call.name == "exec" else "artisan " + text):
                for found in artisan_commands([*words, *_options(call.argument(1, "parameters", Array({})))]):
                    commands.append(Command(tuple(found), "scheduler", "scheduler", line.span or call.span))
        return call.unknown()

    def find() -> list[Command]:
        search = runtime.index.search
        places = search.places(rb"queue:(?:work|listen|monitor)", b"queue")
        places += search.places(rb"horizon:snapshot", b"horizon")
        for name in _CLASSES:
            places += [
                search.locate(at) for word in search.spellings(name) for at in search.class_constants.get(word, ())
            ]
        runtime.visit((file, at) for file, at in places if b"schedule" in file.data.lower())
        return commands

    runtime = Runtime(config, library)
    return runtime.remember("schedule", find)


def _text(value: Value) -> str:
    joined = concatenate([value], None)
    return (
        "".join(UNSET if p is None else p for p in joined.parts or [None])
        if isinstance(joined, Unknown)
        else text_of(joined) or ""
    )


def _options(parameters: Value) -> list[str]:
    listed = as_array(parameters)
    words = [UNSET] if listed.rest else []
    for key, value in listed.items():
        is_option = isinstance(key, str) and key.startswith("-")
        if is_option and isinstance(value, Known) and isinstance(value.value, bool):
            words += [str(key)] * bool(truth(value))
        else:
            words.append(f"{key}={_text(value)}" if is_option else _text(value))
    return words
