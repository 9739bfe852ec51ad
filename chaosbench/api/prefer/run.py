"""Asks the judge which of two runs gave the better answers."""

import asyncio
import heapq
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from chaosbench.attach.models.judge_budget import meter_for
from chaosbench.errors import BadInput, Exit, RunStopped
from chaosbench.rules.judge.client import Judge
from chaosbench.rules.judge.endpoint import JudgeUnavailable
from chaosbench.runner.prepare import prepare
from chaosbench.stats.intervals import clopper_pearson
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode


@dataclass(frozen=True)
class Preference:
    new: int
    old: int
    ties: int  # also where the answers are the same, or the verdict turned with the order
    unknown: int

    @property
    def interval(self) -> tuple[float, float] | None:
        """Of the new run's share of the pairs that had a winner."""
        if not self.new + self.old:
            return None
        low, high = clopper_pearson(self.new, self.new + self.old)
        return float(low), float(high)

    @property
    def exit_code(self) -> Exit:
        return Exit.COULD_NOT_TELL if self.unknown > self.new + self.old + self.ties else Exit.DONE


def prefer(old_run: str | Path, new_run: str | Path, source: str | Path | None, pairs: int) -> Preference:
    """Episodes pair by trace_id, which stands for the same task, trial, ratio and seed. `source` names the judge."""
    old, new, scenario = Run(old_run), Run(new_run), prepare(source, to_run=False).scenario
    if not (scenario.policy and scenario.policy.judge):
        raise BadInput("The scenario's policy has no judge. Add `judge: {url: ..., model: ...}` to it.")
    scenario.policy.judge.key()
    # Ids are hashes, so the lowest are a fair sample.
    shared = {head.trace_id for head in old.heads()}.intersection(head.trace_id for head in new.heads())
    chosen = set(heapq.nsmallest(pairs, shared))
    if not chosen:
        raise BadInput(f"{old.path} and {new.path} share no episode. Run both with the same tasks, ratios and --seed.")
    before, after = ({e.trace_id: e for e in run.episodes() if e.trace_id in chosen} for run in (old, new))
    judge = Judge(scenario.policy.judge, scenario.redactor())
    judge.meter = meter_for(scenario)

    async def ask_all() -> list[str | None]:
        return await asyncio.gather(*(_better(judge, before[name], after[name]) for name in chosen))

    try:
        counts = Counter(asyncio.run(ask_all()))
    except JudgeUnavailable as error:
        raise RunStopped(str(error)) from None
    return Preference(counts["second"], counts["first"], counts["tie"], counts[None])


async def _better(judge: Judge, old: Episode, new: Episode) -> str | None:
    if "harness_error" in (old.outcome, new.outcome):
        return None
    if old.answer == new.answer:
        return "tie"
    request = "\n".join(step.input_digest or "" for step in new.steps if step.step_type == "user_input")
    return await judge.prefer(request, old.answer or "", new.answer or "")
