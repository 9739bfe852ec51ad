import sys
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import Exit


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench rules scenario.yaml --runs results")(rules)


def rules(
    source: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A scenario, or a policy alone. Default: chaosbench.yaml.")
    ] = None,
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

    from chaosbench.api.audit import audit_file
    from chaosbench.report.terminal.printing import print_line, print_table

    audit = audit_file(source, runs or ())
    if as_json:
        found = {"runs": audit.runs, "rules": audit.rules, "problems": audit.problems}
        sys.stdout.buffer.write(msgspec.json.encode(found) + b"\n")
    else:
        console = output.console()
        print_table(console, audit.table)
        if all(rule.built_in for rule in audit.rules):
            print_line(console, "No policy file adds a rule. Built-in rules are listed once they have fired.", "dim")
        for problem in audit.problems:
            print_line(console, problem, "yellow")
    raise typer.Exit(Exit.FAIL if strict and audit.problems else Exit.DONE)
