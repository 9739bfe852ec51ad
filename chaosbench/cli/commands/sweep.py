from typing import Annotated, Any

import typer

from chaosbench.cli import options
lazy from chaosbench.api.sweep.run import sweep as run

_ADAPTIVE = "Adapt, and spend only what the answer needs"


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
    episodes: Annotated[
        int | None,
        typer.Option(min=1, help="So many at each level. Default: 200, but it adapts if the agent calls a model."),
    ] = None,
    no_probes: Annotated[bool, typer.Option("--no-probes", help="Use random noise alone.")] = False,
    precision: Annotated[
        float | None,
        typer.Option(
            parser=options.ratio,
            metavar="RATIO",
            help="Stop once the crossings are known to within this. Default: 0.05.",
            rich_help_panel=_ADAPTIVE,
        ),
    ] = None,
    max_episodes: Annotated[
        int | None, typer.Option(help="Stop at so many in all. Default: the grid's.", rich_help_panel=_ADAPTIVE)
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(help="Stop at so many tokens.", rich_help_panel=_ADAPTIVE)] = None,
    **shared: Any,
) -> options.Finished:
    """Raise the noise step by step, and find where each metric crosses its threshold."""
    return run(
        scenario,
        start=start,
        stop=stop,
        step=step,
        episodes=episodes,
        precision=precision,
        max_episodes=max_episodes,
        max_tokens=max_tokens,
        probes=not no_probes,
        **shared,
    )
