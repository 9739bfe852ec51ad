"""Hooks a library once it is imported, so that an agent never pays for loading clients that it does not use."""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from importlib.metadata import PackageNotFoundError, version
from types import ModuleType
from typing import Any

from chaosbench.attach.containment.refusals import container, misfits, refuse
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput, EpisodeOver

# It raises if it does not fit the library's version.
type Hook = Callable[[ModuleType], AbstractContextManager[None]]

_HTTP_CLIENTS = ("httpx", "httpx2", "urllib3", "aiohttp")
_UPLOADERS = ("agents", "langsmith")  # containment refuses their uploads anyway


class Misfit(Exception):
    """A hook raises it to say which versions of its library it needs."""


def _install(hook: Hook, module: ModuleType, stack: ExitStack) -> None:
    """Where the hook does not fit, leave the library as it is. The import that led here must not fail of that."""
    try:
        stack.enter_context(hook(module))
    except Exception as error:
        library = module.__name__.partition(".")[0]
        fix = f"Install {error}." if isinstance(error, Misfit) else f"Install the latest of both ({error!r})."
        misfits[library] = f"chaosbench can't intercept {library} {_version_of(library)}, which is installed. {fix}"
        stack.callback(misfits.pop, library, None)
        if (harness := container()) is None:
            logging.getLogger("chaosbench").warning("%s", misfits[library])
        elif _is_needed(harness, library):
            refuse(harness, misfits[library])
            raise EpisodeOver from None


def _version_of(library: str) -> str:
    try:
        return str(getattr(sys.modules[library], "__version__", None) or version(library))
    except PackageNotFoundError:
        return "(version unknown)"


def _is_needed(harness: Harness, library: str) -> bool:
    """With no HTTP tool, a client that does not fit is a problem only once containment refuses its request."""
    if library in _HTTP_CLIENTS:
        return any(tool.http for tool in harness.scenario.tools.values())
    return library not in _UPLOADERS


def refuse_misfits(harness: Harness) -> None:
    """Raise BadInput for each library that the agent has imported, and whose calls would miss their mocks."""
    if problems := [problem for library, problem in misfits.items() if _is_needed(harness, library)]:
        raise BadInput(*problems)


class _Watcher:
    def __init__(self, hooks: Mapping[str, Hook], stack: ExitStack) -> None:
        self._hooks, self._stack = hooks, stack

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec and (loader := spec.loader):
            execute = loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                _install(self._hooks[name], module, self._stack)

            loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


@contextmanager
def hooked_on_import(hooks: Mapping[str, Hook]) -> Iterator[None]:
    with ExitStack() as stack:
        watcher = _Watcher(hooks, stack)
        sys.meta_path.insert(0, watcher)
        stack.callback(sys.meta_path.remove, watcher)
        for name in [name for name in hooks if name in sys.modules]:
            __import__(name)  # waits, if another thread is still importing it
            _install(hooks[name], sys.modules[name], stack)
        yield
