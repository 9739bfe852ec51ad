"""Test tool-using AI agents under chaos."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chaosbench.api.publish import Result as Result
    from chaosbench.api.sweep import asweep as asweep
    from chaosbench.api.sweep import sweep as sweep
    from chaosbench.errors import BadInput as BadInput
    from chaosbench.errors import ToolError as ToolError
    from chaosbench.trace.record import Episode as Episode

__version__ = "0.1.0"

# Imported on first use, so that `chaosbench --help` and workers start fast.
_HOMES = {
    "BadInput": "errors",
    "Episode": "trace.record",
    "Result": "api.publish",
    "ToolError": "errors",
    "asweep": "api.sweep",
    "sweep": "api.sweep",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'chaosbench' has no attribute {name!r}")
    return getattr(import_module(f"chaosbench.{_HOMES[name]}"), name)
