"""An agent that is a Python callable, sync or async."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from chaosbench.attach.functions.handed_tools import HandedTools
from chaosbench.engine.approvals import approval_of, ask_approvals
from chaosbench.engine.conversation import chat_messages
from chaosbench.engine.episode import LiveEpisode
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of
from chaosbench.scenario.signatures import signature_of
lazy from chaosbench.attach.frameworks.context import context_for

_ON_REQUEST = ("history", "agent_context", "ask_approval")


class CallableAgent:
    """Takes `(instruction)` or `(instruction, tools)`, and those of `_ON_REQUEST` that it names."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        layers = (function, type(function).__call__, inspect.unwrap(function))
        self._is_async = any(map(inspect.iscoroutinefunction, layers))
        signature = signature_of(function)
        self._requested = [name for name in _ON_REQUEST if name in signature.parameters]
        parameters = [parameter for parameter in signature.parameters.values() if parameter.name not in _ON_REQUEST]
        required = [p.name for p in parameters[1:] if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
        self._tools_parameter = "tools" if "tools" in signature.parameters else next(iter(required), None)
        try:
            signature.bind("", **dict.fromkeys(filter(None, [self._tools_parameter, *self._requested])))
        except TypeError:
            raise BadInput(
                f"agent: {name_of(function)} takes {signature}. It must take (instruction) or (instruction, tools)."
            ) from None

    async def __call__(self, episode: LiveEpisode, text: str) -> Any:
        if episode.answers and "history" not in self._requested:
            text = transcript(conversation(episode), text)
        extras = {name: self._extra(name, episode) for name in self._requested} if self._requested else {}
        if self._tools_parameter:
            tools = HandedTools(episode, self._is_async)
            if episode.task.is_dialogue:  # only then, since the cycle would leave each episode to the garbage collector
                tools = episode.state.setdefault("tools", tools)
            extras[self._tools_parameter] = tools
        if self._is_async:
            reply = self._function(text, **extras)
        else:
            reply = await asyncio.get_running_loop().run_in_executor(None, partial(self._function, text, **extras))
        return await reply if inspect.isawaitable(reply) else reply

    def _extra(self, name: str, episode: LiveEpisode) -> Any:
        if name == "history":
            return conversation(episode)
        if name == "agent_context":
            return context_for(episode)

        async def ask_approval(tool: str, arguments: Any = None) -> bool:
            [decision] = await ask_approvals(episode, [approval_of(tool, arguments)])
            return decision.approved

        return ask_approval if self._is_async else blocking(ask_approval)


def blocking[**P, Result](function: Callable[P, Coroutine[Any, Any, Result]]) -> Callable[P, Result]:
    """An async function, to be called from a sync agent's thread. It runs on the loop that is running now."""
    loop = asyncio.get_running_loop()
    return lambda *args, **named: asyncio.run_coroutine_threadsafe(function(*args, **named), loop).result()


def conversation(episode: LiveEpisode) -> list[dict[str, Any]]:
    """The turns that have been answered, as the scenario's `history` has the agent get them."""
    return chat_messages(episode, episode.harness.scenario.history == "tool_calls")


def transcript(history: list[dict[str, Any]], text: str) -> str:
    """The conversation as one text, for an agent that keeps none."""
    if not history:
        return text
    lines = (f"{said['role']}: {said['content'] or _calls_in(said)}" for said in history)
    return "\n".join([*lines, f"user: {text}"])


def _calls_in(message: dict[str, Any]) -> str:
    return "".join("calls {name} {arguments}".format_map(call["function"]) for call in message.get("tool_calls", ()))
