"""Runs as a Python child starts, in whichever Python that is. It contains it, and makes aiohttp obey the proxy."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


def _trust_the_environment(aiohttp_client: Any) -> None:
    aiohttp_client.ClientSession.__init__.__kwdefaults__["trust_env"] = True


_ADJUSTMENTS = {"aiohttp.client": _trust_the_environment}


class _ImportWatcher:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in _ADJUSTMENTS else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adjust(module: Any) -> None:
                execute(module)
                _ADJUSTMENTS[name](module)

            spec.loader.exec_module = execute_and_adjust
        return spec


if "CHAOSBENCH_CONTAINMENT" in os.environ:
    _containment = __import__("chaosbench_containment")
    _containment.contain()
    _ADJUSTMENTS["uvloop"] = _containment.contain_uvloop
sys.meta_path.insert(0, _ImportWatcher)
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
# This module hides the interpreter's own, if it has one.
_hidden = PathFinder.find_spec("sitecustomize")
if _hidden and _hidden.loader:
    sys.modules["sitecustomize"] = module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules["sitecustomize"])
