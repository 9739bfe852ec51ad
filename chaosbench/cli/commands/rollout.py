from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.rollout.run import rollout as judge
lazy from chaosbench.api.rollout.words import print_decision


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench rollout --stable results/v1 --canary results/v2 --stage 1 --gate results/gate"
    app.command(rich_help_panel=options.PRODUCTION, epilog=epilog)(rollout)


def percent(written: str) -> int:
    digits = written.strip().rstrip("%％")
    if not digits.isdecimal():
        raise typer.BadParameter(f"'{written}' is not a stage. Use 1, 10, 50 or 100.")
    return int(digits)


def rollout(
    stable: Annotated[Path, typer.Option(metavar="RUN", help="The stable version's imported sessions.")],
    canary: Annotated[Path, typer.Option(metavar="RUN", help="The new version's, from this stage.")],
    stage: Annotated[
        int, typer.Option(parser=percent, metavar="1|10|50|100", help="The percentage of traffic on the canary now.")
    ],
    gate: Annotated[
        Path | None, typer.Option(metavar="RUN", help="The new version's passed gate. The first stage needs it.")
    ] = None,
    max_tool_failures: Annotated[
        float, typer.Option(parser=options.ratio, metavar="RATIO", help="The limit, as a share of tool calls.")
    ] = 0.02,
    max_negative_feedback: Annotated[
        float | None, typer.Option(parser=options.ratio, metavar="RATIO", help="A limit, as a share of sessions.")
    ] = None,
    min_sessions: Annotated[int, typer.Option(min=1, help="Hold until each side has this many.")] = 200,
    min_hours: Annotated[float, typer.Option(min=0, help="Hold until the canary's sessions span this long.")] = 1.0,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Judge a stage of a gray release: advance (exit 0), hold (3) or roll back (1)."""

    decision = judge(
        stable,
        canary,
        stage,
        gate=gate,
        max_tool_failures=max_tool_failures,
        max_negative_feedback=max_negative_feedback,
        min_sessions=min_sessions,
        min_hours=min_hours,
    )
    print_decision(output.console(), decision, lang.value)
    raise typer.Exit(decision.exit_code)
