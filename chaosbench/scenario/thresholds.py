"""Thresholds as users write them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, WithJsonSchema, model_validator

from chaosbench.errors import suggest
from chaosbench.scenario.fields import Declared
from chaosbench.trace.folder import StoredThreshold

GRADES = {"A": 90.0, "B": 75.0, "C": 60.0, "D": 0.0}
Bound = Annotated[float, WithJsonSchema({"type": ["number", "string"]})]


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


def _as_numbers(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {
        metric: {key: _number(str(metric), value) for key, value in sides.items()} if isinstance(sides, dict) else sides
        for metric, sides in given.items()
    }


def _number(metric: str, written: Any) -> Any:
    """What a percentage or a grade means depends on the metric."""
    if not isinstance(written, str):
        return written
    if not (percent := re.fullmatch(r"([\d.]+) ?[%％]", written.strip())):
        return GRADES.get(written.upper(), written) if metric.endswith("_score") else written
    if not metric.endswith(("_rate", "_score")):
        raise ValueError(f"{metric} is an amount, so {written} has no meaning. Write the amount itself.")
    return float(percent[1]) / (100 if metric.endswith("_rate") else 1)


def _in_range(thresholds: dict[str, DeclaredThreshold], info: ValidationInfo) -> dict[str, DeclaredThreshold]:
    for name, threshold in thresholds.items():
        bound = threshold.min or threshold.max or 0
        if name.endswith("_rate") and not 0 <= bound <= 1:
            raise ValueError(
                f"{name} is a share from 0 to 1, but got {bound:g}. For {bound:g}%, write {bound / 100:g}."
            )
        if name.endswith("_score") and not (bound == 0 or 1 < bound <= 100):
            raise ValueError(f"{name} is a score out of 100, but got {bound:g}. Write it like 90.")
        if info.context and name.endswith(("_rate", "_score")):
            side, better = ("min", "higher") if info.context.metrics[name] else ("max", "lower")
            if getattr(threshold, side) is None:
                raise ValueError(f"a {better} {name} is better, so its threshold is a {side}. Write {{{side}: X}}.")
    return thresholds


Thresholds = Annotated[
    dict[Annotated[str, AfterValidator(_known_metric)], DeclaredThreshold],
    BeforeValidator(_as_numbers, json_schema_input_type=dict[str, DeclaredThreshold]),
    AfterValidator(_in_range),
]


def stored(thresholds: Mapping[str, DeclaredThreshold]) -> dict[str, StoredThreshold]:
    return {metric: StoredThreshold(it.min, it.max, it.alert) for metric, it in thresholds.items()}
