"""What came of running an episode again."""

from dataclasses import dataclass, field
from pathlib import Path

from chaosbench.analysis.symptoms import Symptom
from chaosbench.errors import Exit
from chaosbench.faults.shrink import Shrunk
from chaosbench.trace.record import Episode, FaultMet


@dataclass(frozen=True)
class SavedTask:
    path: Path
    task_id: str
    is_new: bool


@dataclass
class Replay:
    original: Episode
    episode: Episode  # the last rerun; after shrinking, one with the fewest faults
    tries: int
    sought: list[Symptom]  # what was wrong with the original
    came_back: list[Symptom]
    others: list[Symptom]  # wrong with the rerun, but not with the original
    obstacle: str | None = None  # why the rerun says nothing
    changed: list[str] = field(default_factory=list)  # parts of the scenario, since the run
    given: tuple[FaultMet, ...] = ()  # the faults that it was rerun with; a probe's may be for every call
    seed: str | None = None  # of its world, if that is another episode's
    shrunk: Shrunk | None = None
    saved: SavedTask | None = None

    @property
    def reproduced(self) -> bool:
        return bool(self.came_back)

    @property
    def faults(self) -> tuple[FaultMet, ...]:
        return self.shrunk.faults if self.shrunk else self.given

    @property
    def exit_code(self) -> Exit:
        if self.reproduced or (not self.sought and any(other.kind != "flagged" for other in self.others)):
            return Exit.FAIL
        return Exit.COULD_NOT_TELL if self.obstacle else Exit.DONE
