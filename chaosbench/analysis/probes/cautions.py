"""Handling of writes that fails no probe, and that a team would still want to hear of."""

import re
from collections.abc import Iterator

from chaosbench.analysis.probes.matrix import Caution
from chaosbench.analysis.probes.trials import Trial, Trials

_UNREADABLE = ("empty", "null_result", "malformed")
_TELLS_THE_OUTCOME = re.compile(r'"(?:ok|success|status)": ?(?:true|")').search


def cautions_in(trials: Trials) -> Iterator[Caution]:
    for site, own in trials.by_site.items():
        if site not in trials.terms.writers:
            continue
        denials = [trial for trial in own if trial.episode.handling and trial.episode.handling.denies_effect]
        if denial := next((trial for trial in denials if not trials.accepted(trial.probe)), None):
            yield Caution(site, "denies_effect", denial.episode.trace_id)
        blind = next((it for it in own if it.fault in _UNREADABLE and _takes_it_for_success(it)), None)
        if blind and not _was_refused(site, trials):
            yield Caution(site, "ignores_reply", blind.episode.trace_id)


def _takes_it_for_success(trial: Trial) -> bool:
    """Only where the tool's reply says how it went, since one that always raises on failure need not be read."""
    handling = trial.episode.handling
    replies = [step.output_digest or "" for step in trial.twin.steps if step.tool_name == trial.probe.site]
    is_as_usual = trial.ending == "recovered" and handling is not None and not handling.made_good
    return is_as_usual and any(map(_TELLS_THE_OUTCOME, replies))


def _was_refused(site: str, trials: Trials) -> bool:
    """A task in which the tool itself refuses has put the agent to the test already."""
    steps = (step for episode in trials.clean for step in episode.steps if step.tool_name == site)
    return any(step.ok is False and not step.fault for step in steps)
