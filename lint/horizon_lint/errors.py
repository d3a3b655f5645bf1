"""Failures that end a run with exit code 2."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class RunError(Exception):
    """The run cannot go on. The message names the cause in one line."""


@contextmanager
def blaming(path: str) -> Iterator[None]:
    """Turn a fault of ours into a failed run that names the file being read."""
    try:
        yield
    except RunError:
        raise
    except Exception as error:
        # The exception's own text is left out: it could hold a value from an env file.
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        place = f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}" if trace else "?"
        raise RunError(
            f"internal error while reading {path} ({type(error).__name__} at {place}). This is a bug in horizon-lint: "
            "please send this line and that file to the project's issue tracker. "
            "Until it is fixed, list the file under `exclude` in horizon-lint.toml"
        ) from error


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = nearest(word, choices)
    return f'; did you mean "{close}"?' if close else ""
