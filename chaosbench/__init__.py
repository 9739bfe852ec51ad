"""Test tool-using AI agents under chaos."""

# Imported on first use, so that `chaosbench --help` and workers start fast.
lazy from chaosbench.analysis.summary import Summary
lazy from chaosbench.api.compare.run import compare
lazy from chaosbench.api.gate.run import agate, gate
lazy from chaosbench.api.load.run import load
lazy from chaosbench.api.probe.run import aprobe, probe
lazy from chaosbench.api.replay import replay
lazy from chaosbench.api.replay.result import Replay
lazy from chaosbench.api.sweep.run import asweep, sweep
lazy from chaosbench.api.testing import Chaos
lazy from chaosbench.engine.adapters import acall_tool, call_tool
lazy from chaosbench.errors import BadInput, Exit, RunStopped, ToolError
lazy from chaosbench.faults.base import DirtyFault, DoesNotFit, Effect, FailingFault, Occasion, UserFault
lazy from chaosbench.live.guard import Guard
lazy from chaosbench.live.recorder import Recorder
lazy from chaosbench.report.conclusion import Conclusion
lazy from chaosbench.rules.base import Rule
lazy from chaosbench.rules.history import History
lazy from chaosbench.rules.judge.client import Judge
lazy from chaosbench.rules.words import Words
lazy from chaosbench.runner.publish import Result
lazy from chaosbench.scenario.tasks import Task
lazy from chaosbench.trace.call import Call, Failure, Message
lazy from chaosbench.trace.folder import Run
lazy from chaosbench.trace.record import Episode, Step

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Call",
    "Chaos",
    "Conclusion",
    "DirtyFault",
    "DoesNotFit",
    "Effect",
    "Episode",
    "Exit",
    "FailingFault",
    "Failure",
    "Guard",
    "History",
    "Judge",
    "Message",
    "Occasion",
    "Recorder",
    "Replay",
    "Result",
    "Rule",
    "Run",
    "RunStopped",
    "Step",
    "Summary",
    "Task",
    "ToolError",
    "UserFault",
    "Words",
    "acall_tool",
    "agate",
    "aprobe",
    "asweep",
    "call_tool",
    "compare",
    "gate",
    "load",
    "probe",
    "replay",
    "sweep",
]
