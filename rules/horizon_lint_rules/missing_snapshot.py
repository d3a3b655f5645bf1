"""Nothing schedules horizon:snapshot."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label, subject
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    application = environment.application
    if environment.horizon and not application.schedules_snapshot:
        yield Finding(
            "note",
            "horizon:snapshot is never scheduled, so Horizon's metrics graphs stay empty",
            "add Schedule::command('horizon:snapshot')->everyFiveMinutes()",
            Label(application.project.anchor("app/Console/Kernel.php", "routes/console.php", "config/horizon.php")),
            subject(key="horizon:snapshot"),
        )
