"""What a calibration changes in a policy file."""

from dataclasses import dataclass
from pathlib import Path

from chaosbench.governance.calibration import Calibrated
from chaosbench.scenario.policy import Policy


@dataclass(frozen=True)
class PolicyUpdate:
    path: Path
    old: Policy | None
    version: str
    figures: list[Calibrated]
    is_written: bool
    is_overridden: bool  # a run's scenario sets one of these thresholds itself

    def before(self, figure: Calibrated) -> float | None:
        if self.old is None:
            return None
        if figure.section == "episode_limits":
            limit: float | None = getattr(self.old.episode_limits, figure.name)
            return limit
        return self.old.thresholds[figure.name].max if figure.name in self.old.thresholds else None
