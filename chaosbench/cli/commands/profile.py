from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.profile.run import profile as derive
lazy from chaosbench.api.profile.words import print_profile


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench profile results/monday --out production.yaml"
    app.command(rich_help_panel=options.PRODUCTION, epilog=epilog)(profile)


def profile(
    run: options.RunArgument,
    scenario: Annotated[
        str | None, typer.Option(metavar="FILE", help="The scenario to copy. Default: chaosbench.yaml, if any.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a copy of the scenario with production's noise.")
    ] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Show which tools fail in production, how and how often, and make that the noise of a sweep."""
    print_profile(output.console(), derive(run, scenario=scenario, out=out), out, lang.value)
