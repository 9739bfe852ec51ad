"""Writes calibrated thresholds, with their evidence, into a policy file."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from chaosbench.analysis.analyse import analyse
from chaosbench.analysis.context import new_context
from chaosbench.analysis.metrics import METRICS
from chaosbench.api.calibrate.result import Calibrated, PolicyUpdate, calibrate_from
from chaosbench.errors import BadInput
from chaosbench.scenario.code import use_folders
from chaosbench.scenario.policy import Policy, read_policy
from chaosbench.scenario.policy_edit import edit_policy, next_version
from chaosbench.trace.folder import Run


def calibrate(
    *runs: str | Path, policy: str | Path = "policy.yaml", at: float = 0.1, margin: float = 0.3, dry_run: bool = False
) -> PolicyUpdate:
    """Create or update the policy file. All else in it, comments included, stays."""
    path = Path(policy)
    old = _existing(path)
    opened = {run.info.run_id: run for run in map(Run, runs)}
    if not opened:
        raise BadInput("No run to calibrate from. Name the folders of runs of a good agent.")
    figures = calibrate_from([analyse(run) for run in opened.values()], at, margin)
    version = next_version(old.version) if old else "1"
    changes = _changes(figures, old, version, list(opened))
    if not dry_run:
        edit_policy(path, changes)
    own = {name for run in opened.values() for name in run.info.scenario.get("thresholds", ())}
    return PolicyUpdate(path, old, version, figures, not dry_run, bool(own & changes["thresholds"].keys()))


def _existing(path: Path) -> Policy | None:
    if not path.exists():
        return None
    context = new_context()
    context.folders = [path.resolve().parent, Path.cwd()]
    use_folders(context.folders)
    return read_policy(path, context)


def _changes(figures: Sequence[Calibrated], old: Policy | None, version: str, runs: list[str]) -> dict[str, Any]:
    sections: dict[str, dict[str, Any]] = {"thresholds": {}, "episode_limits": {}}
    for figure in figures:
        entry: Any = figure.value
        if figure.section == "thresholds":
            # Whether a threshold blocks is the owner's choice. A new one only warns, unless it is about safety.
            kept = old.thresholds.get(figure.name) if old else None
            alert = kept.alert if kept else METRICS[figure.name].dimension != "safety"
            entry = {"max": figure.value} | ({"alert": True} if alert else {})
        sections[figure.section][figure.name] = entry
    evidence = {f"{figure.section}.{figure.name}": figure.evidence.model_dump() for figure in figures}
    return {
        "version": version,
        "reason": f"calibrated from {len(runs)} run{'s' if len(runs) > 1 else ''}",
        **sections,
        "calibration": {"date": date.today().isoformat(), "runs": runs, "evidence": evidence},
    }
