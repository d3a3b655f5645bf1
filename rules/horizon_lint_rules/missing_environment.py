"""Horizon has no block for an environment, and so starts nothing there."""

from collections.abc import Iterator

from horizon_lint.engine.findings import WHERE, Finding, Label, quoted
from horizon_lint.laravel.environment import Environment
from horizon_lint.laravel.facts import DEVELOPMENT


def check(environment: Environment) -> Iterator[Finding]:
    horizon = environment.horizon
    if horizon is None or not horizon.environments.exact:
        return
    blocks = Label(
        horizon.span, f"the blocks are {quoted(horizon.blocks, 6)}" if horizon.blocks else "there are no blocks"
    )
    message = f"Horizon has no block for {WHERE}, so there it says that it is running and starts nothing"
    help = f'add a block for {WHERE} under "environments"; the supervisors in "defaults" do not start without one'
    for name, block in environment.blocks.items():
        if block is None:
            asker, place = environment.named_by.get(name, ("", None))
            primary = (
                Label(place, f"{asker} asks for it")
                if place
                else blocks._replace(text=f"{blocks.text}, but {asker or 'a deployment'} asks for {name}")
            )
            yield Finding("error" if asker else "warning", message, help, primary, {}, (blocks,), environments=(name,))
    is_any_named = any(other.named_by for other in environment.application.environments)
    if not is_any_named and horizon.blocks and DEVELOPMENT.issuperset(horizon.blocks):
        yield Finding("warning", message, help, blocks, {}, environments=("production",))
