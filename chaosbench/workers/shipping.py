"""Packs a scenario's own files for workers on other machines."""

import io
import os
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from chaosbench.errors import BadInput
from chaosbench.scenario.model import Scenario

MOST_BYTES = 100 << 20
_NOT_THE_SCENARIO = ("pyvenv.cfg", "run.json", "conda-meta")  # these mark environments and run folders


def pack(scenario: Scenario) -> bytes:
    """All that is in its folders but hidden files. From the working directory, only what it imported from there."""
    *own, cwd = scenario.folders
    roots = {index: [folder] for index, folder in enumerate(own)}
    roots[len(own)] = [] if cwd in own else _imported_from(cwd)
    archive = io.BytesIO()
    size = 0
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for index, folder in enumerate(scenario.folders):
            packed.mkdir(str(index))
            for path in (path for root in roots[index] for path in files_under(root)):
                size += path.stat().st_size
                if size > MOST_BYTES:
                    raise BadInput(
                        f"--cluster: {folder} holds more than {MOST_BYTES >> 20} MB to send to workers. "
                        "Give the scenario and its code a folder of their own."
                    )
                packed.write(path, f"{index}/{path.relative_to(folder).as_posix()}")
    return archive.getvalue()


def unpack(archive: bytes, scenario: Scenario, into: Path) -> Scenario:
    zipfile.ZipFile(io.BytesIO(archive)).extractall(into)
    folders = scenario.folders
    return scenario.moved_to([into / str(folders.index(folder)) for folder in folders])


def _imported_from(folder: Path) -> list[Path]:
    files = {name: Path(getattr(module, "__file__", None) or "/") for name, module in list(sys.modules.items())}
    homes = (file.parent if file.stem == "__init__" else file for name, file in files.items() if name != "chaosbench")
    return sorted({home for home in homes if home.parent == folder})


def files_under(root: Path, *left_out: str) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in left_out and _belongs(Path(folder, name))]
        yield from (path for name in names if not name.startswith(".") and (path := Path(folder, name)).is_file())


def _belongs(folder: Path) -> bool:
    ordinary = not folder.name.startswith(".") and folder.name != "__pycache__"
    return ordinary and not any((folder / mark).exists() for mark in _NOT_THE_SCENARIO)
