from pathlib import Path
from typing import Annotated, Any

import typer

from chaosbench.cli import options
lazy from chaosbench.api.gate.run import gate as run

_JUDGING, _COMPARING, _REPORTING = "How to judge", "Against the stable version", "Where to report"


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench gate scenario.yaml --at 0.1")(gate)


def _share(text: str, *names: str, panel: str | None = _JUDGING) -> Any:
    return typer.Option(*names, parser=options.ratio, metavar="RATIO", help=text, rich_help_panel=panel)


@options.runs_episodes()
def gate(
    scenario: options.ScenarioArgument = None,
    at: Annotated[
        list[float] | None, _share("The noise ratio to pass at, besides 0. Repeatable. Default: 0.1.", panel=None)
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(min=1, help="So many at each level. Default: as few as settle the verdict.")
    ] = None,
    max_episodes: Annotated[
        int | None,
        typer.Option(min=1, help="Go on, up to this many a level, until the verdict is settled. Default: 720."),
    ] = None,
    no_probes: Annotated[bool, typer.Option("--no-probes", help="Judge by random noise alone.")] = False,
    quick: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run only the N tasks that earlier runs broke most.")
    ] = None,
    threshold: Annotated[float | None, _share("The lowest success rate. Default: the scenario's, or 0.85.")] = None,
    confidence: Annotated[float, _share("How sure a pass must be. 0 judges by plain rates.")] = 0.95,
    task_floor: Annotated[float | None, _share("The lowest success rate of any one task.")] = None,
    warn_only: Annotated[
        bool, typer.Option("--warn-only", help="Exit 0 on any verdict of a whole run.", rich_help_panel=_JUDGING)
    ] = False,
    baseline: Annotated[
        bool, typer.Option("--baseline", help="Also compare with the pinned run.", rich_help_panel=_COMPARING)
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Compare with this run instead.", rich_help_panel=_COMPARING)
    ] = None,
    allow_changes: Annotated[
        bool,
        typer.Option("--allow-changes", help="Accept other tasks, rules or noise.", rich_help_panel=_COMPARING),
    ] = False,
    agent_version: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="What to call this version. Default: its commit.", rich_help_panel=_REPORTING
        ),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Copy junit.xml here.", rich_help_panel=_REPORTING)
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Copy summary.md here.", rich_help_panel=_REPORTING)
    ] = None,
    webhook: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="CHAOSBENCH_WEBHOOK", help="Post the verdict here.", rich_help_panel=_REPORTING
        ),
    ] = None,
    **shared: Any,
) -> options.Finished:
    """Decide whether this version may ship: exit 0 passed, 1 failed, 3 inconclusive."""
    return run(
        scenario,
        at=at or 0.1,
        episodes=episodes,
        max_episodes=max_episodes,
        probes=not no_probes,
        agent_version=agent_version,
        threshold=threshold,
        confidence=confidence,
        task_floor=task_floor,
        warn_only=warn_only,
        baseline=against or baseline,
        allow_changes=allow_changes,
        quick=quick,
        junit=junit,
        markdown=markdown,
        webhook=webhook,
        **shared,
    )
