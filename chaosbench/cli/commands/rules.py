import sys
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import Exit


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench rules scenario.yaml --runs results")(rules)


def rules(
    scenario: options.ScenarioArgument = None,
    runs: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="A run, or a folder of runs. Repeatable. Default: the scenario's in results/."
        ),
    ] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit 1 if anything is overdue, stale or changed without a new version.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Audit the policy over past runs: which rules are overdue, never fire, keep firing, or can retire."""
    import msgspec

    from chaosbench.api.audit import audit_rules
    from chaosbench.api.prepare import prepare
    from chaosbench.report.printing import print_line, print_table

    prepared = prepare(scenario, to_run=False)
    if "scenario" not in prepared.source and not runs:
        runs = [Path("results")]  # with no scenario to choose by, every run counts
    audit = audit_rules(prepared.scenario, runs or ())
    if as_json:
        found = {"runs": audit.runs, "rules": audit.rules, "problems": audit.problems}
        sys.stdout.buffer.write(msgspec.json.encode(found) + b"\n")
    else:
        console = output.console()
        print_table(console, audit.table)
        if prepared.scenario.policy is None:
            print_line(console, "There is no policy file, so only built-in rules that fired are listed.", "dim")
        for problem in audit.problems:
            print_line(console, problem, "yellow")
    raise typer.Exit(Exit.FAIL if strict and audit.problems else Exit.DONE)
