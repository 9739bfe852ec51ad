"""The audit of a policy over past runs."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from chaosbench.api.rules.result import Audit, audit, runs_in
from chaosbench.errors import BadInput
from chaosbench.live.described import described
from chaosbench.runner.prepare import prepare
from chaosbench.scenario.files import read_document
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.policy import is_policy
from chaosbench.trace.folder import RESULTS, Run


def past_runs(scenario: Scenario) -> list[Run]:
    return [run for run in runs_in([RESULTS]) if run.info.name == scenario.name]


def audit_file(source: str | None, folders: Sequence[Path] = ()) -> Audit:
    """`source` is a scenario or a policy. Without `folders`, it reads results/: a scenario's own runs, or else all."""
    if empty := [folder for folder in folders if not runs_in([folder])]:
        raise BadInput(*(f"{folder}: holds no run. Name a run folder, or a folder of them." for folder in empty))
    if source and Path(source).is_file() and is_policy(read_document(Path(source)).data):
        return audit(described(source).policy, runs_in(folders or [RESULTS]), date.today())
    prepared = prepare(source, to_run=False)
    own = "scenario" in prepared.source and not folders
    runs = past_runs(prepared.scenario) if own else runs_in(folders or [RESULTS])
    return audit(prepared.scenario.policy, runs, date.today())
