from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from chaosbench.cli import options, output
lazy from chaosbench.api.replay import replay as rerun
lazy from chaosbench.api.replay.words import print_replay

DEFAULT_TASK_FILE = "regressions.yaml"


class _SaveMayStandAlone(TyperCommand):
    """Typer has no option whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "--"]
        filled = [
            f"--save={DEFAULT_TASK_FILE}" if word == "--save" and after.startswith("-") else word
            for word, after in zip(args, following, strict=False)
        ]
        return super().parse_args(ctx, filled)


def register(app: typer.Typer) -> None:
    app.command(
        cls=_SaveMayStandAlone,
        rich_help_panel=options.UNDERSTAND,
        epilog="Example: chaosbench replay results/RUN 04ff374f --shrink --save",
    )(replay)


def replay(
    run: options.RunArgument,
    trace_id: Annotated[str, typer.Argument(metavar="TRACE_ID", help="An episode's id, or the start of it.")],
    agent: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="Try this agent, such as a fix.")] = None,
    shrink: Annotated[bool, typer.Option("--shrink", help="Find the fewest faults that still cause it.")] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Add it to a task file, with scripted faults. Alone: {DEFAULT_TASK_FILE}."),
    ] = None,
    failure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Look only for this rule or outcome, such as duplicate_write.")
    ] = None,
    tries: Annotated[int, typer.Option(min=1, help="Reruns before saying that it did not reproduce.")] = 3,
    budget: Annotated[int, typer.Option(min=1, help="The most episodes that --shrink may run.")] = 200,
    scenario: Annotated[str | None, typer.Option(metavar="FILE", help="The scenario, if it has moved.")] = None,
    dataset: options.DatasetOption = None,
    replies: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Kept model replies. Default: the folder that the run used.")
    ] = None,
    lang: options.LangOption = options.Lang.en,
    workers: options.WorkersOption = None,
    allow_live_writes: options.LiveWritesOption = False,
) -> None:
    """Rerun an episode with exactly its faults and world. Exits 1 if the failure comes back."""
    result = rerun(
        run,
        trace_id,
        agent=agent,
        scenario=scenario,
        dataset=dataset,
        failure=failure,
        tries=tries,
        shrink=shrink,
        budget=budget,
        save=save,
        replies=replies,
        workers=workers,
        allow_live_writes=allow_live_writes,
    )
    print_replay(output.console(), result, lang.value)
    raise typer.Exit(result.exit_code)
