"""Runs the probes of a run whose clean level has ended. `probe`, `gate` and `sweep` share it."""

from chaosbench.runner.probing.rounds import run_probes

__all__ = ["run_probes"]
