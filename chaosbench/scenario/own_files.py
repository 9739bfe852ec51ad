"""The user's own code that a scenario runs, so that a later command can tell whether it has changed."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import resolve_name
from itertools import pairwise
from pathlib import Path

from chaosbench.scenario.code import imported_modules
from chaosbench.scenario.model import Scenario

_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".pl", ".lua", ".go", ".java", ".jar", ".dll")


def own_files(scenario: Scenario) -> dict[str, Path]:
    """By name: the modules that it names, what those import from its folders at any time, and commands' files."""
    named = {reference.rpartition(":")[0] for reference in scenario.code if isinstance(reference, str)}
    files = {name: Path(at) for name in named if (at := getattr(sys.modules.get(name), "__file__", None))}
    pending = [*named, *imported_modules()]
    folders = list(scenario.folders)
    for command in scenario.commands:
        pending += [
            name for flag, module in pairwise(command) if flag == "-m" for name in (module, f"{module}.__main__")
        ]
        for script in _files_in(command, scenario.folders[0]):
            files[script.name] = script
            if script.suffix == ".py":
                folders.append(script.parent)
                pending += _imports_in(script, "")
    seen: set[str] = set()
    while pending:
        name = pending.pop()
        if name not in seen and not name.startswith("chaosbench") and (file := _source_of(name, folders)):
            files[name] = file
            pending += _imports_in(file, name if file.stem == "__init__" else name.rpartition(".")[0])
        seen.add(name)
    return files


def _source_of(module: str, folders: Sequence[Path]) -> Path | None:
    stem = module.replace(".", "/")
    paths = (folder / (stem + ending) for folder in folders for ending in (".py", "/__init__.py"))
    return next(filter(os.path.isfile, paths), None)


def _imports_in(file: Path, package: str) -> list[str]:
    names = []
    with suppress(SyntaxError, ValueError, ImportError):  # importing it will say what is wrong
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def _files_in(command: list[str], folder: Path) -> Iterator[Path]:
    """The program, where it is named by its path, and the scripts among its arguments. Not files that it writes."""
    for place, word in enumerate(command):
        if (not place or word.endswith(_SCRIPTS)) and os.path.isfile(file := folder / word):
            yield file
