"""A file that the analysis needs cannot be read."""

from collections.abc import Iterator

from horizon_lint.engine.findings import Finding, Label
from horizon_lint.laravel.environment import Environment


def check(environment: Environment) -> Iterator[Finding]:
    root = environment.application.project.root
    for problem in environment.application.problems:
        is_central = problem.span.path in (root + "config/queue.php", root + "config/horizon.php")
        is_config = problem.span.path.startswith(root + "config/")  # exclude does not apply to these
        yield Finding(
            "error" if is_central else "warning",
            f"{problem.span.path} is not checked, because {problem.reason}",
            "what it defines counts as unknown until it is mended"
            + ("" if is_config else "; to leave it out, list it under exclude in horizon-lint.toml"),
            Label(problem.span),
            {},
        )
