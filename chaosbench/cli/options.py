"""Options that several commands share."""

from collections.abc import Callable, Collection
from dataclasses import fields
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from chaosbench.cli import output
from chaosbench.runner.options import RunOptions
lazy from chaosbench.runner.publish import Result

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
LangOption = Annotated[Lang, typer.Option(help="The language of the report.")]
type Finished = Result  # evaluated only on demand, so that --help does not import the analysis


_RUN_OPTIONS = {field.name: field for field in fields(RunOptions) if get_origin(field.type) is Annotated}


def _described(name: str) -> Any:
    """The command-line form of a field of RunOptions."""
    _, told = get_args(_RUN_OPTIONS[name].type)
    flags = [f"--{name.replace('_', '-')}", *filter(None, [told.short])]
    return typer.Option(*flags, help=told.text, metavar=told.metavar, min=told.least, rich_help_panel=_RUNNING)


def _parameter(name: str) -> Any:
    kind, _ = get_args(_RUN_OPTIONS[name].type)
    return Annotated[Path | None if Path in get_args(kind) else kind, _described(name)]


OutOption = Annotated[Path | None, _described("out")]
WorkersOption = Annotated[int | None, _described("workers")]
LiveWritesOption = Annotated[bool, _described("allow_live_writes")]
YesOption = Annotated[bool, _described("yes")]

_SHARED = {
    "agent": (AgentOption, None),
    "dataset": (DatasetOption, None),
    "seed": (SeedOption, 0),
    "lang": (LangOption, Lang.en),
    **{name: (_parameter(name), field.default) for name, field in _RUN_OPTIONS.items()},
}


def runs_episodes(*, without: Collection[str] = ()) -> Callable[[Callable[..., Result]], Callable[..., None]]:
    """Adds the options that every run has, which the command takes as `**shared`, and prints the Result it returns."""

    def decorate(command: Callable[..., Result]) -> Callable[..., None]:
        @wraps(command)
        def run(lang: Lang, **given: Any) -> None:
            output.finish(command(**given, lang=lang.value, progress=output.progress()), lang.value)

        *own, _ = signature(command).parameters.values()
        shared = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in _SHARED.items()
            if name not in (*without, *(parameter.name for parameter in own))
        ]
        vars(run)["__signature__"] = Signature([*own, *shared])
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return run

    return decorate
