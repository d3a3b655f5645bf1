"""env() outside config/ gives its fallback once the configuration is cached."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.laravel.environment import Environment

_HELP = "read it in a file under config/, and use config() here"


def check(environment: Environment) -> Iterator[Finding]:
    reported = set()
    for route in environment.routes:
        for name, value in (("queue", route.queue), ("connection", route.connection), ("timeout", route.timeout)):
            for source in value.sources:
                if source.kind == "uncached" and source.span:
                    reported.add(source.span.order)
                    yield Finding(
                        "warning",
                        f"env() chooses the {name} of {route.title}, "
                        "but .env is not read once the configuration is cached",
                        _HELP,
                        Label(source.span.first_line(), "this gives its fallback after config:cache"),
                        subject(route.cls, key=source.variable),
                        cause=source.variable,
                    )
    for cls in environment.classes.values():
        for span in cls.env_calls:
            if span.order not in reported:
                yield Finding(
                    "note",
                    f"{cls.title} calls env(), but .env is not read once the configuration is cached",
                    _HELP,
                    Label(span, "this gives its fallback after config:cache"),
                    subject(cls.name),
                )
