"""The one price table: the scenario's prices, over those that ship in the genai-prices package."""

import re
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from pydantic import Field, NonNegativeFloat
lazy from genai_prices import Usage as Counts
lazy from genai_prices import calc_price
lazy from genai_prices.types import PriceCalculation

from chaosbench.scenario.fields import Declared, Text
from chaosbench.trace.record import Usage

_DATE = re.compile(r"[-@]20\d\d-?\d\d-?\d\d$")
_RATES = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cached": "cache_read_mtok",
    "cache_written": "cache_write_mtok",
}


class Price(Declared):
    """US dollars for a million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = Field(None, description="Input read from the cache. By default, as `input`.")
    cache_written: NonNegativeFloat | None = Field(None, description="Input written to it. By default, as `input`.")


Prices = Annotated[dict[Text, Price], Field(description="By model name or pattern, in US dollars a million tokens.")]


def cost_of(usage: Usage, prices: Prices) -> float | None:
    """In US dollars, or None for a model with no price. It never uses the network."""
    if not usage.model:
        return None
    cached = min(usage.cached, usage.input)
    written = min(usage.cache_written, usage.input - cached)
    price = declared_price(usage.model, prices) or _listed(usage.model)
    if isinstance(price, Price):
        return (
            (usage.input - cached - written) * price.input
            + cached * (price.input if price.cached is None else price.cached)
            + written * (price.input if price.cache_written is None else price.cache_written)
            + usage.output * price.output
        ) / 1e6
    if price:
        counts = Counts(
            input_tokens=usage.input, output_tokens=usage.output, cache_read_tokens=cached, cache_write_tokens=written
        )
        return float(price.model.calc_price(counts, price.provider).total_price)
    return None


def declared_price(model: str, prices: Prices) -> Price | None:
    """By the exact name, then the name without its date, then the longest pattern that fits."""
    if price := prices.get(model) or prices.get(_DATE.sub("", model)):
        return price
    fitting = [pattern for pattern in prices if fnmatchcase(model, pattern)]
    return prices[max(fitting, key=len)] if fitting else None


@lru_cache(maxsize=1024)
def _listed(model: str) -> Price | PriceCalculation | None:
    """A flat price as a Price, which is far quicker to apply than one with tiers, hours or fees."""

    provider, _, name = model.rpartition("/")  # gateways write openai/gpt-4o
    try:
        found = calc_price(Counts(input_tokens=1000, output_tokens=1000), name, provider_id=provider or None)
    except LookupError:
        return None
    if not found.total_price:  # an entry with no figures is not a price of zero
        return None
    listed = vars(found.model_price)
    rates = {ours: listed[theirs] for ours, theirs in _RATES.items() if listed.get(theirs) is not None}
    is_flat = found.model.prices is found.model_price and not listed.get("requests_kcount")
    if is_flat and rates.keys() >= {"input", "output"} and all(isinstance(rate, Decimal) for rate in rates.values()):
        return Price(**rates)
    return found


def cost_as_asked(usage: Usage, asked_for: str | None, prices: Prices) -> float | None:
    """Servers often answer under another name than the one asked for, which is the one that users price."""
    as_asked = Usage(asked_for, usage.input, usage.output, usage.cached, usage.cache_written)
    if asked_for and declared_price(asked_for, prices):
        return cost_of(as_asked, prices)
    cost = cost_of(usage, prices)
    return cost_of(as_asked, prices) if cost is None else cost
