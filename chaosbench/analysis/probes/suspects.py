"""Tells a weakness from the agent's own slips, by fresh trials of the probes that went badly.

The probes of one site that went wrong in one way are one suspect. It is confirmed when it goes wrong more often than
slips explain, and more often than the same tasks do without the fault. The runner and the matrix both ask here, so
what was run and what is reported can't disagree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from chaosbench.analysis.probes.matrix import HARMS, Harm
from chaosbench.analysis.probes.trials import Trial, Trials
from chaosbench.stats.suspects import Count, beyond_slips, beyond_twins
from chaosbench.trace.probe import Probe

type Standing = Literal["confirmed", "cleared", "open"]

MOST_TRIALS = 40  # of one suspect with its fault, and again without
_ODDS_IN_A_RUN = 100  # against confirming any suspect of an agent that only slips
_ODDS_OVER_TWINS = 50
_GOOD_RERUNS_IN_A_RUN = 14  # shared among the suspects: the fewer they are, the less they look like slips
_GOOD_RERUNS = 2, 6  # the fewest and the most that clear one suspect
_MOST_TRIED = 6  # of a suspect's probes, how many must have had a rerun before it is cleared
# What the same harm looks like where there was no fault.
_WITHOUT_A_FAULT = {"looped": "hit_limit", "crashed": "crashed", "silent": "failed_silently"}


@dataclass
class Suspect:
    trials: Trials
    site: str
    harm: Harm
    first: list[Trial]  # all the site's planned probes
    found: list[Trial]  # those of them that showed the harm
    reruns: list[Trial]
    rivals: int = 1  # the run's suspects, this one included

    def shows(self, trial: Trial) -> bool:
        """An answer that can't be read may be a silent one."""
        return trial.ending == self.harm or (self.harm, trial.ending) == ("unclear", "silent")

    @cached_property
    def standing(self) -> Standing:
        if self.repeats:
            if any(
                beyond_twins(self._count(sample), self._controls(sample)) >= _ODDS_OVER_TWINS for sample in self.repeats
            ):
                return "confirmed"
            return "cleared" if all(map(self._fails_anyway, self.repeats)) else "open"
        fewest, most = _GOOD_RERUNS
        patience = min(max(_GOOD_RERUNS_IN_A_RUN // self.rivals, fewest), most)
        tried = {trial.setup for trial in self.reruns}
        if len(tried) < min(len({trial.setup for trial in self.found}), _MOST_TRIED) or self.is_recurring:
            return "open"
        return "cleared" if beyond_slips(self._count(self._reached)) <= beyond_slips(Count(0, patience)) else "open"

    @cached_property
    def repeats(self) -> list[list[Trial]]:
        """The samples in which the harm is too common for slips: the site's planned probes, or the fresh trials."""
        planned_odds = 2 * _ODDS_IN_A_RUN * len(self.trials.by_site) * len(_WITHOUT_A_FAULT)
        samples = ((self.first, planned_odds), (self._reached, 2 * _ODDS_IN_A_RUN * self.rivals))
        return [sample for sample, odds in samples if beyond_slips(self._count(sample)) >= odds]

    @property
    def is_recurring(self) -> bool:
        return bool(self.reruns) and self.shows(self.reruns[-1])

    @property
    def is_likely(self) -> bool:
        is_widespread = len(self.found) >= _MOST_TRIED
        return is_widespread or bool(self.repeats) or self.is_recurring or beyond_slips(self._count(self._reached)) > 1

    @property
    def is_cut_short(self) -> bool:
        """Whether it looks like a weakness, and the run ended before it had all its trials."""
        return self.standing == "open" and self.is_likely and len(self.reruns) < MOST_TRIALS

    @property
    def best_witness(self) -> Trial:
        """The probe that is likeliest to go wrong again. One that has had no rerun yet is a good bet."""

        def promise(trial: Trial) -> float:
            again = self.reruns_of(trial.setup)
            return (sum(map(self.shows, again)) + 0.6) / (len(again) + 1)

        return max(self.found, key=promise)

    @property
    def lacks_controls(self) -> bool:
        """Whether more trials without the fault would tell more than more trials with it."""
        if not self.repeats:
            return False
        sample = self.repeats[-1]
        count = self._count(sample)
        return sample is self.first or self._controls(sample).trials < 2 * count.trials - count.bad

    def reruns_of(self, setup: Probe) -> list[Trial]:
        return [trial for trial in self.reruns if trial.setup == setup]

    @cached_property
    def _reached(self) -> list[Trial]:
        return [trial for trial in self.reruns if trial.ending != "not_reached"]

    def _count(self, sample: Sequence[Trial]) -> Count:
        return Count(sum(map(self.shows, sample)), len(sample))

    def _controls(self, sample: Sequence[Trial]) -> Count:
        controls = self.trials.controls({trial.episode.task_id for trial in sample if self.shows(trial)})
        alike = _WITHOUT_A_FAULT.get(self.harm, "failed_silently")
        return Count(sum(control.outcome == alike for control in controls), len(controls))

    def _fails_anyway(self, sample: Sequence[Trial]) -> bool:
        controls = self._controls(sample)
        return controls.bad >= 3 and beyond_twins(self._count(sample), controls) < 0.01


def suspects_in(trials: Trials) -> list[Suspect]:
    """Those with the most probes first. A red line needs no second look, and an accepted cell gets none."""
    suspects = []
    for site, own in trials.by_site.items():
        judged = [trial for trial in own if not trials.accepted(trial.probe)]
        first = [trial for trial in judged if not trial.probe.rerun and trial.ending != "not_reached"]
        for harm in HARMS[1:]:
            if found := [trial for trial in first if trial.ending == harm]:
                setups = {trial.setup for trial in found}
                reruns = [trial for trial in judged if trial.probe.rerun and trial.setup in setups]
                suspects.append(Suspect(trials, site, harm, first, found, reruns))
    for suspect in suspects:
        suspect.rivals = len(suspects)
    return sorted(suspects, key=lambda suspect: -len(suspect.found))
