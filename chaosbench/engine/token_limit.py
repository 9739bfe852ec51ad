"""Ends an episode that has used more tokens than it may."""

from chaosbench.engine.episode import LiveEpisode


def count_tokens(episode: LiveEpisode) -> None:
    limit = episode.harness.scenario.limits.tokens
    if limit and not episode.harness.watch_only:
        used = sum(call.usage.input + call.usage.output for call in episode.model_calls if call.usage)
        if used > limit:
            episode.end("hit_limit", f"it used more than {limit:,} tokens (limits.tokens)")
