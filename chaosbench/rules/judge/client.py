"""A model as a judge, on any OpenAI-compatible endpoint."""

import asyncio
import json
import ssl
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from hashlib import sha256
from typing import Any, Literal
from weakref import WeakKeyDictionary

import httpx
import platformdirs

from chaosbench.errors import RunStopped
from chaosbench.privacy.redact import Redactor
from chaosbench.rules.judge.prompts import PAIRWISE, SCORE, Form, question_form
from chaosbench.scenario.judge import JudgeSpec
from chaosbench.trace.files import replace_file
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import usage_or_guess

LONGEST_TEXT = 8000
_ATTEMPTS = 3
_LONGEST_PAUSE = 20.0

# Takes a request and the function that sends it, and gives the reply: the place for a budget.
Meter = Callable[[dict[str, Any], Callable[[], Awaitable[Any]]], Awaitable[Any]]


class JudgeUnavailable(Exception):
    """The endpoint gave no reply. That says nothing about the agent."""


@dataclass(frozen=True)
class Opinion:
    value: Any  # None where the reply could not be read
    reasons: str
    usage: Usage | None = None  # only for the asker that caused the request


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Judge:
    """All that it sends is redacted, and stands in the prompt as JSON data. `known` names more values to mask."""

    def __init__(self, spec: JudgeSpec | Mapping[str, Any], redactor: Redactor | None = None) -> None:
        self.spec = JudgeSpec.model_validate(spec)
        self.meter: Meter | None = None
        self._redactor = redactor or Redactor()
        self._cache = platformdirs.user_cache_path("chaosbench") / "judge"
        self._loops: WeakKeyDictionary[Any, tuple[asyncio.Semaphore, dict[str, asyncio.Task[Opinion]]]]
        self._loops = WeakKeyDictionary()
        self._refusal: str | None = None

    async def score(self, episode: Any, known: Mapping[str, str] | None = None) -> Opinion:
        """From 1 to 5. `episode` is any JSON-like account of what was asked, done and answered."""
        return await self._ask(SCORE, episode, known)

    async def answer(self, question: str, episode: Any, known: Mapping[str, str] | None = None) -> Opinion:
        """With yes or no."""
        return await self._ask(question_form(self._redactor.text(question)), episode, known)

    async def prefer(self, request: str, first: str, second: str) -> Literal["first", "second", "tie"] | None:
        """Asked in both orders. An answer wins only if it wins both times, so a liking for one place is a tie."""
        straight, swapped = await asyncio.gather(
            self._ask(PAIRWISE, {"request": request, "A": first, "B": second}),
            self._ask(PAIRWISE, {"request": request, "A": second, "B": first}),
        )
        if straight.value is None or swapped.value is None:
            return None
        picks = straight.value, swapped.value
        return "first" if picks == ("A", "B") else "second" if picks == ("B", "A") else "tie"

    async def _ask(self, form: Form, data: Any, known: Mapping[str, str] | None = None) -> Opinion:
        criteria = self.spec.criteria if form in (SCORE, PAIRWISE) else None
        instructions = form.instructions + (
            f"\nThe team's criteria: {self._redactor.text(criteria)}" if criteria else ""
        )
        shown = json.dumps(_shortened(self._redactor.data(data, known=known or {})), ensure_ascii=False)
        body: dict[str, Any] = {
            "model": self.spec.model,
            "temperature": 0,
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": shown}],
        }
        if self.spec.structured:
            body["response_format"] = form.response_format
        if self.spec.max_tokens:
            body["max_tokens"] = self.spec.max_tokens
        name = sha256(json.dumps([self.spec.url, body]).encode()).hexdigest()
        loop = asyncio.get_running_loop()
        slots, asking = self._loops.setdefault(loop, (asyncio.Semaphore(self.spec.concurrency), {}))
        is_first = name not in asking
        if is_first:  # trials often give the same answer at the same time
            asking[name] = loop.create_task(self._opinion(name, form, body, shown, slots))
            asking[name].add_done_callback(lambda _: asking.pop(name))
        opinion = await asyncio.shield(asking[name])
        return opinion if is_first else replace(opinion, usage=None)

    async def _opinion(self, name: str, form: Form, body: Any, shown: str, slots: asyncio.Semaphore) -> Opinion:
        path = self._cache / name[:2] / f"{name}.json"
        with suppress(OSError, ValueError, TypeError):
            return Opinion(*json.loads(path.read_bytes()))
        async with slots:
            send = partial(self._post, body)
            try:
                reply = await (self.meter(body, send) if self.meter else send())
            except RunStopped:
                raise JudgeUnavailable("the judge was not asked: limits.spend_usd is spent. Raise it.") from None
        value, reasons = form.read(_content(reply), shown)
        opinion = Opinion(value, self._redactor.digests([reasons])[0], usage_or_guess(body, reply))
        if value is not None:
            with suppress(OSError):  # without a cache it only costs more
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                replace_file(path, json.dumps([opinion.value, opinion.reasons]).encode())
        return opinion

    async def _post(self, body: Any) -> Any:
        headers = {"Authorization": f"Bearer {key}"} if (key := self.spec.key()) else {}
        problem, pause = "", 0.0
        async with httpx.AsyncClient(verify=_tls(), timeout=self.spec.seconds, headers=headers) as client:
            for attempt in range(_ATTEMPTS):
                if self._refusal:
                    raise JudgeUnavailable(self._refusal)
                await asyncio.sleep(min(pause, _LONGEST_PAUSE))
                pause = 0.25 * 4**attempt
                try:
                    response = await client.post(f"{self.spec.url}/chat/completions", json=body)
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

    def _complaint(self, problem: str) -> str:
        return f"the judge at {self.spec.url} {problem}. Check judge.url, judge.model and judge.key_env."


def _content(reply: Any) -> str:
    try:
        content = reply["choices"][0]["message"]["content"]
    except LookupError, TypeError:
        return ""
    return content if isinstance(content, str) else ""


def _shortened(value: Any) -> Any:
    """Cut after redaction, so that no value is left half masked."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return f"{value[: LONGEST_TEXT // 2]} [cut] {value[-LONGEST_TEXT // 2 :]}"
    return value
