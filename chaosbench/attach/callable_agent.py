"""An agent that is a Python callable, sync or async."""

import asyncio
import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from chaosbench.attach.functions.handed_tools import HandedTools
from chaosbench.engine.episode import LiveEpisode
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of
from chaosbench.scenario.signatures import signature_of


class CallableAgent:
    """Takes `(instruction)` or `(instruction, tools)`, and the conversation so far if it has a `history` parameter."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        layers = (function, type(function).__call__, inspect.unwrap(function))
        self._is_async = any(map(inspect.iscoroutinefunction, layers))
        signature = signature_of(function)
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "history"]
        self._takes_history = "history" in signature.parameters
        required = [p.name for p in parameters[1:] if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        self._tools_parameter = "tools" if "tools" in signature.parameters else next(iter(required), None)
        try:
            signature.bind("", **self._extras(None, []))
        except TypeError:
            raise BadInput(
                f"agent: {name_of(function)} takes {signature}. It must take (instruction) or (instruction, tools)."
            ) from None

    async def __call__(self, episode: LiveEpisode, text: str) -> Any:
        history = conversation(episode) if episode.answers else []
        if history and not self._takes_history:
            text = transcript(history, text)
        tools = HandedTools(episode, self._is_async)
        if episode.task.turns:  # kept only then, since the cycle would leave each episode to the garbage collector
            tools = episode.state.setdefault("tools", tools)
        extras = self._extras(tools, history)
        if self._is_async:
            reply = self._function(text, **extras)
        else:
            reply = await asyncio.get_running_loop().run_in_executor(None, partial(self._function, text, **extras))
        return await reply if inspect.isawaitable(reply) else reply

    def _extras(self, tools: HandedTools | None, history: list[dict[str, str]]) -> dict[str, Any]:
        extras: dict[str, Any] = {self._tools_parameter: tools} if self._tools_parameter else {}
        if self._takes_history:
            extras["history"] = history
        return extras


def conversation(episode: LiveEpisode) -> list[dict[str, str]]:
    """The turns that have been answered, as chat messages."""
    return [
        {"role": role, "content": said.text}
        for turn in zip(episode.user_turns, episode.answers, strict=False)
        for role, said in zip(("user", "assistant"), turn, strict=True)
    ]


def transcript(history: list[dict[str, str]], text: str) -> str:
    """The conversation as one text, for an agent that keeps none."""
    if not history:
        return text
    return "\n".join([*(f"{said['role']}: {said['content']}" for said in history), f"user: {text}"])
