"""Loads the scenario that an earlier run used."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from chaosbench.errors import BadInput
from chaosbench.runner.prepare import DEMO_PREFIX, Prepared, describe_run, prepare
from chaosbench.scenario.load import Dataset, Source
from chaosbench.trace.fingerprint import changed_parts
from chaosbench.trace.folder import Run


@contextmanager
def reloaded(run: Run, scenario: Source | None, agent: Any, dataset: Dataset | None) -> Iterator[Prepared]:
    """What is given replaces what the run recorded. Meanwhile the working directory is the run's, if that is here."""
    source = run.info.source
    home = Path(source.get("cwd", "."))
    home = home.resolve() if home.is_dir() else Path.cwd()
    if scenario is not None:
        home = Path.cwd()
    elif "scenario" in source:
        named = source["scenario"]
        scenario = named if named.startswith(DEMO_PREFIX) else home / named
        if isinstance(scenario, Path) and not scenario.is_file():
            raise BadInput(f"{run.path}: its scenario, {scenario}, is not there. Name it with --scenario.")
    elif {"agent", "dataset"} <= source.keys():
        scenario = {}
    else:
        raise BadInput(f"{run.path}: its scenario was given in Python, not as a file. Name it with --scenario.")
    if dataset is None and "dataset" in source:
        dataset = source["dataset"]
    if isinstance(dataset, str | Path):
        places = (Path(dataset), home / dataset) if dataset != source.get("dataset") else (home / dataset,)
        dataset = next((place.resolve() for place in places if place.exists()), dataset)
    with chdir(Path.cwd() if _is_here(agent) else home):
        yield prepare(scenario, source.get("agent") if agent is None else agent, dataset)


def changes(run: Run, prepared: Prepared, other_agent: bool) -> list[str]:
    """The parts of the scenario, and the modules that it names, that are not as they were."""
    changed = changed_parts(run.info.fingerprint, describe_run(prepared, run.info.kind, []).fingerprint)
    # The command's own options, such as --episodes, are no part of a rerun.
    return [part for part in changed if not (part.startswith("--") or (other_agent and part == "agent"))]


def _is_here(agent: Any) -> bool:
    """Whether the user means a module of the folder that they stand in."""
    module = agent.rpartition(":")[0].removesuffix(".py").replace(".", "/") if isinstance(agent, str) else ""
    return bool(module) and (Path(f"{module}.py").is_file() or Path(module).is_dir())
