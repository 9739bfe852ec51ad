"""A tool as a service that all episodes share: how long it takes, how much it can take, and when it is out."""

import re
from math import log
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    WithJsonSchema,
    model_validator,
)

from chaosbench.errors import BadInput
from chaosbench.scenario.fields import Declared, as_list

_P95_IN_SIGMAS = 1.6449
_WRITTEN_OUTAGE = re.compile(r"(.+):(\d{1,6}(?:\.\d+)?)s?-(\d{1,6}(?:\.\d+)?)s?(?::(down|stall|brownout|flapping))?")


class Latency(Declared):
    """In milliseconds."""

    fixed: NonNegativeFloat | None = None
    exponential: PositiveFloat | None = Field(None, description="The mean.")
    uniform: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    p50: PositiveFloat | None = Field(None, description="With p95, a log-normal distribution.")
    p95: PositiveFloat | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        given = set(self.model_dump(exclude_none=True))
        if given not in ({"fixed"}, {"exponential"}, {"uniform"}, {"p50", "p95"}) or (self.p95 or 0) < (self.p50 or 0):
            raise ValueError("give a number, {exponential: MEAN}, {uniform: [LOW, HIGH]} or {p50: X, p95: MORE}.")
        return self

    def seconds(self, seed: str) -> float:
        if self.fixed is not None:
            return self.fixed / 1000
        random = Random(seed)
        if self.p50 and self.p95:
            return random.lognormvariate(log(self.p50), log(self.p95 / self.p50) / _P95_IN_SIGMAS) / 1000
        return (
            random.uniform(*self.uniform) if self.uniform else random.expovariate(1 / (self.exponential or 1))
        ) / 1000


class Capacity(Declared):
    concurrent: PositiveInt | None = None
    per_second: PositiveFloat | None = None
    queue: NonNegativeInt = Field(0, description="How many calls may wait for a turn before the next is refused.")
    status: Literal[429, 503] = 429
    retry_after: PositiveFloat | None = Field(1.0, description="Seconds, sent with a refusal.")

    @model_validator(mode="after")
    def _one_bound(self) -> Self:
        if (self.concurrent is None) == (self.per_second is None):
            raise ValueError("give either {concurrent: N} or {per_second: N}.")
        return self


class Outage(Declared):
    start: NonNegativeFloat = Field(description="Seconds into each level.")
    end: PositiveFloat
    kind: Literal["down", "stall", "brownout", "flapping"] = "down"
    slowdown: float = Field(10, ge=1, description="In a brownout, calls take this many times as long.")
    errors: float = Field(0.5, ge=0, le=1, description="In a brownout, this share of calls fails.")
    period: PositiveFloat = Field(1, description="When flapping, the seconds of one turn down and one up.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end <= self.start:
            raise ValueError(f"it ends at {self.end:g} s, which is not after its start at {self.start:g} s. Swap them.")
        return self


def parse_outage(written: str) -> tuple[str, Outage]:
    match = _WRITTEN_OUTAGE.fullmatch(written.strip())
    if not match or float(match[3]) <= float(match[2]):
        raise BadInput(
            f"--outage {written}: write TOOL:START-END in seconds, as in search:3-6, "
            "and if you like :stall, :brownout or :flapping after it."
        )
    return match[1], Outage.model_validate({"start": match[2], "end": match[3], "kind": match[4] or "down"})


def _number_is_fixed(given: Any) -> Any:
    return given if isinstance(given, dict | Latency | None) else {"fixed": given}


class Service(Declared):
    latency_ms: Annotated[
        Latency | None, BeforeValidator(_number_is_fixed), WithJsonSchema({"type": ["number", "object"]})
    ] = Field(None, description="How long a call takes: a number, or a distribution.")
    capacity: Capacity | None = Field(None, description="Under load, what all episodes may ask of it together.")
    outages: Annotated[list[Outage], BeforeValidator(as_list)] = Field([], description="Under load, for everyone.")
