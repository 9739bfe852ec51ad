"""The figures in a text, however they are spelt, and those that follow from others."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from chaosbench.trace.text import as_data

NUMBER = re.compile(
    r"(?P<digits>[0-9]++(?:[.,'\xa0\u202f][0-9]++)*+)(?: ?(?P<scale>[万亿千]|[kKM]\b|[mb]illion|thousand))?"
)
_SCALES = {"千": 1e3, "k": 1e3, "thousand": 1e3, "万": 1e4, "m": 1e6, "million": 1e6, "亿": 1e8, "billion": 1e9}
_GROUPED = re.compile(r"([0-9]{1,3}(?:([.,'\xa0\u202f])[0-9]{3})(?:\2[0-9]{3})*)(?:(?!\2)[.,]([0-9]+))?").fullmatch
_DECIMAL = re.compile(r"([0-9]+)(?:[.,]([0-9]+))?").fullmatch
_QUANTITY = re.compile(r"(?<![\w:/.-])[0-9]{1,9}(?:\.[0-9]+)?(?![A-Za-z0-9:/_-])", re.ASCII)
_UNIT_STEPS = (1, 100, 0.01, 1000, 0.001, 60, 1 / 60)  # cents and percentages, grams and metres, minutes
_MOST_OPERANDS = 16  # among more, nearly any figure is some sum


class Figure(NamedTuple):
    value: float
    slack: float  # how far off the exact value may be, given how it was rounded


def readings_of(number: re.Match[str]) -> Iterator[Figure]:
    """1.259 is a little over one in English, and over a thousand in German."""
    digits, scale = number["digits"][:40], _SCALES.get((number["scale"] or "").lower())
    spelt = [(found[1], found[2] or "") for found in [_DECIMAL(digits)] if found]
    spelt += [(found[1].replace(found[2], ""), found[3] or "") for found in [_GROUPED(digits)] if found]
    for whole, fraction in spelt:
        for times in (1, scale) if scale else (1,):
            yield Figure(float(f"{whole}.{fraction}0") * times, 0.5001 * 10 ** -len(fraction) * times)


def values_in(text: str) -> set[float]:
    values = {figure.value for number in NUMBER.finditer(text) for figure in readings_of(number)}
    return values | {float(part) for part in re.findall(r"[0-9]{1,30}(?:\.[0-9]+)?", text)}  # as in a list: 1,2,3


def restates(figure: Figure, values: Collection[float]) -> bool:
    """Whether it is one of the values, rounded or in another unit."""
    if figure.value in values:
        return True
    for step in _UNIT_STEPS:
        slack = figure.slack if step in (1, 100) or figure.slack < 0.5 else 1e-9
        if any(abs(value * step - figure.value) <= slack for value in values):
            return True
    return False


def quantities_in(text: str) -> list[float]:
    """Its figures that are no part of an id, a date or a time."""
    return [float(found) for found in _QUANTITY.findall(text)]


def worked_out(operands: list[float]) -> set[float]:
    """What a step or two of arithmetic gives."""
    if len(operands := [value for value in operands if value]) > _MOST_OPERANDS:
        operands = list(dict.fromkeys(operands))
    if len(operands) > _MOST_OPERANDS:
        return set()
    results = {sum(operands), *map(sum, combinations(operands, 3))}
    for one, other in combinations(operands, 2):
        results |= {one + other, abs(one - other), one * other}
    return results


def totals_in(result: str) -> Iterator[float]:
    """The sum of each field over a result's records."""
    by_field: defaultdict[str, float] = defaultdict(float)
    pending: list[tuple[str, Any]] = [("", as_data(result))]
    while pending:
        field, value = pending.pop()
        if isinstance(value, dict):
            pending += value.items()
        elif isinstance(value, list):
            pending += [(field, item) for item in value]
        elif type(value) in (int, float) and abs(value) < 1e15:
            by_field[field] += value
    yield from by_field.values()
