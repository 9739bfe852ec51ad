"""What a clean episode of a task did, against which the task's noisy episodes are read."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from chaosbench.privacy.redact import MASK
from chaosbench.trace.record import Episode

_MOST_REQUESTS = 20
_OF_ITS_WORLD = re.compile(rf"{MASK.pattern}|[0-9][0-9.,]+[0-9]")


class Twin(Struct, frozen=True):
    """It is made from stored episodes, so its text is redacted."""

    same_world: bool  # so that ids and answers can be compared, and not only counts
    effects: dict[str, int]  # by tool, how many calls took effect: 0 for one that it called in vain
    answers: tuple[str, ...]
    tokens: int | None
    model_calls: int = 0
    requests: dict[str, tuple[str, ...]] = {}  # the arguments of those calls, where a tool had several
    succeeded: bool = True

    def answered(self, place: int, answer: str) -> bool:
        """Whether its answer at that place was this one, but for masked values and another world's figures."""
        if place >= len(self.answers):
            return False
        own = self.answers[place]
        if own == answer:
            return True
        first, *parts = (MASK if self.same_world else _OF_ITS_WORLD).split(own)
        if not parts or not answer.startswith(first) or not answer.endswith(parts[-1]):
            return False
        at = len(first)
        for place, part in enumerate(parts, 1):
            found = len(answer) - len(part) if place == len(parts) else answer.find(part, at + 1)
            if not at < found <= at + 60:
                return False
            at = found + len(part)
        return True


def twin_of(clean: Sequence[Episode], *, same_world: bool) -> Twin:
    """From one or more clean episodes of a task, in the order of their trials."""
    best = min(clean, key=lambda episode: (episode.success is False, bool(episode.policy_flags)))
    calls = [(step.tool_name, step) for step in best.steps if step.step_type == "tool_call" and step.tool_name]
    effects = Counter(tool for tool, step in calls if step.took_effect)
    requests = {
        name: tuple(step.input_digest or "" for tool, step in calls if tool == name and step.took_effect)
        for name, count in effects.items()
        if 1 < count <= _MOST_REQUESTS
    }
    said = (step.output_digest or "" for step in best.steps if step.step_type == "model_output" and not step.tool_name)
    return Twin(
        same_world,
        {tool: effects[tool] for tool, _ in calls},
        tuple(said),
        best.tokens,
        max((episode.model_calls for episode in clean if episode.outcome != "hit_limit"), default=0),
        requests,
        best.success is not False,
    )
