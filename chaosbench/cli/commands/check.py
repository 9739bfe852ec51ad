from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output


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
    from chaosbench.api.check import check_rules, clean_episode, plan_of, tools_table
    from chaosbench.api.checklist import checklist
    from chaosbench.api.prepare import prepare
    from chaosbench.report.terminal.printing import print_heading, print_line, print_table
    from chaosbench.report.terminal.timeline import print_timeline
    from chaosbench.report.words.wording import Wording

    console, say = output.console(), Wording(lang.value)
    prepared = prepare(scenario, agent, dataset)
    check_rules(prepared.scenario)
    release = checklist(prepared, against or [])  # first, so that a bad --against costs no model call
    print_table(console, plan_of(prepared.scenario, say))
    trial = clean_episode(prepared.scenario, task, allow_live_writes, say) if run else None
    if trial:
        print_heading(console, say("One clean episode", "一个无噪声回合"))
        print_timeline(console, trial.episode, lang.value)
    if (tools := tools_table(prepared.scenario, trial.episode if trial else None, say)).rows:
        print_table(console, tools)
    print_table(console, release)
    if trial is None:
        print_heading(console, say("The scenario is valid. Nothing was run.", "场景有效，未运行任何回合。"))
        return
    print_heading(console, trial.verdict, "bold red" if trial.exit_code else "bold")
    for problem in filter(None, (trial.episode.error, *trial.episode.setup_problems, *trial.problems)):
        print_line(console, problem, indent=2)
    raise typer.Exit(trial.exit_code)
