"""Hooks a library once it is imported, so that an agent never pays for loading clients that it does not use."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[ModuleType], AbstractContextManager[None]]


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
                self._stack.enter_context(self._hooks[name](module))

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
            stack.enter_context(hooks[name](sys.modules[name]))
        yield
