import shlex
from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench init --agent myapp.support:agent")(init)


def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write. Default: here.")] = Path(),
    agent: Annotated[
        str | None, typer.Option(metavar="MODULE:NAME", help="Find this agent's tools, and draft its scenario.")
    ] = None,
    dataset: Annotated[Path | None, typer.Option(metavar="FILE", help="Your tasks, for the draft to use.")] = None,
) -> None:
    """Write a small working scenario, or a draft for your own agent. It never overwrites a file."""
    from chaosbench.api.scaffold import init as write
    from chaosbench.api.scaffold import parameters_of
    from chaosbench.report.terminal.printing import print_command, print_line

    console = output.console()
    written = write(folder, agent, dataset)
    print_line(console, f"Wrote {', '.join(map(str, written.files))}.")
    for tool in written.tools:
        remark = ": its provider runs it, so decide on it in the file" * tool.is_hosted
        remark += ": if this is a tool, uncomment it in the file" * tool.is_guess
        print_line(console, f"found {tool.name}{parameters_of(tool)}{remark}", indent=2)
    if agent and not written.tools:
        print_line(console, "No tool was found. Declare each with `function`, `http` or `mcp`.")
    print_line(console, "Fill in the tools' answers and the tasks, then:" if agent else "Next:")
    scenario = "" if folder == Path() else f" {shlex.quote(str(written.files[0]))}"
    print_command(console, f"chaosbench check{scenario}", indent=2)
    print_command(console, f"chaosbench sweep{scenario} --from 0.1", indent=2)
