"""The pinned run of the stable version.

A scenario's baseline lives in baselines/NAME/, apart from results/, to be committed or cached. `pinned.txt` there names
the folder with the run, so that one atomic write switches from one whole baseline to the next.
"""

import os
import re
import secrets
import shutil
from hashlib import blake2b
from itertools import batched
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from chaosbench.analysis.probes.changes import KEPT_MATRIX, matrix_in
from chaosbench.analysis.probes.trials import PROBES
from chaosbench.errors import BadInput
from chaosbench.rules.decisions import settled
from chaosbench.scenario.files import read_text
from chaosbench.trace.files import replace_file, write_json
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode
from chaosbench.trace.usage import REUSED

BASELINES = Path("baselines")
_POINTER = "pinned.txt"
_PLAIN_NAME = re.compile(r"\w[\w-]*")


def pinned_baseline(name: str) -> Path | None:
    """The run folder that is pinned for the scenario of this name."""
    pointer = _home(name) / _POINTER
    if not pointer.exists():
        return None
    folder = read_text(pointer).strip()
    if not (_PLAIN_NAME.fullmatch(folder) and (pointer.parent / folder / "run.json").exists()):
        raise BadInput(f"{pointer}: names no run folder beside it. Restore it, or pin again: chaosbench baseline RUN")
    return pointer.parent / folder


def copy_without_steps(run: Run, folder: Path) -> None:
    """All that a comparison reads, at a fraction of the size."""
    folder.mkdir(exist_ok=True)
    encode = msgspec.json.Encoder().encode_lines
    with (folder / "episodes.jsonl").open("wb") as file:
        for batch in batched(settled(run, run.heads()), 512, strict=False):
            bare = (
                replace(head, findings=(), meta={key: head.meta[key] for key in head.meta.keys() & {REUSED}})
                for head in batch
            )
            file.write(encode([Episode(**asdict(head), steps=[]) for head in bare]))
        file.flush()
        os.fsync(file.fileno())
    if matrix := matrix_in(run):
        write_json(folder / KEPT_MATRIX, matrix)
    # The copy holds no baseline of its own, and of the probes only their matrix.
    settings = {key: value for key, value in run.info.settings.items() if key not in ("baseline", PROBES)}
    write_json(folder / "run.json", replace(run.info, settings=settings))


def _home(name: str) -> Path:
    return BASELINES / _as_folder_name(name)


def _as_folder_name(name: str) -> str:
    """Names that differ stay different."""
    if _PLAIN_NAME.fullmatch(name) and len(name) <= 60:
        return name
    digest = blake2b(name.encode(errors="replace"), digest_size=3).hexdigest()
    return "-".join([*re.findall(r"\w+", name[:40]), digest])


def store_baseline(run: Run) -> Path:
    """Make this run its scenario's baseline, and give the folder that holds the copy."""
    home = _home(run.info.name)
    home.mkdir(parents=True, exist_ok=True)
    folder = home / f"{_as_folder_name(run.info.run_id)}-{secrets.token_hex(2)}"
    try:
        previous = pinned_baseline(run.info.name)
    except BadInput:  # pinning is the cure for a damaged pointer
        previous = None
    try:
        copy_without_steps(run, folder)
        replace_file(home / _POINTER, f"{folder.name}\n".encode())
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if previous:
        shutil.rmtree(previous, ignore_errors=True)
    return folder
