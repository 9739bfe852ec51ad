from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.record.run import record as run
lazy from chaosbench.api.record.words import print_recorded


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench record scenario.yaml")(record)


def record(
    scenario: options.ScenarioArgument = None,
    agent: options.AgentOption = None,
    dataset: options.DatasetOption = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Tasks in flight against the real tools.")] = 1,
    lang: options.LangOption = options.Lang.en,
    allow_live_writes: options.LiveWritesOption = False,
    yes: options.YesOption = False,
) -> None:
    """Call the real tools once for each task, and save their answers with stand-ins for personal data."""
    result = run(
        scenario,
        agent=agent,
        dataset=dataset,
        concurrency=concurrency,
        allow_live_writes=allow_live_writes,
        yes=yes,
        lang=lang.value,
        progress=output.progress(),
    )
    print_recorded(output.console(), output.console(stderr=True), result, lang.value)
    raise typer.Exit(result.exit_code)
