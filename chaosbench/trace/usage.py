"""The one reading of token usage, in any model API's form, by the price table's own rules."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

lazy from genai_prices.data_snapshot import get_snapshot
lazy from genai_prices.types import ArrayMatch

from chaosbench.trace.record import EpisodeHead, Usage
from chaosbench.trace.text import as_text

JUDGE_USAGE = "judge_usage"  # in an episode's meta: the input and output tokens of the judge's requests about it
UNCOUNTED = "uncounted_tokens"  # in an episode's meta: a guess at the tokens of calls that came with no count
REUSED = "reused_replies"  # in an episode's meta: a Reuse as a dict
_BYTES_PER_TOKEN = 3  # low for English, about right for Chinese
_MAPPING, _NUMBER = (dict, Mapping), (int, float)  # a dict is far quicker to tell than a Mapping
_COMMON_UNITS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "output_reasoning_tokens")


class _Form(NamedTuple):
    """One API's way of counting."""

    key: str  # that shows it
    total: str
    provider: str  # whose API it is
    flavor: str  # the name of its extractor there
    flavor_elsewhere: str


_CHAT = _Form("prompt_tokens", "total_tokens", "openai", "chat", "chat")
_MESSAGES = _Form("input_tokens", "", "anthropic", "default", "anthropic")
_GEMINI = _Form("promptTokenCount", "totalTokenCount", "google", "default", "")
_FORMS = (
    _CHAT,
    _Form("input_tokens", "total_tokens", "openai", "responses", "responses"),
    _Form("inputTokens", "", "aws", "default", ""),
    _GEMINI,
)


type _Path = tuple[str | ArrayMatch, ...]  # as an alias, it does not import the table


class _Rule(NamedTuple):
    """The price table's word on where one count lies, and which unit it adds to."""

    path: _Path
    unit: str
    required: bool


class Reuse(NamedTuple):
    """The kept replies that answered in place of a model."""

    replies: int = 0
    tokens: int = 0
    usd: float = 0.0
    oldest_seconds: int = 0  # its age when it was reused

    def plus(self, other: Reuse) -> Reuse:
        oldest = max(self.oldest_seconds, other.oldest_seconds)
        return Reuse(self.replies + other.replies, self.tokens + other.tokens, self.usd + other.usd, oldest)


def reuse_in(episodes: Iterable[EpisodeHead]) -> Reuse:
    total = Reuse()
    for episode in episodes:
        if REUSED in episode.meta:
            total = total.plus(Reuse(**episode.meta[REUSED]))
    return total


def read_usage(body: Any, model: str | None = None, provider: str | None = None) -> Usage | None:
    """From a response body, or from its usage alone. None if it gives no counts. `model` is a fallback.

    `provider` is the price table's id for who answered. Some count in a way of their own within another's API.
    """
    if not isinstance(body, _MAPPING):
        return None
    counts = body.get("usage") or body.get("usageMetadata") or body
    if not isinstance(counts, _MAPPING) or not (form := _form_of(counts)):
        return None
    units = _extract(counts, provider, form.flavor_elsewhere) or _extract(counts, form.provider, form.flavor)
    total = _count(counts, form.total)
    if units is None and (total is None or form.key in counts):
        return None
    units = units or {}
    named = body.get("model") or body.get("modelVersion")
    usage = Usage(named if named and isinstance(named, str) else model, provider=provider)
    usage.input, usage.output, usage.cached, usage.cache_written, usage.reasoning = [
        int(units.pop(unit, 0)) for unit in _COMMON_UNITS
    ]
    # Gateways pass on other providers' ways: thinking that only the total counts, and other names for the cache.
    usage.output = max(usage.output, (total or 0) - usage.input)
    cached = _count(counts, "prompt_cache_hit_tokens", "cache_read_input_tokens", "cached_tokens")
    usage.cached = usage.cached or cached or _count(counts.get("prompt_tokens_details"), "cached_tokens") or 0
    usage.cache_written = usage.cache_written or _count(counts, "cache_creation_input_tokens") or 0
    usage.units = {unit: float(count) for unit, count in units.items() if count} or None
    return usage


def provider_at(address: str) -> str | None:
    """The price table's id for the provider at an address, if it lists one."""
    try:
        return get_snapshot().find_provider(None, None, address).id
    except LookupError:
        return None


def _form_of(counts: Mapping[str, Any]) -> _Form | None:
    if "input_tokens" in counts and not counts.keys() & {"input_tokens_details", "prompt_tokens", "total_tokens"}:
        return _MESSAGES
    if "input_tokens" in counts and counts.keys() & {"cache_read_input_tokens", "cache_creation_input_tokens"}:
        return _CHAT if "prompt_tokens" in counts else _MESSAGES
    for form in _FORMS:
        if form.key in counts:
            return form
    return _GEMINI if _GEMINI.total in counts else None


def _extract(counts: Mapping[str, Any], provider: str | None, flavor: str) -> dict[str, Any] | None:
    """What the price table's own extractor would give, which is too slow to run for every model call."""
    units: dict[str, Any] = {}
    for path, unit, required in _rules(provider, flavor, tuple(counts)):
        count: Any = counts
        for step in path:
            if isinstance(step, str):
                count = count.get(step) if isinstance(count, _MAPPING) else None
            else:
                count = step.extract(count) if isinstance(count, list) else None
        if isinstance(count, _NUMBER):
            units[unit] = total = units.get(unit, 0) + count
            if isinstance(count, bool) or not 0 <= count <= total < 1e12:
                return None
        elif required:
            return None
    return units or None


@lru_cache(maxsize=256)
def _rules(provider: str | None, flavor: str, reported: tuple[str, ...]) -> list[_Rule]:
    """Without the rules for fields that were not reported, which are most of them."""
    listed = next((known.extractors for known in get_snapshot().providers if known.id == provider), None)
    mappings = next((extractor.mappings for extractor in listed or () if extractor.api_flavor == flavor), ())
    rules = (
        _Rule((rule.path,) if isinstance(rule.path, str) else tuple(rule.path), rule.dest, rule.required)
        for rule in mappings
    )
    return [rule for rule in rules if rule.required or rule.path[0] in reported]


def usage_or_guess(request: Mapping[str, Any], reply: Any) -> Usage:
    model = request["model"]
    return read_usage(reply, model) or Usage(model, guessed_tokens(request), guessed_tokens(reply))


def guessed_tokens(content: Any) -> int:
    """From its size: for budgets and projections, never for a metric."""
    encoded = content if isinstance(content, bytes) else as_text(content).encode(errors="replace")
    return len(encoded) // _BYTES_PER_TOKEN


def _count(fields: Any, *names: str) -> int | None:
    if fields and isinstance(fields, _MAPPING):
        for name in names:
            value = fields.get(name)
            if isinstance(value, _NUMBER) and not isinstance(value, bool) and 0 <= value < 1e12:
                return int(value)
    return None
