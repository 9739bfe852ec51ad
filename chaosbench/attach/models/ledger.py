"""Puts what a provider answered on the call: what was said, what it cost, or how it failed."""

from urllib.parse import parse_qsl

from chaosbench.attach.http.credentials import learn_credentials
from chaosbench.attach.http.transit import Reply
from chaosbench.attach.models.api import WRONG_SHAPE, Json
from chaosbench.attach.models.failures import ProviderFailure, refused
from chaosbench.attach.models.kept_replies import KeptReply, note_reuse
from chaosbench.attach.models.provider import Sending, providers_of
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.engine.call_path import finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.token_limit import count_tokens
from chaosbench.scenario.prices import cost_as_asked
from chaosbench.trace.call import Call
from chaosbench.trace.record import MODEL_SITE, Usage, model_site
from chaosbench.trace.text import as_text
from chaosbench.trace.usage import UNCOUNTED, guessed_tokens, read_usage


class Ledger:
    """`under_test` says that a provider's failure spoils the episode, which in production or staging it does not."""

    def __init__(self, episode: LiveEpisode, request: ModelRequest, under_test: bool) -> None:
        self.episode, self.request, self.under_test = episode, request, under_test
        self.providers = providers_of.get(episode.harness)
        self.declared = episode.harness.scenario.models.get(request.model or "")
        http = request.http
        query = http.url.partition("?")[2]
        learn_credentials(episode, http.url, http.headers, dict(parse_qsl(query)) if query else {})
        site = model_site(request.model or "") if self.declared else MODEL_SITE
        self.call = Call(site, {"model": request.model, "newest": request.newest}, http.deadline)
        self.sent = request.fields  # or what went in their place
        self.body: Json | None = None
        self.failure: ProviderFailure | None = None
        self.sending: Sending | None = None  # if the provider was asked
        self.reused: KeptReply | None = None
        self.is_mocked = bool(self.declared and self.declared.is_mocked)
        self._guessed_output = 0
        self._closed = False

    @property
    def is_agents_own(self) -> bool:
        """Whether the provider's refusal is about what the agent sent, so that the agent is judged on what it does."""
        if self.failure is None or self.failure.kind != "rejected":
            return self.failure is not None and self.failure.kind == "filtered"
        # The request may be one that the provider never takes, unless it took an earlier one or noise shaped this one.
        return bool(self.episode.faults) or any(other.took_effect for other in self.episode.model_calls)

    def answered(self, body: object, reply: Reply | None = None) -> None:
        """Take a whole response, decoded."""
        call, request, api = self.call, self.request, self.request.api
        if (reply and reply.status >= 300) or (isinstance(body, dict) and api.is_error(body)):
            self.failed(refused(body, reply), noticed=reply is None)
            return
        if not self.is_mocked and (usage := read_usage(body, request.model, request.provider)):
            usage.cost_usd = cost_as_asked(usage, request.model, self.episode.harness.scenario.prices)
            call.usage = usage
        try:
            if not isinstance(body, dict):
                raise TypeError
            call.result = said = api.read(body)
            thoughts = (api.thinking(body), said["text"] if said["tool_calls"] else "")
            call.reasoning = "\n".join(filter(None, thoughts)) or None
        except WRONG_SHAPE:
            self.failed(ProviderFailure("passing", f"a response in no known form: {as_text(body)}"), noticed=True)
            return
        self.body = body
        if call.usage is None:
            self._guessed_output = guessed_tokens([said, thoughts[0]])

    def streamed(self, events: list[Json]) -> None:
        """Take a stream that has ended."""
        api = self.request.api
        try:
            body = next(filter(api.is_error, events), None) or api.assemble(events)
        except WRONG_SHAPE:
            body = None
        if body is None:
            self.failed(ProviderFailure("passing", "a stream that stopped short, or is in no known form"), noticed=True)
        else:
            self.answered(body)

    def failed(self, failure: ProviderFailure, *, noticed: bool = False) -> None:
        """Take a failure that we did not inject. One that the agent has `noticed` came too late for a retry."""
        call, self.failure = self.call, failure
        call.result, call.errored = failure.text, True
        spoils = self.under_test and not self.is_agents_own
        call.fault, call.failure, call.wait = None, None, 0.0
        if spoils and noticed and self.sending:
            (self.sending.run_again if failure.kind == "passing" else self.sending.stop)(failure)
        if spoils:
            self.episode.end("harness_error", failure.told(self.request.host).strip())

    def close(self) -> None:
        """End the call, and charge what it used to its episode and to the run."""
        call, episode = self.call, self.episode
        with episode.lock:
            if self._closed:
                return
            self._closed = True
            finish(episode, call)
            was_sent = self.sending is None or self.sending.sent_at is not None
            if call.usage or (call.ran and was_sent and not call.errored):
                self._charge(call.usage or self._guess())
            elif self.sending and self.providers:
                self.providers.spending.release(self.sending.lease)

    def _guess(self) -> Usage:
        request = self.request
        return Usage(request.model, guessed_tokens(request.http.body), self._guessed_output, provider=request.provider)

    def _charge(self, used: Usage) -> None:
        call, episode, tokens = self.call, self.episode, used.input + used.output
        calls = call.result["tool_calls"] if self.body else ()
        count_tokens(episode, tokens, "".join([asked["name"] + asked["arguments"] for asked in calls]))
        if self.is_mocked:
            return
        usd = used.cost_usd
        if call.usage is None:
            episode.meta[UNCOUNTED] = episode.meta.get(UNCOUNTED, 0) + tokens
            usd = cost_as_asked(used, self.request.model, episode.harness.scenario.prices)
        if self.reused:
            note_reuse(episode, 1, tokens, used.cost_usd, self.reused)
        elif self.sending and self.providers:
            self.providers.spending.pay(episode, self.sending.lease, tokens, usd)
