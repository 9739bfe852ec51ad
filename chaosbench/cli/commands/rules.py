import sys
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import Exit
lazy from chaosbench.api.rules.run import audit_file
lazy from chaosbench.api.rules.words import audit_as_json, print_audit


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
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Audit the policy over past runs: which rules are overdue, never fire, keep firing, or can retire."""
    audit = audit_file(source, runs or ())
    if as_json:
        sys.stdout.buffer.write(audit_as_json(audit) + b"\n")
    else:
        print_audit(output.console(), audit, lang.value)
    raise typer.Exit(Exit.FAIL if strict and audit.problems else Exit.DONE)
