"""Tells what a provider's own failure means: wait and try again, stop the run, or leave it to the agent."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

from chaosbench.attach.http.transit import Reply
from chaosbench.attach.models.api import at
from chaosbench.trace.text import as_text, describe

_FILTERED = re.compile(
    r"content[_ ](filter|policy|management policy|exists risk)|ResponsibleAIPolicy|invalid_prompt"
    r"|data_?inspection_?failed|inappropriate content|flagged (for|by)|敏感内容",
    re.IGNORECASE,
).search
_ACCOUNT = re.compile(r"insufficient_quota|API_KEY_INVALID|credit balance is too low|Arrearage|余额不足").search
_TOO_LARGE = re.compile(r"Request too large|context_length_exceeded").search
_RETRY_DELAY = re.compile(r'"retryDelay":"(\d{1,6}(?:\.\d+)?)s"').search  # Google gives it in the body
_ADVICE = {
    401: "Check the API key.",
    402: "Check the account's balance.",
    403: "Check the API key.",
    404: "Check the base URL and the model's name.",
    429: "Set limits.requests_per_minute, or lower --concurrency.",
}


class ProviderFailure(NamedTuple):
    """`passing` may go away, `lasting` will not, and the other two are about what was sent."""

    kind: Literal["passing", "lasting", "rejected", "filtered"]
    text: str
    status: int | None = None
    retry_after: float = 0.0
    advice: str = ""

    def told(self, host: str) -> str:
        status = f" with status {self.status}" if self.status else ""
        return f"The model provider at {host} really failed{status}: {self.text:.500}".rstrip(". ") + f". {self.advice}"


def lost(error: Exception) -> ProviderFailure:
    return ProviderFailure("passing", describe(error), advice="Check that it is running and can be reached.")


def refused(body: object, reply: Reply | None = None) -> ProviderFailure:
    """From what came in place of an answer. An error that came with status 200 may hold its own status."""
    code = at(body, "error", "code")
    status = (
        reply.status if reply and reply.status >= 300 else code if type(code) is int and 400 <= code < 600 else None
    )
    whole = as_text(body)
    text = as_text(at(body, "error", "message") or at(body, "message") or whole)
    if _FILTERED(whole) and (status or 400) < 500:
        return ProviderFailure("filtered", text, status)
    if _ACCOUNT(whole):
        return ProviderFailure("lasting", text, status, advice="Check the API key and its account's balance.")
    if status in (400, 413, 422) or _TOO_LARGE(whole):
        return ProviderFailure("rejected", text, status)
    advice = _ADVICE.get(status or 0, "")
    if status is None or status in (408, 409, 424, 429) or (status >= 500 and status != 501):
        return ProviderFailure("passing", text, status, _retry_after(reply, whole), advice)
    return ProviderFailure("lasting", text, status, advice=advice)


def _retry_after(reply: Reply | None, body: str) -> float:
    if found := _RETRY_DELAY(body):
        return float(found[1])
    if reply:
        with suppress(ValueError):
            return max(0.0, float(reply.header("retry-after-ms")) / 1000)
        with suppress(ValueError):
            return max(0.0, float(reply.header("retry-after")))
        with suppress(ValueError):
            return max(0.0, parsedate_to_datetime(reply.header("retry-after")).timestamp() - time.time())
    return 0.0
