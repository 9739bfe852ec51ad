from collections.abc import Callable
from typing import Annotated, Any

import typer

from chaosbench.cli import options
lazy from chaosbench.api.load.run import load as run


def register(app: typer.Typer) -> None:
    example = "Example: chaosbench load scenario.yaml --rate 50,100,200 --ratio 0.1 --outage search:3-6"
    app.command(rich_help_panel=options.TEST, epilog=example)(load)


@options.runs_episodes(without=("concurrency", "cluster"))
def load(
    scenario: options.ScenarioArgument = None,
    rate: Annotated[str, typer.Option(metavar="N,N", help="Episodes started a second. Default: 20,50,100.")] = "",
    concurrency: Annotated[str, typer.Option(metavar="N,N", help="Episodes kept in flight, in place of --rate.")] = "",
    ratio: Annotated[str, typer.Option(metavar="R,R", help="Noise ratios; each runs at each load.")] = "0",
    duration: Annotated[float, typer.Option(help="Seconds of each level.")] = 10,
    outage: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL:START-END", help="Seconds into each level. Add :stall, :brownout or :flapping."),
    ] = None,
    gate: Annotated[bool, typer.Option("--gate", help="Exit 1 if a level breaks a threshold, 3 if unsure.")] = False,
    **shared: Any,
) -> options.Finished:
    """Find the load at which tools and their fallbacks give way."""
    return run(
        scenario,
        rates=_numbers(rate, float, "--rate"),
        concurrency=_numbers(concurrency, int, "--concurrency"),
        ratios=_numbers(ratio, options.ratio, "--ratio"),
        duration=duration,
        outages=outage or (),
        gate=gate,
        **shared,
    )


def _numbers[Number](written: str, read: Callable[[str], Number], option: str) -> list[Number]:
    try:
        return [read(part) for part in written.replace("，", ",").split(",") if part.strip()]
    except ValueError:
        raise typer.BadParameter(f"'{written}' is not a list of numbers such as 50,100.", param_hint=option) from None
