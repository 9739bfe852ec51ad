"""Puts what a provider answered on the call: what was said, what it cost, or how it failed."""

from urllib.parse import urlsplit

from chaosbench.attach.http.credentials import learn_credentials
from chaosbench.attach.http.transit import NoReply
from chaosbench.attach.models.api import Json, ToolCall
from chaosbench.attach.models.offered import tool_checks
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.engine.call_path import finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.scenario.prices import cost_as_asked
from chaosbench.trace.call import Call
from chaosbench.trace.record import MODEL_SITE, Usage
from chaosbench.trace.text import as_text, describe
from chaosbench.trace.usage import guessed_tokens, read_usage

UNCOUNTED = "uncounted_tokens"  # in an episode's meta: a guess at the tokens of calls that came with no count
_REJECTED = (400, 413, 422)
_WRONG_SHAPE = (LookupError, TypeError, AttributeError, ValueError)


class ModelCall(Call, eq=False):
    guess: Usage | None = None  # from the bytes that passed


class Ledger:
    """`under_test` says that a provider's failure spoils the episode, which in production or staging it does not."""

    def __init__(self, episode: LiveEpisode, request: ModelRequest, under_test: bool) -> None:
        self.episode, self.request, self._under_test = episode, request, under_test
        self._guess = Usage(request.model, guessed_tokens(request.http.body))
        learn_credentials(episode, request.http.url, request.http.headers, {})
        args = {"model": request.model, "newest": request.newest}
        self.call = ModelCall(MODEL_SITE, args, request.http.deadline, guess=self._guess)
        self.body: Json | None = None
        self._check = tool_checks.get(episode.harness)
        self.offered = list(request.api.offered(request.fields)) if self._check else []

    def check_tools(self, calls: list[ToolCall]) -> None:
        """Raise NoReply if the offered tools, or these calls of them, are not allowed."""
        if self._check and (reason := self._check(self.episode, self.offered, calls)):
            raise NoReply("refused", reason)

    def check_reply(self) -> None:
        said = self.call.seen
        if isinstance(said, dict) and said.get("tool_calls"):
            self.check_tools(said["tool_calls"])

    def answered(self, body: object) -> None:
        """Take a whole response, decoded."""
        call, api = self.call, self.request.api
        if not isinstance(body, dict) or body.get("error"):
            self.failed(body)
            return
        if usage := read_usage(body, self.request.model):
            usage.cost_usd = cost_as_asked(usage, self.request.model, self.episode.harness.scenario.prices)
        call.usage = usage
        try:
            call.result = said = api.read(body)
            thoughts = (api.thinking(body), said["text"] if said["tool_calls"] else "")
        except _WRONG_SHAPE:
            self.failed(f"a response in no known form: {as_text(body)}")
            return
        self.body = body
        call.reasoning = "\n".join(filter(None, thoughts)) or None
        self._guess.output = guessed_tokens([said, thoughts[0]])

    def streamed(self, events: list[Json]) -> None:
        """Take a stream that has ended."""
        failures = [event for event in events if event.get("error") or event.get("type") == "error"]
        try:
            body = failures[0] if failures else self.request.api.assemble(events) or "a stream that stopped short"
        except _WRONG_SHAPE:
            body = "a stream in no known form"
        self.answered(body)

    def failed(self, how: object) -> None:
        """Take a failure that we did not inject: an exception, or what came in place of an answer."""
        call, episode = self.call, self.episode
        if isinstance(how, dict) and isinstance(error := how.get("error"), dict):
            how = error.get("message") or error
        text = describe(how) if isinstance(how, BaseException) else as_text(how)
        call.result, call.errored = text, True
        call.fault, call.failure, call.wait = None, None, 0.0
        # Once the provider has accepted this conversation, a rejection is about what the agent then sent.
        agents_own = call.status in _REJECTED and any(other.took_effect for other in episode.model_calls)
        if self._under_test and not agents_own:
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
