"""Compares two runs, or ranks several."""

from pathlib import Path

import msgspec

from chaosbench.analysis.analyse import analyse
from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.analysis.comparison import compare_runs
from chaosbench.analysis.probes.changes import newly_bad
from chaosbench.analysis.verdicts import EXITS
from chaosbench.api.compare.ranking import rank_runs
from chaosbench.api.compare.words import ranking_reasons, ranking_tables
from chaosbench.errors import BadInput, Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words import comparison as words
from chaosbench.report.words.probes import newly_text
from chaosbench.report.words.wording import Language, Wording, ratio_text
from chaosbench.runner.python_api import naming_keywords
from chaosbench.trace.folder import Run


@naming_keywords()
def compare(*runs: str | Path, allow_changes: bool = False, lang: Language = "en") -> Conclusion:
    """One run is compared with its baseline, two as old and new, and more are ranked. `fields` holds the figures."""
    say, opened = Wording(lang), [Run(path) for path in runs]
    if len(opened) == 1 and (pinned := pinned_baseline(opened[0].info.name)):
        opened.insert(0, Run(pinned))
    if len(opened) < 2:
        raise BadInput("Nothing to compare with. Name two runs, OLD and NEW, or pin one with: chaosbench baseline RUN")
    if len(opened) > 2:
        return _rank(opened, allow_changes, say)
    new = analyse(opened[1])
    comparison = compare_runs(opened[0], new, allow_changes=allow_changes)
    weaknesses = newly_bad(opened[0], new.summary.probes)
    headline = words.comparison_headline(comparison, say)
    if weaknesses and comparison.verdict != "failed":  # a gate would fail on each of them
        comparison.verdict, comparison.needs_review = "failed", False
        headline = say("NEW WEAKNESS", "NEW WEAKNESS：出现新的薄弱点")
    return Conclusion(
        EXITS[comparison.verdict],
        headline,
        [
            *(newly_text(weakness, say) for weakness in weaknesses),
            *words.comparison_reasons(comparison, say),
            *words.comparison_notes(comparison, say),
        ],
        words.comparison_tables(comparison, say),
        fields=msgspec.to_builtins(comparison) | {"new_weaknesses": msgspec.to_builtins(weaknesses)},
    )


def _rank(runs: list[Run], allow_changes: bool, say: Wording) -> Conclusion:
    ranking = rank_runs([analyse(run) for run in runs])
    unsure = any(s.flawed or (s.differences and not allow_changes) for s in ranking.ranked + ranking.vetoed)
    ratios = say.listing([ratio_text(ratio) for ratio in ranking.ratios])
    return Conclusion(
        Exit.FAIL if not ranking.ranked else Exit.COULD_NOT_TELL if unsure else Exit.DONE,
        say(
            f"{len(runs)} runs, on what they share: {ranking.tasks:,} of their tasks, at ratio {ratios}",
            f"{len(runs)} 次运行，按共有的 {ranking.tasks:,} 个任务、比例 {ratios} 比较",
        ),
        ranking_reasons(ranking, allow_changes, say),
        ranking_tables(ranking, say),
        fields=msgspec.to_builtins(ranking),
    )
