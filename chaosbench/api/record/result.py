"""What came of recording the real tools."""

from dataclasses import dataclass
from pathlib import Path

from chaosbench.errors import Exit


@dataclass(frozen=True)
class RecordResult:
    calls: dict[str, int]  # by tool, with 0 for one that no task reached
    files: list[Path]
    stand_ins: int
    problems: list[str]  # of the tasks that did not finish, whose earlier recordings are kept

    @property
    def exit_code(self) -> Exit:
        return Exit.COULD_NOT_TELL if self.problems or not self.files else Exit.DONE
