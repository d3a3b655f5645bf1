"""Nobody can subscribe to a private or presence channel."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    for channel, has_unloaded_pattern in environment.broadcasting.unauthorized:
        yield Finding(
            "warning",
            f'no Broadcast::channel pattern matches "{channel.name}", '
            "so every subscriber is refused and its messages are lost",
            "the file that holds its pattern is never loaded: pass it as channels: in bootstrap/app.php, "
            "or register the provider that requires it"
            if has_unloaded_pattern
            else "add a pattern to routes/channels.php, without the private- or presence- prefix; "
            "a {placeholder} stops at a dot",
            Label(channel.span, "nothing authorizes this"),
            subject(channel.cls, channel=channel.name),
            cause="unloaded" if has_unloaded_pattern else channel.name,
        )
