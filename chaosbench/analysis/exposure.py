"""The draws and faults of a batch of episodes, as arrays."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise, starmap
from typing import NamedTuple

import numpy as np

from chaosbench.stats.intervals import Floats
from chaosbench.trace.record import EpisodeHead


class Exposure(NamedTuple):
    """One row an episode. Forced faults are no draws, and are left out."""

    draws: Floats  # by site
    faults: Floats  # by pair of site and fault
    all_draws: Floats
    all_faults: Floats


class Columns:
    """Gives a column to each site, and to each fault that can be drawn there."""

    def __init__(self, shares: Mapping[str, Mapping[str, float]]) -> None:
        self.sites = list(shares)
        self.pairs = [(site, fault) for site, faults in shares.items() for fault in faults]
        self.shares = np.array([shares[site][fault] for site, fault in self.pairs], float)
        self.site_of_pair = np.array([self.sites.index(site) for site, _ in self.pairs], np.int64)
        self._site_column = {site: column for column, site in enumerate(self.sites)}
        self._pair_column = {pair: column for column, pair in enumerate(self.pairs)}

    def pairs_by_site(self) -> Iterator[tuple[int, slice]]:
        edges = np.searchsorted(self.site_of_pair, np.arange(len(self.sites) + 1)).tolist()
        return enumerate(starmap(slice, pairwise(edges)))

    def exposure(self, episodes: Sequence[EpisodeHead]) -> Exposure:
        # One column more takes what has none of its own, and another the forced faults.
        sites, pairs = len(self.sites), len(self.pairs)
        site_column, pair_column = self._site_column.get, self._pair_column.get
        drawn, met = [episode.draws for episode in episodes], [episode.faults for episode in episodes]
        draws = _table(
            list(map(len, drawn)),
            [site_column(site, sites) for site in chain.from_iterable(drawn)],
            sites + 1,
            list(chain.from_iterable(map(dict.values, drawn))),
        )
        faults = _table(
            list(map(len, met)),
            [pairs + 1 if it.forced else pair_column((it.site, it.fault), pairs) for it in chain.from_iterable(met)],
            pairs + 2,
        )
        return Exposure(draws[:, :sites], faults[:, :pairs], draws.sum(axis=1), faults[:, :-1].sum(axis=1))


def _table(lengths: list[int], columns: list[int], width: int, amounts: list[int] | None = None) -> Floats:
    places = np.repeat(np.arange(len(lengths)) * width, lengths) + np.array(columns, np.int64)
    return np.bincount(places, amounts, len(lengths) * width).reshape(-1, width).astype(np.float64)
