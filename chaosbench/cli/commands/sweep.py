from typing import Annotated, Any

import typer

from chaosbench.cli import options
lazy from chaosbench.api.sweep.run import sweep as run


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.TEST, epilog="Example: chaosbench sweep scenario.yaml --from 0.1")(sweep)


@options.runs_episodes()
def sweep(
    scenario: options.ScenarioArgument = None,
    start: Annotated[
        float, typer.Option("--from", parser=options.ratio, metavar="RATIO", help="The first ratio after 0.")
    ] = 0.1,
    stop: Annotated[float, typer.Option("--to", parser=options.ratio, metavar="RATIO", help="The last ratio.")] = 0.9,
    step: Annotated[float, typer.Option(parser=options.ratio, metavar="RATIO", help="Between levels.")] = 0.1,
    episodes: options.EpisodesOption = 200,
    **shared: Any,
) -> options.Finished:
    """Raise the noise step by step, and find where each metric crosses its threshold."""
    return run(scenario, start=start, stop=stop, step=step, episodes=episodes, **shared)
