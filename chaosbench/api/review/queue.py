"""The review queue of a run: what a person should look at, and what they decided."""

import heapq
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from math import ceil

from filelock import FileLock
from msgspec import Struct
from msgspec.structs import replace

from chaosbench.errors import BadInput
from chaosbench.privacy.redact import Redactor
from chaosbench.rules.decisions import REMEMBERED, Choice, Decision, Decisions, item_id
from chaosbench.scenario.judge import PASS_SCORE
from chaosbench.trace.files import write_json
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, EpisodeHead, Finding

SAMPLE_SHARE = 0.2
LEAST_AGREEMENT = 0.8
JUDGE = "judge"

CHOICES: dict[str, Choice] = {"o": "ok", "ok": "ok", "b": "bad", "bad": "bad"}  # by how a person may type it


class Item(Struct, omit_defaults=True):
    id: str
    trace_id: str
    task_id: str
    rule: str
    detail: str
    sampled: bool = False
    score: int | None = None
    zh: str = ""  # the detail in Chinese
    key: str = ""  # shared by the items that one decision settles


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
        sample, heads = _sample(run), run.heads(probes=True)
        self.items = {item.id: item for head in heads for item in _items(head, head.trace_id in sample)}
        self._take(Decisions(run))

    @property
    def waiting(self) -> list[Item]:
        """One item for each answer, however many episodes gave it."""
        firsts: dict[str, Item] = {}
        for item in self.items.values():
            if item.id not in self.decisions:
                firsts.setdefault(item.key or item.id, item)
        return list(firsts.values())

    def alike(self, item: Item) -> list[Item]:
        """The items that a decision on this one settles."""
        return self._by_key[item.key] if item.key else [item]

    @cached_property
    def _by_key(self) -> dict[str, list[Item]]:
        by_key: dict[str, list[Item]] = {}
        for item in self.items.values():
            by_key.setdefault(item.key, []).append(item)
        return by_key

    def waiting_with_episodes(self) -> Iterator[tuple[Item, Episode]]:
        waiting: dict[str, list[Item]] = {}
        for item in self.waiting:
            waiting.setdefault(item.trace_id, []).append(item)
        for episode in self.run.episodes(probes=True):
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
        made = [(self.find(named), Decision(choice, now, mask(note), mask(by))) for named, choice in choices.items()]
        answers = self._answers({item.trace_id for item, _ in made if item.key})
        with FileLock(self.run.path / ".review.lock"):
            stored = Decisions(self.run)
            for item, decision in made:
                stored.own |= {other.id: decision for other in self.alike(item)}
                if item.key and not self.run.info.kind.is_production:  # real users' words are not for committing
                    stored.remembered[item.key] = replace(decision, about=f"{item.detail}: {answers[item.trace_id]}")
            write_json(stored.path, stored.own)
            if answers and stored.remembered:
                write_json(REMEMBERED, stored.by_scenario)
        self._take(stored)

    def agreement(self) -> Agreement:
        """On the sample alone: the low scores that were flagged as well would skew it."""
        same = [
            (item.score >= PASS_SCORE) == (self.decisions[item.id].decision == "ok")
            for item in self.items.values()
            if item.sampled and item.score is not None and item.id in self.decisions
        ]
        return Agreement(sum(same), len(same), sum(same) / len(same) if same else None)

    def _take(self, stored: Decisions) -> None:
        known = (item for item in self.items.values() if item.key in stored.remembered)
        self.decisions = {item.id: stored.remembered[item.key] for item in known} | stored.own

    def _answers(self, trace_ids: set[str]) -> dict[str, str]:
        episodes = (one for one in self.run.episodes(probes=True) if one.trace_id in trace_ids)
        return {episode.trace_id: (episode.answer or "")[:200] for episode in islice(episodes, len(trace_ids))}


def _score(episode: EpisodeHead) -> int | None:
    judged = episode.meta.get(JUDGE)
    return score if isinstance(judged, dict) and isinstance(score := judged.get("score"), int) else None


def _sample(run: Run) -> set[str]:
    """The same episodes each time, chosen without regard to their scores."""
    judged = [head.trace_id for head in run.heads() if _score(head) is not None] if JUDGE in run.info.rules else []
    size = ceil(len(judged) * SAMPLE_SHARE - 1e-9)
    return set(heapq.nsmallest(size, judged, key=lambda trace_id: blake2b(trace_id.encode()).digest()))


def _items(episode: EpisodeHead, sampled: bool) -> Iterator[Item]:
    findings = {finding.rule: finding for finding in episode.findings}
    for rule in dict.fromkeys((JUDGE, *episode.review) if sampled else episode.review):
        found = findings.get(rule, Finding(rule, ""))
        item = Item(
            item_id(episode, rule), episode.trace_id, episode.task_id, rule, found.detail, key=found.key, zh=found.zh
        )
        if rule == JUDGE:
            item.sampled, item.score = sampled, _score(episode)
            if sampled:
                item.detail = "sampled to check the judge: is the answer good enough?"
        yield item
