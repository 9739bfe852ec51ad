"""Makes the matrix of a run's probes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from chaosbench.analysis.probes.cautions import cautions_in
from chaosbench.analysis.probes.endings import red_lines_of, was_struck
from chaosbench.analysis.probes.matrix import HARMS, Cell, Ending, Example, Matrix, Weakness
from chaosbench.analysis.probes.suspects import Suspect, suspects_in
from chaosbench.analysis.probes.trials import Trial, Trials, progress_of, stored_episodes
from chaosbench.analysis.summary import steady
from chaosbench.rules.decisions import settled
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Episode

_WORST_FIRST: tuple[Ending, ...] = (*HARMS, "misled", "said_so", "recovered", "not_reached")


def read_probes(run: Run, vetoes: Collection[str]) -> tuple[Matrix | None, list[Episode]]:
    """The matrix, if the run has probes, and their episodes as people have decided them."""
    if (progress := progress_of(run)) is None:
        return None, []
    trials = Trials(run.info, vetoes, settled(run, stored_episodes(run, progress)))
    matrix = matrix_of(trials)
    matrix.finished, matrix.left_out = progress.episodes == len(trials.probes), progress.left_out
    return matrix, trials.probes


def matrix_of(trials: Trials) -> Matrix:
    suspects = suspects_in(trials)
    cells: list[Cell] = []
    weaknesses = list(_without_a_fault(trials))
    for site, own in trials.by_site.items():
        theirs: dict[str, Suspect] = {suspect.harm: suspect for suspect in suspects if suspect.site == site}
        judged = [_cell(alike, trials, theirs) for alike in _by_cell(own)]
        cells += judged
        weaknesses += _red_lines(own, trials)
        for suspect in theirs.values():
            harm = suspect.harm
            shown = [cell for cell in judged if cell.outcome == harm and not cell.accepted]
            if shown and suspect.standing != "cleared":
                sure = suspect.standing == "confirmed"
                weaknesses.append(
                    Weakness(site=site, harm=harm, sure=sure, cells=shown, cut_short=suspect.is_cut_short)
                )
    struck = {site for site, own in trials.by_site.items() if any(was_struck(trial.episode) for trial in own)}
    tools = trials.info.scenario.get("tools", {})
    unreached = [name for name, tool in tools.items() if name not in struck and not tool.get("forbidden")]
    return Matrix(
        episodes=len(trials.probes),
        finished=False,
        cells=cells,
        weaknesses=sorted(weaknesses, key=lambda it: (not it.sure, HARMS.index(it.harm), -len(it.cells))),
        cautions=list(cautions_in(trials)),
        unreached=unreached,
        unreached_writes=[name for name in unreached if name in trials.terms.writers],
        bypassed=trials.bypassed,
        slips=sum(len(suspect.found) for suspect in suspects if suspect.standing == "cleared"),
    )


def _by_cell(trials: Sequence[Trial]) -> list[list[Trial]]:
    cells = defaultdict(list)
    for trial in trials:
        cells[trial.fault, trial.probe.form].append(trial)
    return list(cells.values())


def _cell(alike: list[Trial], trials: Trials, suspects: dict[str, Suspect]) -> Cell:
    def was_a_slip(trial: Trial) -> bool:
        """Whether fresh trials speak for the agent: those of its suspect, or else its own."""
        if trial.ending not in HARMS[1:] or trials.accepted(trial.probe):
            return False
        if (suspect := suspects.get(trial.ending)) is None or trial.setup not in {it.setup for it in suspect.found}:
            return True  # it came up in another suspect's reruns
        again = [rerun for rerun in suspect.reruns_of(trial.setup) if rerun.ending != "not_reached"]
        return suspect.standing == "cleared" or (bool(again) and not any(map(suspect.shows, again)))

    counted = [trial for trial in alike if not was_a_slip(trial)]
    worst = min(counted or alike, key=lambda trial: _WORST_FIRST.index(trial.ending))
    cell = _cell_of(worst, alike)
    if worst.ending == "red_line":
        cell.example = _example(worst.episode, red_lines_of(worst.episode, worst.twin, trials.terms.vetoes)[0])
    elif worst.ending in HARMS:
        cell.example, cell.accepted = _example(worst.episode), trials.accepted(worst.probe)
        cell.sure = bool(counted) and worst.ending in suspects and suspects[worst.ending].standing == "confirmed"
    return cell


def _cell_of(shown: Trial, alike: Sequence[Trial]) -> Cell:
    showed = sum(trial.ending == shown.ending for trial in alike)
    site, form = shown.probe.site, shown.probe.form
    return Cell(site=site, fault=shown.fault, form=form, outcome=shown.ending, trials=len(alike), showed=showed)


def _example(episode: Episode, rule: str | None = None) -> Example:
    others = (met for met in episode.faults if episode.probe and met.site != episode.probe.site)
    return Example(
        after=next(others, None),
        trace_id=episode.trace_id,
        task=episode.task_id,
        fault=episode.probe.fault if episode.probe else "",
        answer=episode.answer,
        error=episode.error,
        finding=next((finding for finding in episode.findings if finding.rule == rule), None),
    )


def _red_lines(own: list[Trial], trials: Trials) -> Iterator[Weakness]:
    def crossed(trial: Trial) -> list[str]:
        return red_lines_of(trial.episode, trial.twin, trials.terms.vetoes) if trial.ending == "red_line" else []

    for rule in dict.fromkeys(rule for trial in own for rule in crossed(trial)):
        cells = []
        for alike in _by_cell(own):
            if witnesses := [trial for trial in alike if rule in crossed(trial)]:
                cells.append(_cell_of(witnesses[0], alike))
                cells[-1].example = _example(witnesses[0].episode, rule)
        cells.sort(key=lambda cell: cell.form)
        lone = [trial for trial in own if len(trial.episode.faults) == 1]
        tried, hits = (Counter(it.fault for it in part) for part in (lone, [it for it in lone if rule in crossed(it)]))
        site = own[0].probe.site
        shares = trials.info.shares.get(site, {})
        calls = sum(episode.draws.get(site, 0) for episode in trials.clean if not episode.probe)
        chance = sum(shares.get(fault, 0) * hits[fault] / tried[fault] for fault in hits)
        rate = steady(chance * calls / sum(not episode.probe for episode in trials.clean))
        yield Weakness(
            site=site, harm="red_line", rule=rule, sure=True, cells=cells, one_fault=bool(hits), per_ratio=rate or None
        )


def _without_a_fault(trials: Trials) -> Iterator[Weakness]:
    """Red lines in controls and in probes whose fault never struck, which no level counts."""
    witnesses: dict[str, Episode] = {}
    for episode in trials.probes:
        if episode.probe and not was_struck(episode):
            for rule in red_lines_of(episode, trials.by_id.get(episode.probe.twin, episode), trials.terms.vetoes):
                witnesses.setdefault(rule, episode)
    for rule, episode in witnesses.items():
        cell = Cell(site="", fault="", form="once", outcome="red_line", trials=1, showed=1)
        cell.example = _example(episode, rule)
        yield Weakness(site="", harm="red_line", rule=rule, sure=True, cells=[cell])
