"""Writes production's noise into a copy of a scenario."""

import os
from pathlib import Path

from chaosbench.api.profile.result import Profile, profile_of
from chaosbench.errors import BadInput
from chaosbench.runner.prepare import DEMO_PREFIX, demo_folder, prepare
from chaosbench.scenario.fields import as_list
from chaosbench.scenario.files import read_document
from chaosbench.scenario.yaml_writer import as_yaml
from chaosbench.trace.files import replace_file
from chaosbench.trace.folder import Run


def profile(path: str | Path, *, scenario: str | Path | None = None, out: str | Path | None = None) -> Profile:
    """With `out`, also write the scenario with this noise. With no scenario, that file holds only tools and noise."""
    run = Run(path)
    if not run.info.kind.is_production and any(level.ratio for level in run.info.levels):
        raise BadInput(f"{run.path}: its faults were added by {run.info.kind}. Name a run made by `chaosbench import`.")
    found = profile_of(run)
    if not found.tools:
        raise BadInput(f"{run.path}: no session shows a tool's answer. Import traces that include tool calls.")
    if out is not None:
        _write(found, run, scenario, Path(out))
    return found


def _write(found: Profile, run: Run, scenario: str | Path | None, out: Path) -> None:
    if out.exists():
        raise BadInput(f"--out {out}: already exists. Remove it, or name another file.")
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise BadInput(f"--out {out}: the copy is YAML. End its name in .yaml.")
    if not found.faults:
        raise BadInput(f"{run.path}: no tool failed in it, so it has no noise to copy. Import a longer period.")
    declared = {}
    prepared = prepare(scenario, to_run=False)
    if named := prepared.source.get("scenario"):
        demo = named.removeprefix(DEMO_PREFIX)
        source = Path(named) if demo == named else demo_folder() / f"{demo}.yaml"
        declared = {"name": prepared.scenario.name} | read_document(source).data
        if not (declared.get("tools") or {}).keys() & {name for name, tool in found.tools.items() if tool.faults}:
            failing = ", ".join(name for name, tool in found.tools.items() if tool.faults)
            raise BadInput(f"{named}: declares none of the tools that failed ({failing}). Declare them by those names.")
        home, new_home = source.resolve().parent, out.resolve().parent
        if home != new_home:  # so that its modules and files are still found
            folders = (home / str(entry) for entry in (".", *as_list(declared.get("python_path"))))
            declared["python_path"] = [os.path.relpath(folder, new_home) for folder in folders]
    text = as_yaml(found.applied_to(declared))
    out.parent.mkdir(parents=True, exist_ok=True)
    replace_file(out, f"# The noise is production's, from the run {run.info.run_id}.\n{text}".encode())
