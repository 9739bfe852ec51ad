"""Writes calibrated thresholds, with their evidence, into a policy file."""

import io
import json
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from chaosbench.api.prepare import new_context
from chaosbench.errors import BadInput, Exit
from chaosbench.governance.analysis import analyse
from chaosbench.governance.calibration import Calibrated, calibrate_from
from chaosbench.governance.metrics import METRICS
from chaosbench.report.conclusion import Conclusion, Table
from chaosbench.scenario.code import use_folders
from chaosbench.scenario.files import read_document, read_text
from chaosbench.scenario.policy import Policy, read_policy
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import Run


def calibrate(
    *runs: str | Path, policy: str | Path = "policy.yaml", at: float = 0.1, margin: float = 0.3, dry_run: bool = False
) -> Conclusion:
    """Create or update the policy file. All else in it, comments included, stays."""
    path = Path(policy)
    old = _existing(path)
    opened = {run.info.run_id: run for run in map(Run, runs)}
    if not opened:
        raise BadInput("No run to calibrate from. Name the folders of runs of a good agent.")
    figures = calibrate_from([analyse(run) for run in opened.values()], at, margin)
    version = _next_version(old.version) if old else "1"
    changes = _changes(figures, old, version, list(opened))
    if not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, _updated(path, changes).encode())
    reasons = [f"Nothing was written. Without --dry-run, this becomes version {version}."] if dry_run else []
    if not old and not dry_run:
        reasons.append(f"To use it, add this to the scenario: policy: {path}")
    own = {name for run in opened.values() for name in run.info.scenario.get("thresholds", ())}
    reasons += (
        ["A threshold in the scenario itself goes over the policy's."] if own & changes["thresholds"].keys() else []
    )
    header = ["setting", "was", "at most", "observed", "margin"]
    table = Table("", header, [_row(figure, old) for figure in figures])
    return Conclusion(Exit.DONE, f"{path}, version {version}", reasons, [table], fields=changes)


def _existing(path: Path) -> Policy | None:
    if not path.exists():
        return None
    context = new_context()
    context.folders = [path.resolve().parent, Path.cwd()]
    use_folders(context.folders)
    return read_policy(path, context)


def _next_version(version: str) -> str:
    raised, count = re.subn(r"\d+$", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), version)
    is_day = re.search(r"\d{4}-\d\d-\d\d$", version)
    return raised if count and not is_day else f"{version}.1"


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


def _updated(path: Path, changes: dict[str, Any]) -> str:
    yaml, is_json = YAML(), path.suffix.lower() == ".json"
    yaml.preserve_quotes, yaml.width, yaml.default_flow_style = True, 4096, None
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        data = {} if not path.exists() else read_document(path).data if is_json else yaml.load(read_text(path))
    except YAMLError as error:
        problem = getattr(error, "problem", "unusual YAML")
        raise BadInput(f"{path}: can't be edited in place ({problem}). Mend that, or use another --policy.") from None
    for key, value in changes.items():
        if key in ("thresholds", "episode_limits") and data.get(key):
            data[key].update(value)
        else:
            data[key] = value
    if is_json:
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()


def _row(figure: Calibrated, old: Policy | None) -> list[str]:
    was = None
    if old and figure.section == "episode_limits":
        was = getattr(old.episode_limits, figure.name)
    elif old and figure.name in old.thresholds:
        was = old.thresholds[figure.name].max
    evidence = figure.evidence
    numbers = ("" if number is None else f"{number:g}" for number in (was, figure.value, evidence.observed))
    name = figure.name + (" of one episode" if figure.section == "episode_limits" else "")
    return [name, *numbers, f"{evidence.margin:.0%}"]
