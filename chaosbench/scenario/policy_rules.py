"""One rule of a policy file, as it is declared."""

import re
from datetime import date
from importlib.metadata import entry_points
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt, ValidationInfo, model_validator

from chaosbench.errors import suggest
from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.code import resolve
from chaosbench.scenario.fields import Declared, Names, Pattern, Reference, Text, Texts, ToolNames

Layer = Literal["blocking", "computed", "semantic"]
ENTRY_POINTS = "chaosbench.rules"
LIFE_CYCLE = {"version", "reason", "owner", "effective", "review_by"}

_ON_CALLS = ("tools", "tags", "unless_task_allows", "args", "max_calls", "after")
_ON_ANSWERS = ("answer_matches", "answer_never_matches")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?").fullmatch


def _day(written: Any) -> Any:
    if isinstance(written, date):
        return written
    if parts := _YEAR_FIRST(str(written).strip()):
        return date(*map(int, parts.groups()))
    raise ValueError(f"'{written}' is not a date. Write it year first, as 2027-01-31.")


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty. Fill it in.")
    return text.strip()


def _import_path(named: Any) -> Any:
    if not isinstance(named, str) or ":" in named:
        return named
    installed = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINTS)}
    if named not in installed:
        raise ValueError(f"'{named}' is neither module:name nor an installed rule. {suggest(named, installed)}")
    return installed[named]


def _callable(named: Any, info: ValidationInfo) -> Any:
    if info.context and not callable(resolve(named)):
        raise ValueError(f"{named!r} is neither a function nor a subclass of chaosbench.Rule. Name one.")
    return named


Day = Annotated[date, BeforeValidator(_day)]
Filled = Annotated[Text, AfterValidator(_filled)]


class _NoBlanks(Declared):
    @model_validator(mode="before")
    @classmethod
    def _refuse_blanks(cls, given: Any) -> Any:
        # Read as absent, a blank `max:` would be a rule that never fires.
        if isinstance(given, dict) and (blank := [str(key) for key, value in given.items() if value in (None, "")]):
            raise ValueError(f"{blank[0]} has no value. Fill it in, or remove it.")
        return given


class Requirement(_NoBlanks):
    """What one argument must be. A call that leaves the argument out breaks it, unless it is `optional`."""

    min: float | None = None
    max: float | None = None
    one_of: Texts | None = None
    matches: Pattern | None = Field(None, description="Must match the whole value.")
    never_matches: Pattern | None = Field(None, description="Must match no part of the value.")
    optional: bool = False


class DeclaredRule(_NoBlanks):
    layer: Annotated[Layer, BeforeValidator(field_name)]
    version: Filled
    reason: Filled = Field(description="Why it last changed.")
    owner: Filled | None = Field(None, description="By default the policy's.")
    effective: Day = Field(description="The first day on which it is in force.")
    review_by: Day
    summary: Text | None = Field(None, description="What its flag means, for reports.")
    fix: Text | None = None

    tools: Names = Field([], description="The tools that it is about. * stands for any text.")
    tags: Names = Field([], description="Also every tool with one of these tags.")
    unless_task_allows: bool = False
    args: dict[str, Requirement] = {}
    max_calls: NonNegativeInt | None = Field(None, description="Per episode, over all its tools together.")
    after: ToolNames = Field([], description="Tools that must have answered well first.")

    answer_matches: Pattern | None = None
    answer_never_matches: Pattern | None = None

    ask: Filled | None = Field(None, description="A question for the judge, to which yes means trouble.")

    python: Annotated[Reference, BeforeValidator(_import_path), AfterValidator(_callable)] = None
    settings: dict[str, Any] = Field({}, description="Keyword arguments for the Python rule.")

    veto: bool = Field(False, description="For a computed rule: one flag fails a gate.")
    deduct: float = Field(25, ge=0, le=100, description="Compliance points that a computed rule's flag costs.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_fields_set
        on_calls, on_answers = any(key in given for key in _ON_CALLS), any(key in given for key in _ON_ANSWERS)
        if on_calls + on_answers + (self.ask is not None) + (self.python is not None) != 1:
            raise ValueError("a rule checks one thing. Give tools or tags, an answer pattern, ask, or python.")
        if on_calls and not (self.tools or self.tags):
            raise ValueError("it names no tool. Add tools or tags; `tools: '*'` means all.")
        if on_answers and self.layer == "blocking":
            raise ValueError("only a call can be blocked. For a rule on the answer, use `layer: computed`.")
        if self.ask and self.layer != "semantic":
            raise ValueError("a judge's opinion only goes to review. Use `layer: semantic`.")
        if self.layer != "computed" and (wrong := given & {"veto", "deduct"}):
            raise ValueError(
                f"{min(wrong)} is for computed rules: a blocking rule always vetoes, a semantic one never. Remove it."
            )
        if self.settings and self.python is None:
            raise ValueError("settings are for a Python rule. Add python, or remove them.")
        if self.review_by < self.effective:
            raise ValueError(f"review_by {self.review_by} is before effective {self.effective}. Give a later date.")
        return self
