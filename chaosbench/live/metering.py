"""A model call's usage and cost, from whatever form the trace gives them in."""

from typing import Any

import msgspec

from chaosbench.scenario.prices import Prices, cost_of, declared_price
from chaosbench.trace.record import Usage
from chaosbench.trace.text import as_data, as_text
from chaosbench.trace.usage import read_usage


def counted_usage(given: Any, model: str | None) -> Usage | None:
    """From a provider's response or usage, or from a Usage as the recorder writes it. None without counts."""
    if given is None or isinstance(given, str):
        return None
    fields = given if isinstance(given, dict) else as_data(as_text(given))
    return read_usage(fields, model) or _own(fields, model) or read_usage(_with_numbers(fields), model)


def _with_numbers(fields: Any, depth: int = 3) -> Any:
    """Some loggers write every value as text."""
    if isinstance(fields, dict) and depth:
        return {key: _with_numbers(value, depth - 1) for key, value in fields.items()}
    return int(fields) if isinstance(fields, str) and len(fields) < 13 and fields.isdecimal() else fields


def set_cost(usage: Usage | None, prices: Prices) -> None:
    """A cost that it was recorded with stands, unless `prices` name the model."""
    if usage and usage.model and (usage.cost_usd is None or declared_price(usage.model, prices)):
        usage.cost_usd = cost_of(usage, prices)


def _own(fields: Any, model: str | None) -> Usage | None:
    if not isinstance(fields, dict) or not fields.keys() & {"input", "output"}:
        return None
    try:
        usage = msgspec.convert(fields, Usage, strict=False)
    except msgspec.ValidationError, UnicodeError:
        return None
    counts = usage.input, usage.output, usage.cached, usage.cache_written, usage.reasoning, usage.cost_usd or 0
    usage.model = usage.model or model
    return usage if all(0 <= count < 1e12 for count in counts) else None
