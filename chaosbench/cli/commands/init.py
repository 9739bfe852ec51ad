from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.init.run import init as write
lazy from chaosbench.api.init.words import print_scaffold


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench init --agent myapp.support:agent")(init)


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write. Default: here.")] = Path(),
    agent: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="Find this agent's tools, and draft its scenario.")
    ] = None,
    dataset: Annotated[Path | None, typer.Option(metavar="FILE", help="Your tasks, for the draft to use.")] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Write a small working scenario, or a draft for your own agent. It never overwrites a file."""
    written = write(folder, agent, dataset)
    print_scaffold(output.console(), written.files, written.tools, is_draft=agent is not None, lang=lang.value)
