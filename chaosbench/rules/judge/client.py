"""A model as a judge, on any OpenAI-compatible endpoint."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, Literal
from weakref import WeakKeyDictionary

import platformdirs

from chaosbench.privacy.redact import Redactor
from chaosbench.rules.judge.endpoint import Endpoint
from chaosbench.rules.judge.prompts import PAIRWISE, READING, SCORE, Form, question_form
from chaosbench.scenario.judge import JudgeSpec
from chaosbench.trace.files import replace_file
from chaosbench.trace.record import Usage

LONGEST_TEXT = 8000


@dataclass(frozen=True)
class Opinion:
    value: Any  # None where the reply could not be read
    reasons: str
    usage: Usage | None = None  # only for the asker that caused the request


class Judge(Endpoint):
    """All that it sends is redacted, and stands in the prompt as JSON data. `known` names more values to mask."""

    spec: JudgeSpec

    def __init__(self, spec: JudgeSpec | Mapping[str, Any], redactor: Redactor | None = None) -> None:
        super().__init__(JudgeSpec.model_validate(spec))
        self._redactor = redactor or Redactor()
        self._cache = platformdirs.user_cache_path("chaosbench") / "judge"
        self._asking: WeakKeyDictionary[Any, dict[str, asyncio.Task[Opinion]]] = WeakKeyDictionary()

    async def score(self, episode: Any, known: Mapping[str, str] | None = None) -> Opinion:
        """Score an episode from 1 to 5. `episode` is any JSON-like account of what was asked, done and answered."""
        return await self._ask(SCORE, episode, known)

    async def answer(self, question: str, episode: Any, known: Mapping[str, str] | None = None) -> Opinion:
        """Answer a question about an episode with yes or no."""
        return await self._ask(question_form(self._redactor.text(question)), episode, known)

    async def read(self, question: str, answer: str, known: Mapping[str, str] | None = None) -> Opinion:
        """Answer a question about one answer with yes or no, which counts only with a quotation from it."""
        return await self._ask(READING, {"question": str(question), "answer": answer}, known)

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
        asking = self._asking.setdefault(loop, {})
        is_first = name not in asking
        if is_first:  # trials often give the same answer at the same time
            asking[name] = loop.create_task(self._opinion(name, form, body, shown))
            asking[name].add_done_callback(lambda _: asking.pop(name))
        opinion = await asyncio.shield(asking[name])
        return opinion if is_first else replace(opinion, usage=None)

    async def _opinion(self, name: str, form: Form, body: Any, shown: str) -> Opinion:
        path = self._cache / name[:2] / f"{name}.json"
        with suppress(OSError, ValueError, TypeError):
            return Opinion(*json.loads(path.read_bytes()))
        reply, usage = await self.complete(body)
        value, reasons = form.read(reply, shown)
        opinion = Opinion(value, self._redactor.digests([reasons])[0], usage)
        if value is not None:
            with suppress(OSError):  # without a cache it only costs more
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                replace_file(path, json.dumps([opinion.value, opinion.reasons]).encode())
        return opinion


def _shortened(value: Any) -> Any:
    """Cut after redaction, so that no value is left half masked."""
    if isinstance(value, dict):
        return {key: _shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item) for item in value]
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return f"{value[: LONGEST_TEXT // 2]} [cut] {value[-LONGEST_TEXT // 2 :]}"
    return value
