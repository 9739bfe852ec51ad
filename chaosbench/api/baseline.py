"""Pins a run as the stable version."""

from pathlib import Path

from chaosbench.governance.baseline import pin_baseline
from chaosbench.trace.folder import Run


def pin(run: str | Path, *, reviewed: bool = False) -> Path:
    """Gives the folder to commit."""
    return pin_baseline(Run(run), reviewed).parent
