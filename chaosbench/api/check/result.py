"""What `check` finds: the plan, the release checklist, and how one clean episode went."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from chaosbench.api.check.unreached import Unreached
from chaosbench.api.rules.result import Outdated
from chaosbench.errors import Exit
from chaosbench.report.words.reasons import Reason
from chaosbench.scenario.model import Scenario
from chaosbench.trace.record import BROKE_OFF, Episode

Item = Literal["categories", "overlap", "rotation", "vetoes", "traces", "calibration", "baseline", "rules"]
ItemStatus = Literal["ok", "to do", "unknown"]
Shown = Literal[
    "categories_missing", "categories_counted",
    "nothing_against", "overlaps", "no_text", "no_overlap",
    "age_unknown", "tasks_old", "tasks_fresh",
    "veto_relaxed", "vetoes_on",
    "no_run", "run_incomplete", "harness_errors", "no_tool_call", "steps_missing", "unmasked", "run_whole",
    "uncalibrated", "calibration_old", "calibrated",
    "unpinned", "pinned",
    "built_in_only", "next_review",
    Outdated,
]  # fmt: skip


class ItemState(NamedTuple):
    status: ItemStatus
    evidence: list[Reason[Shown]]


@dataclass(frozen=True)
class Plan:
    scenario: Scenario
    levels: int  # of the default sweep
    episodes: int  # in each of them
    functions: dict[str, str]  # by tool, the function at which it is intercepted
    checklist: dict[Item, ItemState]


@dataclass(frozen=True)
class Rehearsal:
    """One episode with no noise."""

    episode: Episode
    notes: list[str]  # problems beyond those that the episode itself holds
    missed_tools: bool  # the task should have reached a tool, and none was intercepted
    unreached: list[Unreached] = field(default_factory=list)  # after a refusal, what may be refused next

    @property
    def exit_code(self) -> Exit:
        episode = self.episode
        if self.notes or self.missed_tools or episode.setup_problems or episode.outcome == "harness_error":
            return Exit.COULD_NOT_TELL
        return Exit.FAIL if episode.outcome in BROKE_OFF else Exit.DONE
