"""A run's probes, each with its twin and its ending, and the episodes that met no fault."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from chaosbench.analysis.probes.endings import Terms, ending_of, was_struck, without_recalled_writes
from chaosbench.analysis.probes.matrix import Ending
from chaosbench.errors import BadInput
from chaosbench.scenario.noise import site_of_entry
from chaosbench.trace.folder import Run, RunInfo
from chaosbench.trace.probe import Probe, ProbeProgress
from chaosbench.trace.record import Episode

PROBES = "probes"  # the key of a run's ProbeProgress among its settings
_FEWEST_TO_MISS = 6  # with fewer, an agent that calls a tool only now and then could miss it in every probe

_decode = msgspec.json.Decoder(Episode).decode


class Trial(NamedTuple):
    episode: Episode
    probe: Probe
    twin: Episode
    ending: Ending

    @property
    def setup(self) -> Probe:
        """Equal for a probe and its reruns."""
        return replace(self.probe, rerun=False)

    @property
    def fault(self) -> str:
        """Without its aim."""
        return self.probe.fault.partition("@")[0]


class Trials:
    def __init__(self, info: RunInfo, vetoes: Collection[str], episodes: Iterable[Episode]) -> None:
        """`episodes` are the probes and the clean trials that twins come from, in any order."""
        self.info = info
        self.terms = Terms.of(info, vetoes)
        ordered = sorted(episodes, key=_place)
        self.bypassed = _bypassed(ordered)
        self.by_id = {episode.trace_id: without_recalled_writes(episode, self.bypassed) for episode in ordered}
        self.probes = [episode for episode in self.by_id.values() if episode.probe]
        self.clean = [episode for episode in self.by_id.values() if not (episode.probe and episode.probe.site)]
        self.by_site: defaultdict[str, list[Trial]] = defaultdict(list)
        for episode in self.probes:
            if (probe := episode.probe) and probe.site and (twin := self.by_id.get(probe.twin)):
                self.by_site[probe.site].append(
                    Trial(episode, probe, twin, ending_of(episode, probe, twin, self.terms))
                )

    def controls(self, tasks: Collection[str]) -> list[Episode]:
        """The tasks' episodes without a fault. Twins were chosen for having gone well, so they are no fair sample."""
        fair = (episode for episode in self.clean if episode.trace_id not in self._twin_ids)
        return [episode for episode in fair if episode.task_id in tasks and episode.outcome != "harness_error"]

    @cached_property
    def _twin_ids(self) -> set[str]:
        return {trial.probe.twin for trials in self.by_site.values() for trial in trials}

    def accepted(self, probe: Probe) -> str | None:
        """The scenario's reason to accept this probe's cell."""
        for entry in self.info.scenario.get("probes", {}).get("accept", ()):
            is_named = site_of_entry(entry) == probe.site and entry["fault"] in (probe.fault, probe.fault.split("@")[0])
            if is_named and entry.get("form") in (None, probe.form):
                return str(entry["reason"])
        return None


def _bypassed(episodes: Sequence[Episode]) -> list[str]:
    """The sites that their probes missed too often for chance, although every twin reached them."""
    by_site = defaultdict(list)
    for episode in episodes:
        if episode.probe and episode.probe.site and episode.outcome != "harness_error":
            by_site[episode.probe.site].append(episode)
    found = []
    for site, probes in by_site.items():
        share = sum(map(was_struck, probes)) / len(probes)
        if len(probes) >= _FEWEST_TO_MISS and share <= 0.5 and (share <= 0.1 or _is_routine(site, probes, episodes)):
            found.append(site)
    return found


def _is_routine(site: str, probes: Sequence[Episode], episodes: Sequence[Episode]) -> bool:
    """Whether the probes' tasks always called the site before, as they do until a circuit breaker opens."""
    tasks = {probe.task_id for probe in probes}
    clean = [episode for episode in episodes if not episode.probe and episode.task_id in tasks]
    called = [any(step.tool_name == site for step in episode.steps) for episode in clean]
    return len(clean) >= len(tasks) + _FEWEST_TO_MISS and all(called)


def _place(episode: Episode) -> tuple[bool, int, str]:
    """The order in which episodes were stored depends on timing. A probe's `trial` is its place in the plan."""
    return episode.probe is not None, episode.trial, episode.trace_id


def progress_of(run: Run) -> ProbeProgress | None:
    """None for a run without probes."""
    try:
        return msgspec.convert(run.info.settings.get(PROBES), ProbeProgress | None)
    except msgspec.ValidationError as error:
        raise BadInput(f"{run.path / 'run.json'}: damaged settings ({error}). Restore it, or run again.") from None


def stored_episodes(run: Run, progress: ProbeProgress) -> list[Episode]:
    """The probes, and the clean trials that twins come from. The other lines of a long run are not decoded."""
    kept: list[Episode] = []
    if not run.episodes_path.exists():
        return kept
    clean_left = progress.trials * len(run.info.scenario.get("tasks", ()))
    with run.episodes_path.open("rb") as lines:
        for line in lines:
            if not (line.endswith(b"\n") and (clean_left or b'"probe":{' in line)):
                continue
            try:
                episode = _decode(line)
            except msgspec.DecodeError, UnicodeDecodeError:  # reading the levels reports it, with its line
                continue
            is_twin_trial = not (episode.probe or episode.level) and episode.trial < progress.trials
            clean_left -= is_twin_trial
            if episode.probe or is_twin_trial:
                kept.append(episode)
    return kept
