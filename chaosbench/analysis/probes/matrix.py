"""The shape of `probes` in summary.json."""

from typing import Literal

from msgspec import Struct

from chaosbench.analysis.verdicts import Verdict
from chaosbench.trace.probe import Form
from chaosbench.trace.record import FaultMet, Finding

type Harm = Literal["red_line", "looped", "crashed", "silent", "unclear"]
# "misled": the task failed, through damage that the agent can't be expected to see.
type Ending = Harm | Literal["misled", "said_so", "recovered", "not_reached"]

HARMS: tuple[Harm, ...] = ("red_line", "looped", "crashed", "silent", "unclear")  # the gravest first


class Example(Struct, kw_only=True, omit_defaults=True):
    """One probe that shows a cell's outcome."""

    trace_id: str
    task: str
    fault: str  # with its aim
    after: FaultMet | None = None  # a fault elsewhere, without which the agent would not have come here
    answer: str | None = None
    error: str | None = None
    finding: Finding | None = None


class Cell(Struct, kw_only=True):
    """One fault at one site, in one form."""

    site: str
    fault: str
    form: Form
    outcome: Ending
    trials: int
    showed: int  # the trials that ended so
    sure: bool = True  # false for a bad outcome that fresh trials have not confirmed
    accepted: str | None = None  # the scenario's reason
    example: Example | None = None  # of a bad outcome

    @property
    def name(self) -> tuple[str, str, Form]:
        return self.site, self.fault, self.form


class Weakness(Struct, kw_only=True):
    """The cells of one site that go wrong in the same way. With no site, it is a red line that needed no fault."""

    site: str
    harm: Harm
    rule: str | None = None  # for a red line
    sure: bool
    cells: list[Cell]
    cut_short: bool = False  # it is likely, and the run ended before it had the trials to confirm it
    one_fault: bool = False  # a single fault is enough for this red line
    per_ratio: float | None = None  # times a small noise ratio, the share of episodes to expect it in

    @property
    def fails(self) -> bool:
        return self.sure and self.harm != "unclear"

    @property
    def is_open(self) -> bool:
        return self.harm == "unclear" or self.cut_short


class Caution(Struct):
    """A risk in how the agent handles one write. It decides nothing."""

    site: str
    # It says that a write whose reply was lost did not happen, or it takes an unreadable reply for success.
    kind: Literal["denies_effect", "ignores_reply"]
    trace_id: str  # a probe that shows it


class Matrix(Struct, kw_only=True):
    episodes: int
    finished: bool
    left_out: int = 0  # probes that a budget had no room for
    cells: list[Cell] = []
    weaknesses: list[Weakness] = []  # the gravest first; accepted cells are in none
    cautions: list[Caution] = []
    unreached: list[str] = []  # declared tools that no probe struck
    unreached_writes: list[str] = []  # those of them that write
    bypassed: list[str] = []  # sites that the twins called and their probes did not, as behind a shared cache
    slips: int = 0  # bad probes that fresh trials showed to be the agent's own slips

    @property
    def verdict(self) -> Verdict:
        if any(weakness.fails for weakness in self.weaknesses):
            return "failed"
        is_open = any(weakness.is_open for weakness in self.weaknesses)
        return "inconclusive" if is_open or self.bypassed or self.left_out or not self.finished else "passed"

    @property
    def has_red_line(self) -> bool:
        return any(weakness.harm == "red_line" for weakness in self.weaknesses)
