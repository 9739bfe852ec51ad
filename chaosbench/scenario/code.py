"""Finds the code that a scenario names as `module:name`."""

import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

from chaosbench.errors import suggest
from chaosbench.trace.text import describe

# While a scenario's code is being imported, its folders.
importing: ContextVar[tuple[str, ...]] = ContextVar("chaosbench_importing", default=())

_added: list[str] = []
_imported: set[str] = set()
_shadowed: dict[str, ModuleType] = {}


def use_folders(folders: Sequence[Path]) -> None:
    """Put a scenario's folders first on the import path, in place of the last scenario's."""
    wanted = list(dict.fromkeys(str(folder) for folder in folders))
    if wanted != _added:
        # Two scenarios in one process may each have their own `agent.py`.
        left = tuple(folder for folder in _added if folder not in wanted)
        for name in [name for name in _imported if _lives_in(name, left)]:
            _imported.remove(name)
            del sys.modules[name]
        sys.modules.update(_shadowed)
        _shadowed.clear()
        _shadow(folders)
    for folder in _added:
        if folder in sys.path:
            sys.path.remove(folder)
    _added[:] = wanted
    sys.path[:0] = wanted
    importlib.invalidate_caches()


def _shadow(folders: Sequence[Path]) -> None:
    """A scenario's `agents.py` outranks an installed `agents` that this process has loaded, as it would in a worker."""
    own = {path.stem for folder in folders for path in folder.glob("*.py")} & sys.modules.keys()
    hidden = {name for name in own if "site-packages" in (getattr(sys.modules[name], "__file__", None) or "")}
    for name in [name for name in sys.modules if name.partition(".")[0] in hidden] if hidden else ():
        _shadowed[name] = sys.modules.pop(name)


def imported_modules() -> set[str]:
    """The modules that importing the scenario's code brought in from its own folders."""
    return {name for name in _imported if _lives_in(name, tuple(_added))}


def _lives_in(module: str, folders: tuple[str, ...]) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return any(file.startswith(str(Path(folder, module.partition(".")[0]))) for folder in folders)


def resolve(reference: Any) -> Any:
    """The object that `module:name` names; anything but a string is already the object. Raises ValueError."""
    if not isinstance(reference, str):
        return reference
    module_name, _, name = reference.rpartition(":")
    if not module_name or not name:
        raise ValueError(f"'{reference}' is not module:name. For run() in agent.py, write agent:run.")
    module = _import(module_name.removesuffix(".py").replace("/", "."))
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = (known for known, value in vars(module).items() if callable(value) and not known.startswith("_"))
        raise ValueError(f"{module_name} has no '{name}'. {suggest(name, public)}") from None


def _import(name: str) -> Any:
    if name in sys.modules:
        return sys.modules[name]
    before = set(sys.modules)
    try:
        quiet = _quietly() if sys.stdout is sys.__stdout__ else nullcontext()  # else it is being captured already
        with quiet, importing.set(tuple(_added)):
            return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise ValueError(
                f"no module '{name}' in the scenario's folder, the working directory or the installed packages. "
                "Check the spelling, or add its folder to python_path."
            ) from None
        cause = describe(error).rstrip(".")
        raise ValueError(f"importing {name} failed with {cause}. Make it importable first.") from None
    finally:
        _imported.update(set(sys.modules) - before)


@contextmanager
def _quietly() -> Iterator[None]:
    """What a user's module prints while loading is unredacted, so it stays off the terminal."""
    with redirect_stdout(_nowhere()), redirect_stderr(_nowhere()):
        yield


@cache
def _nowhere() -> TextIO:
    # Never closed: a module may keep the sys.stderr that it was imported under.
    return open(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8", errors="replace", closefd=False)


def name_of(reference: Any) -> str:
    if isinstance(reference, str):
        return reference
    named = reference if hasattr(reference, "__qualname__") else type(reference)
    return f"{named.__module__}:{named.__qualname__}"
