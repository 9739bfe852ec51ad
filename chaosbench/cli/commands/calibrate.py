from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.calibrate.run import calibrate as run
lazy from chaosbench.api.calibrate.words import calibration_conclusion
lazy from chaosbench.report.terminal.printing import print_conclusion
lazy from chaosbench.report.words.wording import Wording


def register(app: typer.Typer) -> None:
    example = "Example: chaosbench calibrate results/monday results/tuesday"
    app.command(rich_help_panel=options.RELEASE, epilog=example)(calibrate)


def calibrate(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs of agents that are known to be good.")],
    policy: Annotated[Path, typer.Option(metavar="FILE", help="The policy file to create or update.")] = Path(
        "policy.yaml"
    ),
    at: Annotated[
        float, typer.Option(parser=options.ratio, metavar="RATIO", help="The highest ratio that the gate will run.")
    ] = 0.1,
    margin: Annotated[
        float, typer.Option(parser=options.ratio, metavar="SHARE", help="Added to cost: 20% to 50%.")
    ] = 0.3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the figures and write nothing.")] = False,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Set thresholds and per-episode limits from runs of good agents."""
    update = run(*runs, policy=policy, at=at, margin=margin, dry_run=dry_run)
    print_conclusion(output.console(), calibration_conclusion(update, Wording(lang.value)))
