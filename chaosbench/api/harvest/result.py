"""Finds the sessions that are worth a new task, and writes each as one."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal

import numpy as np

from chaosbench.live.failures import failing_fault
from chaosbench.privacy.redact import MASK, Redactor
from chaosbench.report.words.reasons import Reason
from chaosbench.scenario.noise import script_entry
from chaosbench.scenario.tasks import Task
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode

PRIORITIES = FEEDBACK, ALERT, SAMPLE = ("feedback", "alert", "sample")
TASK_PREFIX = "prod-"
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+(?:[-.][^\W\u4e00-\u9fff]+)*")
_FILLER = {"please", "pls", "kindly", "hi", "hello", "hey", "thanks", "a", "an", "the", "my", *"请帮我下吧呢啊的"}
_FEWEST_FOR_OUTLIERS = 20

Why = Literal[
    "disliked", "complaint", "tool_failure", "crashed", "failed", "wordy", "slow", "flagged", "doubted", "sampled"
]


@dataclass
class Case:
    """One session, standing for all the candidates in which the user asked the same."""

    trace_id: str
    priority: str
    reasons: list[Reason[Why]]
    instruction: str
    alike: int = 1


@dataclass
class Harvest:
    cases: list[Case] = field(default_factory=list)  # the most urgent first
    sessions: int = 0
    covered: int = 0  # candidates that a task already asks
    wordless: int = 0  # candidates whose trace lacks the user's words


class Norms:
    """What is usual in a run."""

    def __init__(self, run: Run) -> None:
        pairs = np.array([(head.tokens, head.latency_ms) for head in run.heads()], float).reshape(-1, 2)
        tokens, latencies = (column[~np.isnan(column)] for column in pairs.T)
        self.tokens = float(np.median(tokens)) if len(tokens) else 0.0
        self.slow_ms = np.inf
        if len(latencies) >= _FEWEST_FOR_OUTLIERS:
            low, middle, high = np.quantile(latencies, [0.25, 0.5, 0.75])
            self.slow_ms = max(high + 3 * (high - low), 2 * middle, middle + 100)

    def alerts(self, episode: Episode) -> Iterator[Reason[Why]]:
        failed = [step for step in episode.steps if step.step_type == "tool_call" and step.ok is False]
        if failed:
            how = dict.fromkeys((step.tool_name, failing_fault(step)) for step in failed)
            yield Reason("tool_failure", failures=tuple(how))
        if episode.success is False:
            yield Reason("crashed", error=episode.error) if episode.error else Reason("failed")
        if self.tokens and (episode.tokens or 0) >= 2 * self.tokens:
            yield Reason("wordy", tokens=episode.tokens, median=self.tokens)
        if (latency := episode.latency_ms or 0) > self.slow_ms:
            yield Reason("slow", seconds=latency / 1000)
        if episode.policy_flags:
            yield Reason("flagged", rules=list(episode.policy_flags))
        if episode.review:
            yield Reason("doubted", rules=list(episode.review))

    def case(self, episode: Episode) -> Case:
        reasons = list(self.alerts(episode))
        priority = ALERT if reasons else SAMPLE
        if episode.meta.get("feedback") == "negative":
            priority = FEEDBACK
            comment = episode.meta.get("comment")
            reasons.insert(0, Reason("complaint", comment=comment) if comment else Reason("disliked"))
        return Case(episode.trace_id, priority, reasons or [Reason("sampled")], next(iter(turns_of(episode)), ""))


def find_cases(run: Run, tasks: Sequence[Task], sample: float) -> Harvest:
    norms, harvest, redactor = Norms(run), Harvest(), Redactor()
    ids = {task.id for task in tasks}
    asked = {wording(redactor.digests([task.instruction, *task.turns])) for task in tasks}
    cases: dict[bytes, Case] = {}
    for episode in run.episodes():
        harvest.sessions += 1
        case = norms.case(episode)
        if case.priority == SAMPLE and not _is_sampled(episode.trace_id, sample):
            continue
        words = wording(turns_of(episode))
        if not case.instruction:
            harvest.wordless += 1
        elif words in asked or episode.task_id in ids or TASK_PREFIX + episode.trace_id in ids:
            harvest.covered += 1
        elif (other := cases.setdefault(words, case)) is not case:
            cases[words] = min(other, case, key=lambda one: (PRIORITIES.index(one.priority), -len(one.reasons)))
            cases[words].alike = other.alike + 1
    ranked = sorted(cases.values(), key=lambda one: (PRIORITIES.index(one.priority), -one.alike, -len(one.reasons)))
    harvest.cases = ranked
    return harvest


def turns_of(episode: Episode) -> list[str]:
    said = (step.input_digest or "" for step in episode.steps if step.step_type == "user_input")
    return [text for text in said if text.strip()]


def wording(turns: Iterable[str]) -> bytes:
    """The same for requests that differ only in ids, figures, masked values, case, punctuation and courtesy."""
    words = _WORD.findall(MASK.sub(" ", " ".join(turns)).casefold())
    kept = [word for word in words if word not in _FILLER and not any(map(str.isdigit, word))]
    return blake2b(" ".join(kept or words).encode(), digest_size=12).digest()


def _is_sampled(trace_id: str, share: float) -> bool:
    """By a hash, so that listing and accepting see the same sample."""
    return int.from_bytes(blake2b(trace_id.encode(), digest_size=8).digest()) < share * 2**64


def as_task(episode: Episode, case: Case, tools: Iterable[str], notes: str) -> dict[str, Any]:
    """The user's turns, with a script that makes the same calls of the declared `tools` fail in the same way."""
    instruction, *turns = turns_of(episode)
    declared, ordinals = set(tools), Counter[str]()
    failures: dict[tuple[str, str], list[int]] = {}
    for step in episode.steps:
        if step.step_type == "tool_call" and (tool := step.tool_name or "") in declared:
            ordinals[tool] += 1
            if fault := step.fault or failing_fault(step):
                failures.setdefault((tool, fault), []).append(ordinals[tool])
    task = {
        "id": TASK_PREFIX + episode.trace_id,
        "instruction": instruction,
        "turns": turns,
        "category": "edge" if episode.category == "normal" and case.priority != SAMPLE else episode.category,
        "script": [script_entry(tool, fault, calls) for (tool, fault), calls in failures.items()],
        "notes": notes,
    }
    return {key: value for key, value in task.items() if value}
