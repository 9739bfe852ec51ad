"""Pins a run as the stable version."""

from pathlib import Path

from chaosbench.analysis.analyse import analyse
from chaosbench.analysis.baseline import store_baseline
from chaosbench.api.baseline.words import NotPassed, why_not_passed_text
from chaosbench.api.gate.result import assess_gate
from chaosbench.api.review.queue import Queue
from chaosbench.errors import BadInput
from chaosbench.report.words.reasons import Reason
from chaosbench.report.words.wording import Wording
from chaosbench.trace.folder import Run, RunKind


def pin(run: str | Path, *, reviewed: bool = False) -> Path:
    """Pin a passed gate, and give the folder to commit."""
    return pin_baseline(Run(run), reviewed).parent


def why_not_passed(run: Run, reviewed: bool = False) -> Reason[NotPassed] | None:
    """None for a whole gate run that passed. `reviewed` accepts what a comparison left to a person."""
    if run.info.kind is not RunKind.GATE:
        return Reason("no_gate", command=run.info.kind)
    if bad := _marked_bad(run):
        return Reason("marked_bad", item=bad[0])
    gate = assess_gate(analyse(run))
    if gate.settings.skipped_tasks:
        return Reason("quick")
    if gate.needs_review:
        return None if reviewed else Reason("needs_review")
    return None if gate.verdict == "passed" else Reason(gate.verdict)


def _marked_bad(run: Run) -> list[str]:
    """A doubt that is no red line leaves the verdict as it is, but such a run is no standard for others."""
    return [name for name, made in Queue(run).decisions.items() if made.decision == "bad"]


def pin_baseline(run: Run, reviewed: bool = False) -> Path:
    if reason := why_not_passed(run, reviewed):
        why = why_not_passed_text(reason, Wording())
        raise BadInput(f"{run.path}: not pinned, because {why}. Pin a run that passed `chaosbench gate`.")
    return store_baseline(run)
