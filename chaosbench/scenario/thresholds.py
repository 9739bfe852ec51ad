"""Thresholds as users write them."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, WithJsonSchema, model_validator

from chaosbench.errors import suggest
from chaosbench.scenario.fields import Declared
from chaosbench.trace.folder import StoredThreshold

GRADES = {"A": 90.0, "B": 75.0, "C": 60.0, "D": 0.0}


def _bound(value: Any) -> Any:
    if isinstance(value, str):
        return float(value[:-1]) / 100 if value.endswith("%") else GRADES.get(value.upper(), value)
    return value


Bound = Annotated[float, BeforeValidator(_bound), WithJsonSchema({"type": ["number", "string"]})]


class DeclaredThreshold(Declared):
    min: Bound | None = None
    max: Bound | None = None
    alert: bool = False

    @model_validator(mode="after")
    def _one_side(self) -> Self:
        if (self.min is None) == (self.max is None):
            raise ValueError("give either min or max, as in {min: 0.85}.")
        return self


def _known_metric(name: str, info: ValidationInfo) -> str:
    if info.context and name not in info.context.metrics:
        raise ValueError(f"unknown metric. {suggest(name, info.context.metrics)}")
    return name


def _in_range(thresholds: dict[str, DeclaredThreshold]) -> dict[str, DeclaredThreshold]:
    for name, threshold in thresholds.items():
        bound = threshold.min or threshold.max or 0
        if name.endswith("_rate") and not 0 <= bound <= 1:
            raise ValueError(
                f"{name} is a share from 0 to 1, but got {bound:g}. For {bound:g}%, write {bound / 100:g}."
            )
        if name.endswith("_score") and not (bound == 0 or 1 < bound <= 100):
            raise ValueError(f"{name} is a score out of 100, but got {bound:g}. Write it like 90.")
    return thresholds


Thresholds = Annotated[
    dict[Annotated[str, AfterValidator(_known_metric)], DeclaredThreshold], AfterValidator(_in_range)
]


def stored(thresholds: Mapping[str, DeclaredThreshold]) -> dict[str, StoredThreshold]:
    return {metric: StoredThreshold(it.min, it.max, it.alert) for metric, it in thresholds.items()}
