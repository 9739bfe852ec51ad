"""The one price table: the scenario's prices, over those that ship in the genai-prices package."""

import re
from contextlib import suppress
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated

from msgspec.structs import replace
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
    if not (price := declared_price(usage.model, prices)):
        listed = _listed(usage.model, usage.provider)
        if listed is None:
            return None
        price = _flat(usage.model, usage.provider)
        if usage.units or not price:
            return _by_the_table(listed, usage, cached, written)
    return (
        (usage.input - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_written is None else price.cache_written)
        + usage.output * price.output
    ) / 1e6


def cost_as_asked(usage: Usage, asked_for: str | None, prices: Prices) -> float | None:
    """Servers often answer under another name than the one asked for, which is the one that users price."""
    if asked_for and declared_price(asked_for, prices):
        return cost_of(replace(usage, model=asked_for), prices)
    cost = cost_of(usage, prices)
    return cost_of(replace(usage, model=asked_for), prices) if cost is None else cost


def declared_price(model: str, prices: Prices) -> Price | None:
    """By the exact name, then the name without its date, then the longest pattern that fits."""
    if not prices:
        return None
    if price := prices.get(model) or prices.get(_DATE.sub("", model)):
        return price
    fitting = [pattern for pattern in prices if fnmatchcase(model, pattern)]
    return prices[max(fitting, key=len)] if fitting else None


@lru_cache(maxsize=1024)
def _listed(model: str, provider: str | None) -> PriceCalculation | None:
    """The entry of the provider that answered, else of the model's maker, else of the router that uses such names."""
    maker, _, name = model.removeprefix("models/").rpartition("/")  # gateways write openai/gpt-4o
    places: list[tuple[str, str | None]] = [(model, provider)] if provider else []
    places += [(name, maker), (model, "openrouter"), (model, "litellm")] if maker else [(name, None)]
    for listed_as, listed_by in places:
        with suppress(LookupError):
            found = calc_price(Counts(input_tokens=1000, output_tokens=1000), listed_as, provider_id=listed_by)
            if found.total_price:  # an entry with no figures is not a price of zero
                return found
    return None


@lru_cache(maxsize=1024)
def _flat(model: str, provider: str | None) -> Price | None:
    """A listed price with no tiers, hours or fees, which is far quicker to apply."""
    found = _listed(model, provider)
    if not found or found.model.prices is not found.model_price:
        return None
    listed = vars(found.model_price)
    rates = {ours: listed[theirs] for ours, theirs in _RATES.items() if listed.get(theirs) is not None}
    is_flat = not (listed.get("requests_kcount") or listed.get("output_reasoning_mtok"))
    if is_flat and rates.keys() >= {"input", "output"} and all(isinstance(rate, Decimal) for rate in rates.values()):
        return Price(**rates)
    return None


def _by_the_table(listed: PriceCalculation, usage: Usage, cached: int, written: int) -> float:
    counts = {"input_tokens": usage.input, "output_tokens": usage.output}
    counts |= {"cache_read_tokens": cached, "cache_write_tokens": written}
    counts["output_reasoning_tokens"] = min(usage.reasoning, usage.output)
    with suppress(ValueError):  # a provider's finer counts may not add up
        return float(listed.model.calc_price(Counts(**counts, **usage.units or {}), listed.provider).total_price)
    return float(listed.model.calc_price(Counts(**counts), listed.provider).total_price)
