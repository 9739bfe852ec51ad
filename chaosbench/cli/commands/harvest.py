from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import BadInput
lazy from chaosbench.api.harvest import run as api
lazy from chaosbench.api.harvest.words import print_accepted, print_cases, print_how_to_accept

_ACCEPTING = "Turn cases into tasks"


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench harvest results/monday --accept 3fa2 --must-have 'could not'"
    app.command(rich_help_panel=options.PRODUCTION, epilog=epilog)(harvest)


def _repeated(metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=f"{text} May be repeated.", rich_help_panel=_ACCEPTING)  # type: ignore[no-any-return]


def harvest(
    run: options.RunArgument,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Whose tasks to compare with and add to. Default: chaosbench.yaml."),
    ] = None,
    dataset: options.DatasetOption = None,
    top: Annotated[int, typer.Option(min=1, help="How many cases to list.")] = 20,
    sample: Annotated[
        float, typer.Option(parser=options.ratio, metavar="RATIO", help="The share of ordinary sessions to list.")
    ] = 0.05,
    accept: Annotated[list[str] | None, _repeated("ID", "Add this session to the task file.")] = None,
    accept_all: Annotated[
        bool, typer.Option("--accept-all", help="Add every listed case.", rich_help_panel=_ACCEPTING)
    ] = False,
    must_have: Annotated[list[str] | None, _repeated("TEXT", "A right answer holds one of these.")] = None,
    must_not_have: Annotated[list[str] | None, _repeated("TEXT", "A right answer holds none of these.")] = None,
    expect_tool: Annotated[list[str] | None, _repeated("NAME", "The tools that a right run calls, in order.")] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """List production's bad cases by priority, and add the ones you accept to the tasks."""
    given = {"must_have_any": must_have, "must_not_have": must_not_have, "expected_tool_sequence": expect_tool}
    checks = {field: value for field, value in given.items() if value}
    if checks and not (accept or accept_all):
        raise BadInput("A check was given, but no case to give it to. Add --accept ID.")
    console, chosen = output.console(), accept or []
    if accept_all or not accept:
        found = api.harvest(run, scenario=scenario, dataset=dataset, sample=sample)
        print_cases(console, found, top, lang.value)
        if accept_all:
            chosen += [case.trace_id for case in found.cases[:top]]
        elif found.cases:
            files = [
                str(part) for pair in (("--scenario", scenario), ("--dataset", dataset)) if pair[1] for part in pair
            ]
            print_how_to_accept(console, run, found.cases[0], files, lang.value)
    if chosen:
        print_accepted(console, *api.accept(run, chosen, scenario=scenario, dataset=dataset, checks=checks), lang.value)
