"""The one reading of token usage, for OpenAI Chat Completions, OpenAI Responses and Anthropic Messages."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from chaosbench.trace.record import EpisodeHead, Usage
from chaosbench.trace.text import as_text

JUDGE_USAGE = "judge_usage"  # in an episode's meta: the input and output tokens of the judge's requests about it
UNCOUNTED = "uncounted_tokens"  # in an episode's meta: a guess at the tokens of calls that came with no count
REUSED = "reused_replies"  # in an episode's meta: a Reuse as a dict
_BYTES_PER_TOKEN = 3  # low for English, about right for Chinese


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


def paid_for(episode: EpisodeHead) -> tuple[int, float]:
    """The tokens and dollars that an episode really spent. Its own `tokens` and `cost_usd` count reused replies too."""
    reused = reuse_in([episode])
    return max(0, (episode.tokens or 0) - reused.tokens), max(0.0, (episode.cost_usd or 0.0) - reused.usd)


def read_usage(body: Any, model: str | None = None) -> Usage | None:
    """From a response body, or from its `usage` alone. None if it gives no counts. `model` is a fallback."""
    if not isinstance(body, Mapping):
        return None
    usage = body.get("usage", body)
    if not isinstance(usage, Mapping):
        return None
    sent, received = _count(usage, "prompt_tokens", "input_tokens"), _count(usage, "completion_tokens", "output_tokens")
    if sent is None or received is None:
        return None
    sent_details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details")
    received_details = usage.get("completion_tokens_details") or usage.get("output_tokens_details")
    read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    if "prompt_tokens" not in usage:  # Anthropic alone counts its cache beside the input, not within it
        sent += (read or 0) + (written or 0)
    named = body.get("model")
    return Usage(
        model=named if named and isinstance(named, str) else model,
        input=sent,
        output=received,
        cached=read or _count(sent_details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens") or 0,
        cache_written=written or _count(sent_details, "cache_write_tokens") or 0,
        reasoning=_count(received_details, "reasoning_tokens", "thinking_tokens") or 0,
    )


def usage_or_guess(request: Mapping[str, Any], reply: Any) -> Usage:
    model = request["model"]
    return read_usage(reply, model) or Usage(model, guessed_tokens(request), guessed_tokens(reply))


def guessed_tokens(content: Any) -> int:
    """From its size: for budgets and projections, never for a metric."""
    encoded = content if isinstance(content, bytes) else as_text(content).encode(errors="replace")
    return len(encoded) // _BYTES_PER_TOKEN


def _count(fields: Any, *names: str) -> int | None:
    if isinstance(fields, Mapping):
        for name in names:
            value = fields.get(name)
            if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e12:
                return int(value)
    return None
