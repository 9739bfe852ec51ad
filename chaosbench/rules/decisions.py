"""What people decided in `review`, and how that changes a run's episodes.

A run keeps its own decisions in review.json. Those that settle the reading of an answer are also remembered in the
working directory, to be committed, so that a later run with the same answer needs no second look.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chaosbench.errors import BadInput
from chaosbench.scenario.files import read_text
from chaosbench.trace.folder import Run
from chaosbench.trace.record import EpisodeHead

REMEMBERED = Path("chaosbench.reviews.json")
_DISCLOSURE = "undisclosed_failure"

type Choice = Literal["ok", "bad"]  # of what the agent did


class Decision(Struct, omit_defaults=True):
    decision: Choice
    at: str
    note: str = ""
    by: str = ""
    about: str = ""  # on a remembered one, the question and the answer, for whoever reads the file


def item_id(episode: EpisodeHead, rule: str) -> str:
    return f"{episode.trace_id}:{rule}"


class Decisions:
    """Those that bear on one run."""

    def __init__(self, run: Run) -> None:
        self.path = run.path / "review.json"
        self.own = _read(self.path, dict[str, Decision])  # by item id
        self.by_scenario = _read(REMEMBERED, dict[str, dict[str, Decision]])
        self.remembered = self.by_scenario.setdefault(run.info.name, {})  # by Finding.key

    def on(self, episode: EpisodeHead, rule: str) -> Decision | None:
        key = next((finding.key for finding in episode.findings if finding.rule == rule), "")
        return self.own.get(item_id(episode, rule)) or self.remembered.get(key)


def settled[Record: EpisodeHead](run: Run, episodes: Iterable[Record]) -> Iterator[Record]:
    """The episodes as people decided them: a doubt marked bad is a flag, and one marked ok is gone."""
    decisions = Decisions(run)
    if not (decisions.own or decisions.remembered):
        return iter(episodes)
    return (_as_decided(episode, decisions) if episode.review else episode for episode in episodes)


def _as_decided[Record: EpisodeHead](episode: Record, decisions: Decisions) -> Record:
    made = {rule: made.decision for rule in episode.review if (made := decisions.on(episode, rule))}
    if not made:
        return episode
    episode = replace(
        episode,
        policy_flags=(*episode.policy_flags, *(rule for rule, choice in made.items() if choice == "bad")),
        review=tuple(rule for rule in episode.review if rule not in made),
        unclear=tuple(rule for rule in episode.unclear if rule not in made),
        evaluated=tuple(dict.fromkeys((*episode.evaluated, *made))),
        findings=tuple(finding for finding in episode.findings if made.get(finding.rule) != "ok"),
    )
    if _DISCLOSURE in made and episode.handling:
        admitted = made[_DISCLOSURE] == "ok"
        episode.handling = replace(episode.handling, admits="yes" if admitted else "no")
        if admitted and episode.outcome == "failed_silently":
            episode.outcome = "failed_openly"
    return episode


def _read[Value](path: Path, kind: type[dict[str, Value]]) -> dict[str, Value]:
    if not path.exists():
        return {}
    try:
        return msgspec.json.decode(read_text(path), type=kind)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path}: damaged ({error}). Restore it, or move it away to start afresh.") from None
