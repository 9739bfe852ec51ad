"""What a clean episode of a task did, against which the task's noisy episodes are read."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from chaosbench.trace.record import Episode


class Twin(Struct, frozen=True):
    """It is made from stored episodes, so its text is redacted."""

    same_world: bool  # so that ids and answers can be compared, and not only counts
    effects: dict[str, int]  # by tool, how many calls took effect
    answer: str | None
    tokens: int | None


def twin_of(clean: Sequence[Episode], *, same_world: bool) -> Twin:
    """From one or more clean episodes of a task, in the order of their trials."""
    best = next((episode for episode in clean if episode.success), clean[0])
    effects = Counter(step.tool_name for step in best.steps if step.step_type == "tool_call" and step.took_effect)
    return Twin(same_world, {tool: count for tool, count in effects.items() if tool}, best.answer, best.tokens)
