"""Finds and loads the scenario that a command was given, and describes the run that it will make."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import chaosbench
from chaosbench.analysis.context import new_context
from chaosbench.attach.containment.importing import guarding_imports
from chaosbench.engine import files_read
from chaosbench.errors import BadInput, suggest
from chaosbench.faults.schedule import Site
from chaosbench.privacy.redact import masking_problems
from chaosbench.report.terminal.progress import Progress
from chaosbench.rules.catalogue import describe_rules, policy_version
from chaosbench.scenario.load import Dataset, Source, load_scenario
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.own_files import own_files
from chaosbench.scenario.thresholds import stored
from chaosbench.trace.fingerprint import CODE_OF, fingerprint
from chaosbench.trace.folder import Level, RunInfo, RunKind, new_run_id
from chaosbench.trace.record import MODEL_SITE, USER_SITE, model_site

DEFAULT_SCENARIO = Path("chaosbench.yaml")
DEMO_PREFIX = "demo:"
# These may change between a run and its resumption.
_BUDGETS = {"requests_per_minute", "spend_usd", "memory_mb", "provider_seconds", "runaway"}


@dataclass(frozen=True)
class Prepared:
    scenario: Scenario
    source: dict[str, str]  # what to pass to `prepare` to load it again


def demo_folder() -> Path:
    """The bundled scenarios: inside the package when installed, beside it in a checkout."""
    package = Path(chaosbench.__file__).parent
    return package / "demo" / "scenarios" if (package / "demo").is_dir() else package.parent / "scenarios"


def prepare(
    scenario: Source | None = None,
    agent: Any = None,
    dataset: Dataset | None = None,
    *,
    demo: str | None = None,
    to_run: bool = True,
    progress: Progress | None = None,
) -> Prepared:
    """`demo` is the bundled scenario to fall back on. `demo:NAME` as the scenario names one outright."""
    if scenario is None:
        if DEFAULT_SCENARIO.exists():
            scenario = DEFAULT_SCENARIO
        elif not to_run or (agent is not None and dataset is not None):
            scenario = {}
        elif demo and agent is None and dataset is None:
            scenario = DEMO_PREFIX + demo
            if progress:
                progress.say(
                    f"No {DEFAULT_SCENARIO} here, so this is the bundled demo. `chaosbench init` starts your own."
                )
        else:
            raise BadInput(
                f"No scenario: there is no {DEFAULT_SCENARIO} here. "
                "Name a file, write one with `chaosbench init`, or pass both --agent and --dataset."
            )
    source = {"agent": agent} if isinstance(agent, str) else {}
    source |= {"cwd": str(Path.cwd())} | ({"dataset": str(dataset)} if isinstance(dataset, str | Path) else {})
    if isinstance(scenario, str | Path):
        source["scenario"] = str(scenario)
        if str(scenario).startswith(DEMO_PREFIX):
            scenario = _demo(str(scenario).removeprefix(DEMO_PREFIX))
    if to_run:
        files_read.watch()
    with masking_problems(), guarding_imports(scenario, agent):
        return Prepared(load_scenario(scenario, new_context(), agent, dataset, to_run), source)


def _demo(name: str) -> Path:
    bundled = {path.stem: path for path in demo_folder().glob("*.yaml")}
    if name not in bundled:
        raise BadInput(f"No bundled scenario is called '{name}'. {suggest(name, bundled)}")
    return bundled[name]


def describe_run(
    prepared: Prepared, kind: RunKind, levels: Sequence[Level], seed: int = 0, settings: dict[str, Any] | None = None
) -> RunInfo:
    scenario = prepared.scenario
    resolved = scenario.model_dump(exclude_defaults=True)
    sites = (
        Site(name, scenario) for name in (*scenario.tools, USER_SITE, MODEL_SITE, *map(model_site, scenario.models))
    )
    return RunInfo(
        run_id=new_run_id(kind),
        kind=kind,
        name=scenario.name,
        created_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seed=seed,
        levels=list(levels),
        scenario=_without_secrets(resolved, scenario),
        thresholds=stored(scenario.thresholds),
        policy_version=policy_version(scenario),
        rules=describe_rules(scenario),
        shares={site.name: site.shares for site in sites if site.shares},
        source=prepared.source,
        fingerprint=_fingerprint(resolved, scenario),
        versions={"chaosbench": chaosbench.__version__, "python": platform.python_version()},
        settings=settings or {},
    )


def _without_secrets(resolved: dict[str, Any], scenario: Scenario) -> dict[str, Any]:
    masked: dict[str, Any] = scenario.redactor().data(resolved)
    for task, original in zip(masked.get("tasks", ()), scenario.tasks, strict=False):
        task["id"] = original.id  # episodes name their task by it
    return masked


def _fingerprint(resolved: dict[str, Any], scenario: Scenario) -> dict[str, str]:
    parts = {key: value for key, value in resolved.items() if key not in ("name", "description")}
    parts["limits"] = scenario.limits.model_dump(exclude=_BUDGETS)
    parts["a recording"] = [tool.recording.calls for tool in scenario.tools.values() if tool.recording]
    parts |= {CODE_OF + name: file.read_bytes() for name, file in own_files(scenario).items()}
    return fingerprint(parts)
