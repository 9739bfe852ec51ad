"""The load test: run episodes at rising rates against tools that have a capacity and outages."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from typing import Any, Unpack

import msgspec

from chaosbench.api.load.conclusion import load_conclusion
from chaosbench.api.load.levels import run_levels
from chaosbench.api.load.measures import LoadSettings
from chaosbench.errors import BadInput, suggest
from chaosbench.runner.active_run import ActiveRun
from chaosbench.runner.options import LoadKeywords, RunOptions
from chaosbench.runner.prepare import Prepared, describe_run, prepare
from chaosbench.runner.publish import Result, publish
from chaosbench.runner.python_api import naming_keywords
from chaosbench.scenario.load import Dataset, Source
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.service import parse_outage
from chaosbench.trace.folder import Level, RunKind
from chaosbench.trace.record import model_site

DEFAULT_RATES = (20.0, 50.0, 100.0)
MOST_ARRIVALS = 1_000_000  # a level
MOST_SECONDS = 3600
_REHEARSAL_CONCURRENCY = 8


@naming_keywords({"--rate": "rates", "--ratio": "ratios", "--outage": "outages"})
def load(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    rates: Sequence[float] = (),
    concurrency: Sequence[int] = (),
    ratios: Sequence[float] = (0.0,),
    duration: float = 10.0,
    outages: Sequence[str] = (),
    gate: bool = False,
    seed: int = 0,
    **options: Unpack[LoadKeywords],
) -> Result:
    """Start episodes as Poisson arrivals at each of `rates`, or keep each of `concurrency` in flight.

    `outages` are written NAME:START-END, and replace those of that tool or model. `options` are RunOptions.
    """
    running = RunOptions(**options, cluster=None, real_waits=True)
    running = replace(running, concurrency=max(_REHEARSAL_CONCURRENCY, running.workers or 0))
    levels = _plan(rates, concurrency, ratios, duration)
    declared = prepare(scenario, agent, dataset, demo="fallback", progress=running.progress)
    prepared = _with_outages(declared, outages)
    settings = _settings(prepared.scenario, duration, gate)
    if late := [f"{name} (from {start:g} s)" for name, start, _ in settings.outages if start >= duration]:
        raise BadInput(f"--duration {duration:g}: the outage of {', '.join(late)} would never begin. Run for longer.")
    if running.resume and running.allow_live_writes:
        raise BadInput("--resume would repeat the live writes of the level that was cut off. Start a new run.")
    info = describe_run(declared, RunKind.LOAD, levels, seed, msgspec.to_builtins(settings))
    if outages:  # they are an option, and no change to the scenario
        info.fingerprint["--outage"] = " ".join(sorted(outages))
    info.fingerprint |= {"--rate, --concurrency or --ratio": str(levels), "--duration or --gate": f"{duration} {gate}"}
    with ActiveRun(prepared.scenario, info, running) as run:
        run_levels(run)
        return publish(run.path, load_conclusion, running.lang)


def _plan(rates: Sequence[float], concurrency: Sequence[int], ratios: Sequence[float], duration: float) -> list[Level]:
    if rates and concurrency:
        raise BadInput("--rate and --concurrency are two ways to set the load. Give one.")
    if not 0 < duration <= MOST_SECONDS:
        raise BadInput(f"--duration {duration:g}: give the seconds of each level, up to {MOST_SECONDS}.")
    if not ratios or not all(0 <= ratio <= 1 for ratio in ratios):
        raise BadInput("--ratio: give ratios from 0 to 1, as in 0,0.1.")
    if not all(isfinite(load) and load > 0 for load in (*rates, *concurrency)):
        raise BadInput(f"{'--rate' if rates else '--concurrency'}: give numbers above 0, as in 50,100,200.")
    if max((*rates, *concurrency), default=0) * (duration if rates else 1) > MOST_ARRIVALS:
        raise BadInput(f"That is more than {MOST_ARRIVALS:,} episodes a level. Lower the load or --duration.")
    ratios = sorted(set(ratios))
    if concurrency:
        return [Level(ratio, many, concurrency=many) for many in sorted(set(concurrency)) for ratio in ratios]
    rates = sorted(set(rates or DEFAULT_RATES))
    return [Level(ratio, max(1, round(rate * duration)), float(rate)) for rate in rates for ratio in ratios]


def _settings(scenario: Scenario, duration: float, gate: bool) -> LoadSettings:
    services = {**scenario.tools, **{model_site(name): model for name, model in scenario.models.items()}}
    outages = [(site, outage) for site, service in services.items() for outage in service.outages]
    return LoadSettings(
        duration=duration,
        gate=gate,
        outages=[(site, outage.start, outage.end) for site, outage in outages],
        outage_kinds=[outage.kind for _, outage in outages],
        fallbacks={name: tool.fallback for name, tool in scenario.tools.items() if tool.fallback}
        | {model_site(name): model_site(model.fallback) for name, model in scenario.models.items() if model.fallback},
    )


def _with_outages(prepared: Prepared, written: Sequence[str]) -> Prepared:
    tools, models = dict(prepared.scenario.tools), dict(prepared.scenario.models)
    parsed = [parse_outage(outage) for outage in written]
    for name in {name for name, _ in parsed}:
        replaced = {"outages": [outage for service, outage in parsed if service == name]}
        if name in tools:
            tools[name] = tools[name].model_copy(update=replaced)
        elif name in models:
            models[name] = models[name].model_copy(update=replaced)
        else:
            where = "tools or models" if models else "tools"
            raise BadInput(f"--outage: '{name}' is not under {where}. {suggest(name, [*tools, *models])}")
    return replace(prepared, scenario=prepared.scenario.model_copy(update={"tools": tools, "models": models}))
