from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.importing.run import import_traces as run


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench import events.jsonl --out results/monday"
    app.command("import", rich_help_panel=options.PRODUCTION, epilog=epilog)(import_traces)


def import_traces(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Traces, transcripts or event logs, as JSON(L) or .gz.")
    ],
    out: options.OutOption = None,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Says what the tools are, for the rules. Default: chaosbench.yaml, if any."),
    ] = None,
    agent_version: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Keep only the sessions of this version.")
    ] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Make a run folder from production's traces, with the same rules, metrics and report as a sweep."""
    result = run(
        files, scenario=scenario, out=out, agent_version=agent_version, lang=lang.value, progress=output.progress()
    )
    output.finish(result, lang.value)
