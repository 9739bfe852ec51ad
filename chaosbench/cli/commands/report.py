from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import BadInput
lazy from chaosbench.api.report import rebuild


def register(app: typer.Typer) -> None:
    example = "Example: chaosbench report results/RUN --min success_rate=0.9 --lang zh"
    app.command(rich_help_panel=options.UNDERSTAND, epilog=example)(report)


def report(
    run: options.RunArgument,
    floors: Annotated[
        list[str] | None, typer.Option("--min", metavar="METRIC=X", help="Judge by this floor instead. Repeatable.")
    ] = None,
    ceilings: Annotated[
        list[str] | None, typer.Option("--max", metavar="METRIC=X", help="Judge by this ceiling instead. Repeatable.")
    ] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Rebuild a run's page, plots and summary from its folder, with other thresholds if asked."""
    thresholds: dict[str, dict[str, str]] = {}
    for side, settings in (("min", floors), ("max", ceilings)):
        for setting in settings or ():
            metric, _, value = (part.strip() for part in setting.partition("="))
            if not (metric and value):
                raise BadInput(f"--{side} {setting}: write it as METRIC=X, such as --min success_rate=0.9.")
            if metric in thresholds:
                raise BadInput(f"--{side} {setting}: {metric} is given twice. Give each metric one threshold.")
            thresholds[metric] = {side: value}
    output.show(rebuild(run, thresholds=thresholds, lang=lang.value), lang.value)
