"""Runs as a Python child starts, in whichever Python that is, and makes aiohttp obey the proxy as other clients do."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


class _AiohttpWatcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name == "aiohttp.client" else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adjust(module: Any) -> None:
                execute(module)
                module.ClientSession.__init__.__kwdefaults__["trust_env"] = True

            spec.loader.exec_module = execute_and_adjust
        return spec


sys.meta_path.insert(0, _AiohttpWatcher)
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
# This module hides the interpreter's own, if it has one.
_hidden = PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    sys.modules["sitecustomize"] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules["sitecustomize"])
