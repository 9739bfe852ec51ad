from typing import Any

import typer

from chaosbench.cli import options
lazy from chaosbench.api.probe.run import probe as run


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.TEST, epilog="Example: chaosbench probe scenario.yaml")(probe)


@options.runs_episodes()
def probe(scenario: options.ScenarioArgument = None, **shared: Any) -> options.Finished:
    """Try each fault on each tool, and show how the agent fails: exit 0 passed, 1 failed, 3 inconclusive."""
    return run(scenario, **shared)
