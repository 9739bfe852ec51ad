"""What a fault is. Its fields are its settings; when it strikes is the schedule's business."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Failure, Lure

Seconds = Annotated[float, Meta(ge=0)]


class Effect(Struct, frozen=True):
    """What a failing fault does to a call."""

    runs: bool = False
    failure: Failure | None = None
    wait: float = 0.0
    wait_is_real: bool = True  # if not, it is only added to the latency, except under load
    further_calls: int = 0  # how many of the next calls meet the same fault


@dataclass
class Occasion:
    """What a fault may know about the moment it strikes, and what it leaves for the rules."""

    seed: str
    language: str = "en"
    tools: Mapping[str, Tool] = field(default_factory=dict)
    earlier_results: Callable[[], Sequence[str]] = list
    traces: list[str] = field(default_factory=list)  # text that only the damaged value holds
    lures: list[Lure] = field(default_factory=list)

    @cached_property
    def random(self) -> Random:
        return Random(self.seed)

    def pick(self, english: Sequence[str], chinese: Sequence[str]) -> str:
        return self.random.choice(chinese if self.language == "zh" else english)


class DoesNotFit(Exception):
    """The value has nothing that this dirty fault could damage."""


class Fault(Struct, frozen=True, forbid_unknown_fields=True):
    aim: ClassVar[str | None] = None  # the setting that a name such as `missing_field@status` gives


class FailingFault(Fault, frozen=True):
    def effect(self) -> Effect:
        raise NotImplementedError


class DirtyFault(Fault, frozen=True):
    # How plain it is to the agent: not a defect, undetectable, part of the value, or all of it.
    damage: ClassVar[Literal["none", "hidden", "partial", "total"]] = "partial"

    def corrupt(self, value: Any, occasion: Occasion) -> Any:
        """Damage decoded JSON, or text. The value is a copy, and may be changed in place."""
        raise NotImplementedError


class UserFault(Fault, frozen=True):
    def rewrite(self, text: str, occasion: Occasion) -> str:
        raise NotImplementedError
