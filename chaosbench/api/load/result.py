"""The load that an agent holds, and what gives way first."""

from dataclasses import dataclass
from itertools import takewhile

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.checks import Check, Rigor, check_level, verdict_of
from chaosbench.analysis.verdicts import Verdict, overall
from chaosbench.api.load.measures import LoadLevel, LoadSettings, measure_levels
from chaosbench.trace.folder import Level


@dataclass(frozen=True)
class LevelAssessment:
    level: Level
    measured: LoadLevel
    checks: list[Check]
    whole: bool  # all its episodes ran, in a run with no problems

    @property
    def load(self) -> float:
        return self.level.rate or self.level.concurrency or 0

    @property
    def verdict(self) -> Verdict:
        if any(check.witness for check in self.checks):  # a veto stands however late its episode began
            return "failed"
        if not self.measured.valid:
            return "inconclusive"
        verdict = "failed" if self.measured.recovered is False else verdict_of(self.checks)
        was_tested = self.whole and not self.measured.unmet_outages
        return "inconclusive" if verdict == "passed" and not was_tested else verdict

    @property
    def culprit(self) -> Check | None:
        """The check that most explains why the level does not hold."""
        open_checks = [check for check in self.checks if check.blocks and check.status != "passed"]
        return min(open_checks, key=lambda check: (not check.witness, check.status != "failed"), default=None)


@dataclass(frozen=True)
class LoadAssessment:
    settings: LoadSettings
    levels: list[LevelAssessment]

    @property
    def verdict(self) -> Verdict:
        return overall(level.verdict for level in self.levels)

    @property
    def loads(self) -> list[float]:
        return sorted({level.load for level in self.levels})

    @property
    def highest_load(self) -> float | None:
        """The highest load up to which every level, at every ratio, holds."""

        def holds(load: float) -> bool:
            return all(level.verdict == "passed" for level in self.levels if level.load == load)

        return max(takewhile(holds, self.loads), default=None)

    @property
    def first_to_give(self) -> LevelAssessment | None:
        shaky = (level for level in self.levels if level.verdict != "passed")
        return min(shaky, key=lambda level: (level.load, level.verdict != "failed", level.level.ratio), default=None)


def assess_load(analysis: Analysis) -> LoadAssessment:
    run, summary = analysis.run, analysis.summary
    settings = run.settings(LoadSettings)
    measured = measure_levels(run, settings, summary.thresholds["success_rate"].value or 0.0)
    levels = [
        LevelAssessment(level, measured[index], check_level(analysis, index, Rigor()), not summary.problems)
        for index, level in enumerate(run.info.levels)
    ]
    return LoadAssessment(settings, levels)
