"""Sends chat requests to an OpenAI-compatible endpoint, for the judge and whatever else asks a model of its own."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import httpx

from chaosbench.errors import RunStopped
from chaosbench.scenario.judge import EndpointSpec
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import usage_or_guess

_ATTEMPTS = 3
_LONGEST_PAUSE = 20.0
# Parameters that a model may refuse, as reasoning models do, and the name that it then takes instead.
_OPTIONAL = {"max_tokens": "max_completion_tokens", "temperature": None, "seed": None}

# Takes a request and the function that sends it, and gives the reply: the place for a budget.
type Meter = Callable[[dict[str, Any], Callable[[], Awaitable[Any]]], Awaitable[Any]]


class JudgeUnavailable(Exception):
    """The endpoint gave no reply. That says nothing about the agent."""


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Endpoint:
    def __init__(self, spec: EndpointSpec) -> None:
        self.spec = spec
        self.meter: Meter | None = None
        self._slots: WeakKeyDictionary[Any, asyncio.Semaphore] = WeakKeyDictionary()
        self._refused: set[str] = set()  # parameters
        self._refusal: str | None = None

    async def complete(self, body: dict[str, Any]) -> tuple[str, Usage]:
        """The reply's text, which is empty if it had none, and what it used."""
        async with self._slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(self.spec.concurrency)):
            send = partial(self._post, body)
            try:
                reply = await (self.meter(body, send) if self.meter else send())
            except RunStopped:
                raise JudgeUnavailable(f"{self._who} was not asked: limits.spend_usd is spent. Raise it.") from None
        return _content(reply), usage_or_guess(body, reply)

    async def _post(self, body: dict[str, Any]) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if (key := self.spec.key()) else {}
        problem, pause = "", 0.0
        async with httpx.AsyncClient(verify=_tls(), timeout=self.spec.seconds, headers=headers) as client:
            for attempt in range(_ATTEMPTS):
                if self._refusal:
                    raise JudgeUnavailable(self._refusal)
                await asyncio.sleep(min(pause, _LONGEST_PAUSE))
                pause = 0.25 * 4**attempt
                try:
                    response = await self._as_accepted(client, body)
                except httpx.HTTPError as error:
                    problem = f"gave no reply ({type(error).__name__})"
                    continue
                if response.is_success:
                    with suppress(ValueError):
                        return response.json()
                    return None
                problem = f"answered with status {response.status_code}"
                if response.status_code in (401, 403, 404):  # every later request would meet the same
                    self._refusal = self._complaint(problem)
                if response.status_code != 429 and response.status_code < 500:
                    break
                with suppress(ValueError):
                    pause = float(response.headers.get("Retry-After", pause))
        raise JudgeUnavailable(self._complaint(problem))

    async def _as_accepted(self, client: httpx.AsyncClient, body: dict[str, Any]) -> httpx.Response:
        """Sends it again without each optional parameter that a refusal names, and remembers those."""
        while True:
            names = {key: _OPTIONAL[key] if key in self._refused else key for key in body}
            sent = {name: body[key] for key, name in names.items() if name}
            response = await client.post(f"{self.spec.url}/chat/completions", json=sent)
            if response.status_code not in (400, 422):
                return response
            if not (named := {key for key in _OPTIONAL if key in sent and key in response.text}):
                return response
            self._refused |= named

    @property
    def _who(self) -> str:
        return f"the {self.spec.setting.replace('_', ' ')}"

    def _complaint(self, problem: str) -> str:
        key = self.spec.setting
        return f"{self._who} at {self.spec.url} {problem}. Check {key}.url, {key}.model and {key}.key_env."


def _content(reply: Any) -> str:
    try:
        content = reply["choices"][0]["message"]["content"]
    except LookupError, TypeError:
        return ""
    return content if isinstance(content, str) else ""
