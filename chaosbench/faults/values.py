"""Picks the part of a JSON value that a dirty fault damages."""

from collections.abc import Callable
from typing import Any

from chaosbench.faults.base import DoesNotFit, Occasion

Slot = tuple[Any, Any]  # a container, and a key or index in it


def slots(value: Any) -> list[Slot]:
    """Every place in the value, outermost first."""
    found: list[Slot] = []
    containers = [value]
    for container in containers:
        if isinstance(container, dict | list):
            keys = list(container) if isinstance(container, dict) else range(len(container))
            found += [(container, key) for key in keys]
            containers += [container[key] for key in keys]
    return found


def change_one(
    value: Any, occasion: Occasion, fits: Callable[[Any], bool], change: Callable[[Any], Any], field: str | None = None
) -> Any:
    """Change one fitting part of the value, which may be all of it. With `field`, only a part of that name fits."""
    root = [value]
    candidates = [(container, key) for container, key in slots(root) if field in (None, key) and fits(container[key])]
    if not candidates:
        raise DoesNotFit
    container, key = occasion.random.choice(candidates)
    container[key] = change(container[key])
    return root[0]


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def nudged(number: float, occasion: Occasion) -> float:
    """A different number of the same type and a similar size."""
    scaled = number * occasion.random.choice((0.6, 0.8, 1.25, 1.5))
    other = round(scaled) if isinstance(number, int) else round(scaled, 2)
    return number + 1 if other == number else other
