from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.check.run import clean_episode, plan_of
lazy from chaosbench.api.check.terminal import print_findings, print_plan
lazy from chaosbench.runner.prepare import prepare


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench check scenario.yaml --task refund")(check)


def check(
    scenario: options.ScenarioArgument = None,
    agent: options.AgentOption = None,
    dataset: options.DatasetOption = None,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="The task to try. Default: the one that expects most tools.")
    ] = None,
    run: Annotated[bool, typer.Option(help="Run one clean episode, which calls the agent's model.")] = True,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Prompts or training data that the tasks must not overlap. Repeatable."),
    ] = None,
    lang: options.LangOption = options.Lang.en,
    allow_live_writes: options.LiveWritesOption = False,
) -> None:
    """Validate a scenario, print its plan, and try one clean episode to see which tools are reached."""
    console, plan = output.console(), plan_of(prepare(scenario, agent, dataset), against or ())
    print_plan(console, plan, lang.value)
    rehearsal = clean_episode(plan.scenario, task, allow_live_writes) if run else None
    print_findings(console, plan, rehearsal, lang.value)
    if rehearsal:
        raise typer.Exit(rehearsal.exit_code)
