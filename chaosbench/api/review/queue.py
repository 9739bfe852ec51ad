"""The review queue of a run: what a person should look at, and what they decided. Decisions change no verdict."""

import heapq
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from math import ceil
from typing import Literal

import msgspec
from filelock import FileLock
from msgspec import Struct

from chaosbench.errors import BadInput
from chaosbench.privacy.redact import Redactor
from chaosbench.scenario.files import read_text
from chaosbench.scenario.judge import PASS_SCORE
from chaosbench.trace.files import write_json
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, EpisodeHead

SAMPLE_SHARE = 0.2
LEAST_AGREEMENT = 0.8
JUDGE = "judge"

Choice = Literal["ok", "bad"]  # of what the agent did
CHOICES: dict[str, Choice] = {"o": "ok", "ok": "ok", "b": "bad", "bad": "bad"}  # by how a person may type it


class Item(Struct, omit_defaults=True):
    id: str
    trace_id: str
    task_id: str
    rule: str
    detail: str
    sampled: bool = False
    score: int | None = None


class Decision(Struct, omit_defaults=True):
    decision: Choice
    at: str
    note: str = ""
    by: str = ""


class Agreement(Struct):
    agreed: int
    decided: int
    rate: float | None

    @property
    def is_low(self) -> bool:
        return self.rate is not None and self.rate < LEAST_AGREEMENT


class Queue:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.path = run.path / "review.json"
        self.decisions = self._read()
        sample = _sample(run)
        self.items = {item.id: item for head in run.heads() for item in _items(head, head.trace_id in sample)}

    @property
    def waiting(self) -> list[Item]:
        return [item for item in self.items.values() if item.id not in self.decisions]

    def waiting_with_episodes(self) -> Iterator[tuple[Item, Episode]]:
        waiting: dict[str, list[Item]] = {}
        for item in self.waiting:
            waiting.setdefault(item.trace_id, []).append(item)
        for episode in self.run.episodes():
            for item in waiting.get(episode.trace_id, ()):
                yield item, episode

    def find(self, named: str) -> Item:
        """By an item's id, or by the start of only one."""
        if named in self.items:
            return self.items[named]
        found = [item for item in self.items.values() if item.trace_id == named]
        found = found or [item for item in self.items.values() if named and item.id.startswith(named)]
        if len(found) != 1:
            problem = "more than one item starts with" if found else "no item has the id"
            raise BadInput(f"{self.run.path}: {problem} '{named}'. Copy an id from `chaosbench review RUN --list`.")
        return found[0]

    def decide(self, choices: Mapping[str, Choice], note: str = "", by: str = "") -> None:
        """Stores all or none, beside whatever others have decided meanwhile."""
        mask, now = Redactor().text, datetime.now(UTC).isoformat(timespec="seconds")
        made = {self.find(named).id: Decision(choice, now, mask(note), mask(by)) for named, choice in choices.items()}
        with FileLock(self.run.path / ".review.lock"):
            decisions = self._read() | made
            write_json(self.path, decisions)
        self.decisions = decisions

    def agreement(self) -> Agreement:
        """On the sample alone: the low scores that were flagged as well would skew it."""
        same = [
            (item.score >= PASS_SCORE) == (self.decisions[item.id].decision == "ok")
            for item in self.items.values()
            if item.sampled and item.score is not None and item.id in self.decisions
        ]
        return Agreement(sum(same), len(same), sum(same) / len(same) if same else None)

    def _read(self) -> dict[str, Decision]:
        if not self.path.exists():
            return {}
        try:
            return msgspec.json.decode(read_text(self.path), type=dict[str, Decision])
        except msgspec.DecodeError as error:
            raise BadInput(f"{self.path}: damaged ({error}). Restore it, or move it away to start afresh.") from None


def _score(episode: EpisodeHead) -> int | None:
    judged = episode.meta.get(JUDGE)
    return score if isinstance(judged, dict) and isinstance(score := judged.get("score"), int) else None


def _sample(run: Run) -> set[str]:
    """The same episodes each time, chosen without regard to their scores."""
    judged = [head.trace_id for head in run.heads() if _score(head) is not None] if JUDGE in run.info.rules else []
    size = ceil(len(judged) * SAMPLE_SHARE - 1e-9)
    return set(heapq.nsmallest(size, judged, key=lambda trace_id: blake2b(trace_id.encode()).digest()))


def _items(episode: EpisodeHead, sampled: bool) -> Iterator[Item]:
    details = {finding.rule: finding.detail for finding in episode.findings}
    for rule in dict.fromkeys((JUDGE, *episode.review) if sampled else episode.review):
        item = Item(f"{episode.trace_id}:{rule}", episode.trace_id, episode.task_id, rule, details.get(rule, ""))
        if rule == JUDGE:
            item.sampled, item.score = sampled, _score(episode)
            if sampled:
                item.detail = "sampled to check the judge: is the answer good enough?"
        yield item
