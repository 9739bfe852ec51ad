from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import Exit


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench record scenario.yaml")(record)


def record(
    scenario: options.ScenarioArgument = None,
    agent: options.AgentOption = None,
    dataset: options.DatasetOption = None,
    concurrency: Annotated[int, typer.Option(min=1, help="Tasks in flight against the real tools.")] = 1,
    allow_live_writes: options.LiveWritesOption = False,
    yes: options.YesOption = False,
) -> None:
    """Call the real tools once for each task, and save their answers with stand-ins for personal data."""
    from chaosbench.api.record import record as run

    result = run(
        scenario,
        agent=agent,
        dataset=dataset,
        concurrency=concurrency,
        allow_live_writes=allow_live_writes,
        yes=yes,
        progress=output.progress(),
    )
    lines = [
        f"{name}: {calls:,} recorded" if calls else f"{name}: never called" for name, calls in result.calls.items()
    ]
    lines += [f"Wrote {path}" for path in result.files]
    if result.files:
        lines.append(f"Values replaced by stand-ins: {result.stand_ins:,}. Read the recording before you share it.")
    output.console().print("\n".join(lines), soft_wrap=True)
    for problem in result.problems[:20]:
        output.console(stderr=True).print(problem, soft_wrap=True)
    if result.problems or not result.files:
        raise typer.Exit(Exit.COULD_NOT_TELL)
