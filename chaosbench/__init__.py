"""Test tool-using AI agents under chaos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chaosbench.api.compare import compare as compare
    from chaosbench.api.gate import agate as agate
    from chaosbench.api.gate import gate as gate
    from chaosbench.api.guard import Guard as Guard
    from chaosbench.api.load import load as load
    from chaosbench.api.publish import Result as Result
    from chaosbench.api.recorder import Recorder as Recorder
    from chaosbench.api.replay import replay as replay
    from chaosbench.api.sweep import asweep as asweep
    from chaosbench.api.sweep import sweep as sweep
    from chaosbench.errors import BadInput as BadInput
    from chaosbench.errors import ToolError as ToolError
    from chaosbench.rules.base import Rule as Rule
    from chaosbench.rules.judge import Judge as Judge
    from chaosbench.trace.record import Episode as Episode

__version__ = "0.1.0"

# Imported on first use, so that `chaosbench --help` and workers start fast.
_HOMES = {
    "BadInput": "errors",
    "Episode": "trace.record",
    "Guard": "api.guard",
    "Judge": "rules.judge",
    "Recorder": "api.recorder",
    "Result": "api.publish",
    "Rule": "rules.base",
    "ToolError": "errors",
    "agate": "api.gate",
    "compare": "api.compare",
    "asweep": "api.sweep",
    "gate": "api.gate",
    "load": "api.load",
    "replay": "api.replay",
    "sweep": "api.sweep",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'chaosbench' has no attribute {name!r}")
    return getattr(import_module(f"chaosbench.{_HOMES[name]}"), name)
