"""Puts what a provider answered on the call: what was said, what it cost, or how it failed."""

from urllib.parse import urlsplit

from chaosbench.attach.models.api import Json
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.engine.call_path import finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.prices import Prices, cost_of, declared_price
from chaosbench.trace.call import Call
from chaosbench.trace.record import MODEL_SITE, Usage
from chaosbench.trace.text import as_text, describe
from chaosbench.trace.usage import read_usage

UNCOUNTED = "uncounted_tokens"  # in an episode's meta: a guess at the tokens of calls that came with no count
_BYTES_PER_TOKEN = 3  # low for English, about right for Chinese
_REJECTED = (400, 413, 422)
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


class ModelCall(Call, eq=False):
    guess: Usage | None = None  # from the bytes that passed: for budgets and projections, never for a metric


class Ledger:
    """`judged` says that a provider's failure spoils the episode, which in production or staging it does not."""

    def __init__(self, episode: LiveEpisode, request: ModelRequest, judged: bool) -> None:
        self.episode, self.request, self._judged = episode, request, judged
        self._guess = Usage(request.model, len(request.http.body) // _BYTES_PER_TOKEN)
        args = {"model": request.model, "newest": request.newest}
        self.call = ModelCall(MODEL_SITE, args, request.http.deadline, guess=self._guess)
        self.body: Json | None = None

    def answered(self, body: object) -> None:
        """Take a whole response, decoded."""
        call, api = self.call, self.request.api
        if not isinstance(body, dict) or body.get("error"):
            self.failed(body)
            return
        if usage := read_usage(body, self.request.model):
            usage.cost_usd = price(usage, self.request.model, self.episode.harness.scenario.prices)
        call.usage = usage
        try:
            call.result = said = api.read(body)
            thoughts = (api.thinking(body), said["text"] if said["tool_calls"] else "")
        except (LookupError, TypeError, AttributeError):
            self.failed(f"a response in no known form: {as_text(body)}")
            return
        self.body = body
        call.reasoning = "\n".join(filter(None, thoughts)) or None
        self._guess.output = len(as_text([said, thoughts[0]]).encode(errors="replace")) // _BYTES_PER_TOKEN

    def streamed(self, events: list[Json]) -> None:
        """Take a stream that has ended."""
        failures = [event for event in events if event.get("error") or event.get("type") == "error"]
        try:
            body = failures[0] if failures else self.request.api.assemble(events) or "a stream that stopped short"
        except (LookupError, TypeError, AttributeError):
            body = "a stream in no known form"
        self.answered(body)

    def failed(self, how: object) -> None:
        """Take a failure that we did not inject: an exception, or what came in place of an answer."""
        call, episode = self.call, self.episode
        if isinstance(how, dict) and isinstance(error := how.get("error"), dict):
            how = error.get("message") or error
        text = describe(how) if isinstance(how, BaseException) else as_text(how)
        for name in _CREDENTIALS:
            if len(key := self.request.http.headers.get(name, "").rpartition(" ")[2]) >= 8:
                text = text.replace(key, "[key]")
        call.result, call.errored = text, True
        call.fault, call.failure, call.wait = None, None, 0.0
        # Once the provider has accepted this conversation, a rejection is about what the agent then sent.
        agents_own = call.status in _REJECTED and any(other.took_effect for other in episode.model_calls)
        if self._judged and not agents_own:
            host = urlsplit(self.request.http.url).netloc
            status = f" with status {call.status}" if (call.status or 0) >= 300 else ""
            advice = _ADVICE.get(call.status or 0, "")
            episode.end("harness_error", f"the model provider at {host} really failed{status}{advice}: {text}")

    def close(self) -> None:
        call, episode = self.call, self.episode
        with episode.lock:
            if not call.finished and call.ran and not call.errored and call.usage is None:
                episode.meta[UNCOUNTED] = episode.meta.get(UNCOUNTED, 0) + self._guess.input + self._guess.output
            finish(episode, call)


_ADVICE = {
    401: " (check the API key)",
    403: " (check the API key)",
    404: " (check the base URL and the model's name)",
    429: " (set limits.requests_per_minute, or lower --concurrency)",
}


def price(usage: Usage, asked_for: str | None, prices: Prices) -> float | None:
    """Servers often answer under another name than the one asked for, which is the one that users price."""
    as_asked = Usage(asked_for, usage.input, usage.output, usage.cached, usage.cache_written)
    if asked_for and declared_price(asked_for, prices):
        return cost_of(as_asked, prices)
    cost = cost_of(usage, prices)
    return cost_of(as_asked, prices) if cost is None else cost
