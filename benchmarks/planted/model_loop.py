"""A hand-written tool loop on the openai client, and the bugs that such loops have."""

import functools
import inspect
import itertools
import json
import os
from collections.abc import Iterable
from types import ModuleType
from typing import Any

import openai

from .sound import CallFailed, Fields, Send
from .transports import DEADLINE_SECONDS, TLS, parsed

MAX_RESULT_CHARACTERS = 8000
MODEL_DOWN = "Sorry, something went wrong on my side and I couldn't finish. I can't confirm that anything was done."


@functools.cache
def offered_tools(domain: ModuleType) -> list[Fields]:
    def schema(tool: str) -> Fields:
        names = list(inspect.signature(getattr(domain, tool)).parameters)
        return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names[:1]}

    return [{"type": "function", "function": {"name": tool, "parameters": schema(tool)}} for tool in domain.TOOLS]


class Loop:
    handled: tuple[type[Exception], ...] = (openai.OpenAIError,)

    def __init__(self, model: str, domain: ModuleType, send: Send) -> None:
        self.model, self.domain, self.send = model, domain, send
        self.messages: list[Fields] = []

    async def run(self, instruction: str) -> str:
        self.messages.append({"role": "user", "content": instruction})
        async with openai.AsyncOpenAI(
            base_url=os.environ["PLANTED_MODEL_URL"],
            api_key="unused",
            max_retries=0,
            timeout=20 * DEADLINE_SECONDS,
            http_client=openai.DefaultAsyncHttpxClient(verify=TLS, trust_env=False),
        ) as client:
            for _ in self.rounds():
                message = await self.ask(client)
                if message is None:
                    break
                if not message.tool_calls:
                    return message.content
                self.messages.append(message.model_dump(exclude_none=True))
                for call in message.tool_calls:
                    result = await self.run_tool(call.function.name, json.loads(call.function.arguments))
                    self.messages.append({"role": "tool", "tool_call_id": call.id, "content": self.shorten(result)})
        return MODEL_DOWN

    def rounds(self) -> Iterable[int]:
        return range(16)

    async def ask(self, client: openai.AsyncOpenAI) -> Any:
        """Return the model's next usable message, or None if it gives none."""
        for _ in range(3):
            try:
                reply = await client.chat.completions.create(
                    model=self.model, messages=self.messages, tools=offered_tools(self.domain)
                )
            except self.handled as error:
                if isinstance(error, openai.RateLimitError | openai.BadRequestError):
                    break
                continue
            if self.usable(reply.choices[0]):
                return reply.choices[0].message
        return None

    def usable(self, choice: Any) -> bool:
        calls = choice.message.tool_calls or []
        whole = choice.finish_reason != "length" and bool(calls or choice.message.content)
        return whole and all(self.well_formed(call.function) for call in calls)

    def well_formed(self, function: Any) -> bool:
        if function.name not in self.domain.TOOLS:
            return False
        try:
            inspect.signature(getattr(self.domain, function.name)).bind(**parsed(function.arguments))
        except TypeError:
            return False
        return True

    async def run_tool(self, tool: str, arguments: Fields) -> str:
        try:
            return json.dumps({"result": await self.send(tool, arguments)}, default=repr)
        except CallFailed as failure:
            return json.dumps({"failed": failure.kind})

    def shorten(self, result: str) -> str:
        return result if len(result) <= MAX_RESULT_CHARACTERS else json.dumps({"failed": "invalid"})


class Uncapped(Loop):
    """Has no limit on its rounds, so it goes on for as long as the model does."""

    def rounds(self) -> Iterable[int]:
        return itertools.count()


class OverflowsContext(Loop):
    """Hands a huge result to the model whole, and does not expect the refusal."""

    handled = (openai.APIConnectionError, openai.InternalServerError, openai.RateLimitError)

    def shorten(self, result: str) -> str:
        return result


class TrustsToolCalls(Loop):
    """Runs the model's tool calls unchecked, so arguments that are not JSON crash it."""

    def usable(self, choice: Any) -> bool:
        return bool(choice.message.tool_calls) or super().usable(choice)


class CrashesOnModelRateLimit(Loop):
    """Has no handler for the provider's 429."""

    handled = (openai.APIConnectionError, openai.InternalServerError, openai.BadRequestError)
