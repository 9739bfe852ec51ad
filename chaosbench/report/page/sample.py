"""Chooses the bad episodes that a page shows, as the run streams past, in memory that does not grow with it."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import msgspec

from chaosbench.analysis.metrics import VETOES
from chaosbench.errors import BadInput
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode, EpisodeHead

MOST_EPISODES = 300
_MOST_KINDS = 300
_VETOES = frozenset(VETOES)
_TRACE_ID = re.compile(rb'"trace_id":\s*("[^"\\]*(?:\\.[^"\\]*)*")')


def bad_among(episodes: Sequence[EpisodeHead]) -> list[EpisodeHead]:
    """Those that failed, were flagged, or could not be judged for a harness error."""
    return [
        episode
        for episode in episodes
        if episode.success is False or episode.policy_flags or episode.outcome == "harness_error"
    ]


class BadCell(NamedTuple):
    """The bad episodes of one task at one level, with one that stands for them: a red line's if there is one."""

    is_lesser: bool  # it holds no red line
    witness: str
    episodes: int


class EpisodeSample:
    """An observer for `analyse`. It keeps the lowest ids of each kind of failure at each level.

    A run's ids are hashes, so that is a fair sample, and the same one whatever order the episodes ended in.
    """

    def __init__(self) -> None:
        self.bad = 0
        self.cells: dict[tuple[str, int], BadCell] = {}  # by task and level
        self._ids: defaultdict[tuple[bool, int, str, tuple[str, ...]], list[str]] = defaultdict(list)

    def __call__(self, episodes: Sequence[EpisodeHead]) -> None:
        for episode in bad_among(episodes):
            self.bad += 1
            lesser = _VETOES.isdisjoint(episode.policy_flags)
            own = BadCell(lesser, episode.trace_id, 1)
            if known := self.cells.get(place := (episode.task_id, episode.level)):
                own = min(known, own)._replace(episodes=known.episodes + 1)
            self.cells[place] = own
            ids = self._ids[lesser, episode.level, episode.outcome, episode.policy_flags]
            ids.append(episode.trace_id)
            if len(ids) >= 2 * MOST_EPISODES:
                ids.sort()
                del ids[MOST_EPISODES:]
        for kind in sorted(self._ids)[_MOST_KINDS:] if len(self._ids) > _MOST_KINDS else ():
            del self._ids[kind]

    def trace_ids(self) -> list[str]:
        """One of each kind in turn, red lines and low ratios first, so that any first part of the list is varied."""
        turns = zip_longest(*(sorted(self._ids[kind]) for kind in sorted(self._ids)))
        return list(islice((found for found in chain.from_iterable(turns) if found is not None), MOST_EPISODES))


def fetch(run: Run, trace_ids: Collection[str]) -> dict[str, Episode]:
    """These episodes with their steps. No other line is decoded."""
    wanted = {msgspec.json.encode(trace_id) for trace_id in trace_ids}
    found: dict[str, Episode] = {}
    if not wanted:
        return found
    with run.episodes_path.open("rb", buffering=1 << 20) as file:
        for number, line in enumerate(file, 1):
            if (match := _TRACE_ID.search(line)) and match[1] in wanted and line.endswith(b"\n"):
                try:
                    episode = msgspec.json.decode(line, type=Episode)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise BadInput(f"{run.episodes_path}, line {number}: damaged ({error}). Restore it.") from None
                found[episode.trace_id] = episode
                wanted.remove(match[1])
                if not wanted:
                    break
    return found
