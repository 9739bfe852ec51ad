"""Options that several commands share."""

from collections.abc import Callable, Collection
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from chaosbench.cli import output

if TYPE_CHECKING:
    from chaosbench.api.publish import Result

# The groups of commands in --help, in order.
START, TEST, UNDERSTAND, RELEASE, PRODUCTION = PANELS = (
    "Get started",
    "Find where the agent breaks",
    "Understand a failure",
    "Decide on a release",
    "Learn from production",
)


def ratio(written: str | float) -> float:
    """0.1 or 10%."""
    text = str(written).strip()
    try:
        value = float(text[:-1]) / 100 if text.endswith(("%", "％")) else float(text)
    except ValueError:
        raise typer.BadParameter(f"'{text}' is not a ratio. Write it as 0.1 or 10%.") from None
    if not 0 <= value <= 1:
        hint = f"Did you mean {value:g}% or {value / 100:g}?" if 1 < value <= 100 else "Write it as 0.1 or 10%."
        raise typer.BadParameter(f"{text} is not between 0 and 1. {hint}")
    return value


class Lang(StrEnum):
    en = "en"
    zh = "zh"


_RUNNING = "How to run"

ScenarioArgument = Annotated[
    str | None,
    typer.Argument(metavar="SCENARIO", help="A YAML or JSON file, or demo:NAME. Default: chaosbench.yaml."),
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
AgentOption = Annotated[str | None, typer.Option(metavar="MODULE:NAME", help="Replaces the scenario's agent.")]
DatasetOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the scenario's tasks.")]
EpisodesOption = Annotated[int, typer.Option(min=1, help="Per level, rounded up so that tasks run equally often.")]
SeedOption = Annotated[int, typer.Option(help="The same seed gives the same faults and worlds.")]
OutOption = Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: a new one in results/.")]
LangOption = Annotated[Lang, typer.Option(help="The language of the report.")]
ConcurrencyOption = Annotated[int, typer.Option(min=1, help="Episodes in flight.", rich_help_panel=_RUNNING)]
WorkersOption = Annotated[
    int | None,
    typer.Option(min=0, help="Worker processes; 0 stays in this one. Default: one a core.", rich_help_panel=_RUNNING),
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.", rich_help_panel=_RUNNING)
]
ResumeOption = Annotated[
    bool, typer.Option("--resume", help="Finish a run that was cut off.", rich_help_panel=_RUNNING)
]
LiveWritesOption = Annotated[
    bool, typer.Option("--allow-live-writes", help="Let live tools really write.", rich_help_panel=_RUNNING)
]
YesOption = Annotated[
    bool, typer.Option("--yes", "-y", help="Go on without asking above a million tokens.", rich_help_panel=_RUNNING)
]


_SHARED = {
    "agent": (AgentOption, None),
    "dataset": (DatasetOption, None),
    "seed": (SeedOption, 0),
    "out": (OutOption, None),
    "lang": (LangOption, Lang.en),
    "concurrency": (ConcurrencyOption, 64),
    "workers": (WorkersOption, None),
    "cluster": (ClusterOption, None),
    "resume": (ResumeOption, False),
    "allow_live_writes": (LiveWritesOption, False),
    "yes": (YesOption, False),
}


def runs_episodes(*, without: Collection[str] = ()) -> Callable[[Callable[..., "Result"]], Callable[..., None]]:
    """Adds the options that every run has, which the command takes as `**shared`, and prints the Result it returns."""

    def decorate(command: Callable[..., "Result"]) -> Callable[..., None]:
        @wraps(command)
        def run(lang: Lang, **given: Any) -> None:
            output.finish(command(**given, lang=lang.value, progress=output.progress()), lang.value)

        *own, _ = signature(command).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in _SHARED.items()
            if name not in without
        ]
        vars(run)["__signature__"] = Signature([*own, *shared])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return run

    return decorate
