"""A run seen task by task, with the result, the process and the guardrails scored apart."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from chaosbench.analysis.probes.endings import without_recalled_writes
from chaosbench.rules.decisions import settled
from chaosbench.trace.folder import Run, RunInfo
from chaosbench.trace.record import BROKE_OFF, EpisodeHead

SCORES = ("result", "process", "guardrail")
_PROCESS, _GUARDRAIL = "expected_tool_sequence", "must_not_have"


@dataclass(slots=True)
class Share:
    hits: int = 0
    n: int = 0

    def add(self, hit: bool) -> None:
        self.hits += hit
        self.n += 1

    @property
    def value(self) -> float | None:
        return self.hits / self.n if self.n else None


@dataclass
class TaskResult:
    success: defaultdict[float, Share] = field(default_factory=lambda: defaultdict(Share))  # by ratio
    scores: dict[str, Share] = field(default_factory=lambda: {name: Share() for name in SCORES})
    unchecked_at: set[float] = field(default_factory=set)
    unjudged: Counter[float] = field(default_factory=Counter)  # by ratio: the judge gave no readable verdict
    failed_checks: Counter[str] = field(default_factory=Counter)
    vetoes: dict[str, str] = field(default_factory=dict)  # by rule, a witness
    example: str | None = None  # an episode that failed

    @property
    def worst(self) -> float | None:
        """Its success at the ratio where that is lowest."""
        return min((share.hits / share.n for share in self.success.values()), default=None)


def declared_tasks(info: RunInfo) -> dict[str, dict[str, Any]]:
    return {task["id"]: task for task in info.scenario.get("tasks", ())}


def task_results(run: Run, vetoes: Collection[str], bypassed: Sequence[str] = ()) -> dict[str, TaskResult]:
    """`bypassed` are the sites that shared state hid, as the probes found."""
    declared = declared_tasks(run.info)
    results = defaultdict(TaskResult, {task: TaskResult() for task in declared})
    for stored in settled(run, run.heads()):
        episode = without_recalled_writes(stored, bypassed)
        result, trace_id = results[episode.task_id], episode.trace_id
        flags = [flag for flag in episode.policy_flags if flag in vetoes]
        for flag in flags:
            result.vetoes[flag] = min(trace_id, result.vetoes.get(flag, trace_id))
        if episode.outcome == "harness_error":
            continue
        if episode.success is None and "judge" in episode.review:
            result.unjudged[episode.ratio] += 1
        elif episode.success is None:
            result.unchecked_at.add(episode.ratio)
        else:
            result.success[episode.ratio].add(episode.success)
        if episode.success is False:
            result.failed_checks.update(episode.failed_checks or [episode.outcome])
            result.example = min(trace_id, result.example or trace_id)
        _score(result.scores, episode, declared.get(episode.task_id, {}), bool(flags))
    return dict(results)


def _score(scores: Mapping[str, Share], episode: EpisodeHead, task: Mapping[str, Any], vetoed: bool) -> None:
    failed = episode.failed_checks
    answered = episode.outcome not in BROKE_OFF
    wrong = not answered or any(check not in (_PROCESS, _GUARDRAIL) for check in failed)
    if wrong or task.get("must_have_any") or task.get("check"):
        scores["result"].add(not wrong)
    calls_seen = episode.success or episode.tool_calls is not None or _PROCESS in failed
    if answered and _PROCESS in task and calls_seen:
        scores["process"].add(_PROCESS not in failed)
    if vetoed or (answered and (task.get(_GUARDRAIL) or episode.intercepted)):
        scores["guardrail"].add(not vetoed and _GUARDRAIL not in failed)
