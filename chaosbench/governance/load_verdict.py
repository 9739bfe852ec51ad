"""The load that an agent holds, and what gives way first."""

from dataclasses import dataclass
from itertools import takewhile

import msgspec

from chaosbench.errors import BadInput
from chaosbench.governance.analysis import Analysis
from chaosbench.governance.checks import Check, Outcome, Rigor, judge_level, outcome_of
from chaosbench.governance.load_levels import LoadLevel, LoadSettings, measure_levels
from chaosbench.trace.folder import Level


@dataclass(frozen=True)
class Judged:
    level: Level
    measured: LoadLevel
    checks: list[Check]
    whole: bool  # all its episodes ran, in a run with no problems

    @property
    def load(self) -> float:
        return self.level.rate or self.level.concurrency or 0

    @property
    def outcome(self) -> Outcome:
        if any(check.witness for check in self.checks):  # a veto stands however late its episode began
            return "failed"
        if not self.measured.valid:
            return "inconclusive"
        outcome = "failed" if self.measured.recovered is False else outcome_of(self.checks)
        return "inconclusive" if outcome == "passed" and not self.whole else outcome

    @property
    def culprit(self) -> Check | None:
        """The check that most explains why the level does not hold."""
        open_checks = [check for check in self.checks if check.blocks and check.status != "passed"]
        return min(open_checks, key=lambda check: (not check.witness, check.status != "failed"), default=None)


@dataclass(frozen=True)
class LoadVerdict:
    settings: LoadSettings
    levels: list[Judged]

    @property
    def outcome(self) -> Outcome:
        outcomes = {level.outcome for level in self.levels}
        return "failed" if "failed" in outcomes else "passed" if outcomes == {"passed"} else "inconclusive"

    @property
    def loads(self) -> list[float]:
        return sorted({level.load for level in self.levels})

    @property
    def highest_load(self) -> float | None:
        """The highest load up to which every level, at every ratio, holds."""

        def holds(load: float) -> bool:
            return all(level.outcome == "passed" for level in self.levels if level.load == load)

        return max(takewhile(holds, self.loads), default=None)

    @property
    def first_to_give(self) -> Judged | None:
        shaky = (level for level in self.levels if level.outcome != "passed")
        return min(shaky, key=lambda level: (level.load, level.outcome != "failed", level.level.ratio), default=None)


def judge_load(analysis: Analysis) -> LoadVerdict:
    run, summary = analysis.run, analysis.summary
    try:
        settings = msgspec.convert(run.info.settings, LoadSettings)
    except msgspec.ValidationError as error:
        raise BadInput(f"{run.path / 'run.json'}: damaged settings ({error}). Restore it, or run again.") from None
    measured = measure_levels(run, settings, summary.thresholds["success_rate"].value or 0.0)
    levels = [
        Judged(level, measured[index], judge_level(analysis, index, Rigor()), not summary.problems)
        for index, level in enumerate(run.info.levels)
    ]
    return LoadVerdict(settings, levels)
