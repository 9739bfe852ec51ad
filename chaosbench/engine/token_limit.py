"""Ends an episode that has used more tokens than it may, or that has plainly run away."""

from dataclasses import dataclass, field

from chaosbench.engine.episode import LiveEpisode

LEAST_RUNAWAY_TOKENS = 20_000
# Tokens alone make no runaway: an oversized result multiplies them in a few calls, and so do a few retries.
_SPARE_CALLS, _TIMES_CLEAN_CALLS = 10, 3
_MOST_TOKENS_ALONE, _MOST_CALLS_ALONE = 1_000_000, 50  # with no clean episode to compare with
_MOST_REPEATS = 25


@dataclass(slots=True)
class _Used:
    tokens: int = 0
    calls: int = 0
    asked_for: dict[str, int] = field(default_factory=dict)  # how often each set of tool calls was made
    most_repeats: int = 0


def count_tokens(episode: LiveEpisode, tokens: int, asked_for: str = "") -> None:
    """Add one model reply's tokens. `asked_for` is the tool calls that it made, as text."""
    if episode.harness.watch_only:
        return
    limits = episode.harness.scenario.limits
    used: _Used = episode.state.get("used") or episode.state.setdefault("used", _Used())
    used.tokens += tokens
    used.calls += 1
    if asked_for:
        repeats = used.asked_for[asked_for] = used.asked_for.get(asked_for, 0) + 1
        used.most_repeats = max(used.most_repeats, repeats)
    if limits.tokens:
        if used.tokens > limits.tokens:
            episode.end("hit_limit", f"it used more than {limits.tokens:,} tokens (limits.tokens)")
    elif limits.runaway and used.tokens > LEAST_RUNAWAY_TOKENS and (sign := _runaway(episode, used, limits.runaway)):
        episode.end("hit_limit", f"it ran away: {sign} (limits.runaway)")


def _runaway(episode: LiveEpisode, used: _Used, times: float) -> str | None:
    if used.calls <= _SPARE_CALLS:
        return None
    twin, spent = episode.twin, f"{used.tokens:,} tokens in {used.calls} model calls"
    usual_calls = _SPARE_CALLS + _TIMES_CLEAN_CALLS * (twin.model_calls if twin else 0)
    if used.most_repeats > max(_MOST_REPEATS, usual_calls):
        return f"{spent}, with the same tool call {used.most_repeats} times"
    if twin and twin.tokens:
        if used.tokens > times * twin.tokens and used.calls > usual_calls:
            return f"{spent}, over {times:g} times what its task takes clean"
    elif used.tokens > _MOST_TOKENS_ALONE and used.calls > _MOST_CALLS_ALONE:
        return spent
    return None
