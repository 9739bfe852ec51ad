"""Finds what answers a model request: the scenario's mock, a kept reply, or the provider."""

from urllib.parse import urlsplit

from chaosbench.attach.http.transit import Reply, Transit
from chaosbench.attach.models.api import OVERFLOW
from chaosbench.attach.models.kept_replies import KeptReply, key_for
from chaosbench.attach.models.ledger import Ledger
from chaosbench.attach.models.mocked import mocked_reply
from chaosbench.attach.models.provider import Sending
from chaosbench.attach.models.recognition import RESPONSES
from chaosbench.attach.models.stored_responses import in_step
from chaosbench.trace.text import as_text
from chaosbench.workers.provider_news import PROVIDERS, LastingFailure

_MOST_BYTES_AFTER_HUGE = 1_000_000


class Source:
    def __init__(self, ledger: Ledger, transit: Transit) -> None:
        self._ledger, self._transit = ledger, transit
        self._key: str | None = None  # under which the provider's reply is to be kept
        self.added_usage = False  # the reply has usage that the agent did not ask for

    async def ask(self) -> Reply:
        ledger = self._ledger
        episode, request, providers = ledger.episode, ledger.request, ledger.providers
        if len(request.http.body) > _MOST_BYTES_AFTER_HUGE and self._follows_huge_result():
            return Reply.made(request.api.refusal(400, OVERFLOW))  # a model with room for our padding would bill it
        if ledger.declared and ledger.is_mocked:
            return mocked_reply(episode, ledger.declared, request, ledger.call.step)
        shared = bool(ledger.declared and ledger.declared.reuse)
        if providers and (shared or providers.kept.folder):
            self._key = key_for(self._identity(), None if shared else episode)
        body = self._body()
        if not providers:
            return await self._transit.send(body)
        if self._key and (kept := providers.kept.get(self._key)):
            self._key = None
            return self._reused(kept)
        ledger.sending = Sending(providers, episode, request, self._transit, ledger.call)
        return await ledger.sending.send(body, retries=ledger.under_test)

    def keep(self, reply: Reply, body: bytes) -> None:
        """Keep the provider's whole reply, unless it was a failure of the provider's own."""
        ledger = self._ledger
        providers, sent_at = ledger.providers, ledger.sending and ledger.sending.sent_at
        if self._key and providers and sent_at and (not ledger.call.errored or ledger.is_agents_own):
            kept = KeptReply(reply.status, reply.header("content-type"), body, ledger.episode.clock() - sent_at)
            try:
                providers.kept.put(self._key, kept)
            except OSError as error:
                problem = f"Could not keep a model's reply in {providers.kept.folder}: {error.strerror}. Make room."
                ledger.episode.harness.link.tell(PROVIDERS, LastingFailure(problem))

    def _follows_huge_result(self) -> bool:
        return not self._ledger.request.is_side and any(met.fault == "huge" for met in self._ledger.episode.faults)

    def _identity(self) -> object:
        """It leaves out what changes from run to run without changing the answer: ports, keys and signatures."""
        request, url = self._ledger.request, urlsplit(self._ledger.request.http.url)
        fields = [request.http.method, request.http.body] if request.is_side else request.fields
        return [url.hostname, url.path, request.api.is_streamed(request.http, request.fields), fields]

    def _body(self) -> bytes | None:
        """What to send in place of the agent's own body, if anything."""
        ledger = self._ledger
        episode, request, limits = ledger.episode, ledger.request, ledger.episode.harness.scenario.limits
        changed = in_step(episode, request.fields) if request.api is RESPONSES and not request.is_side else None
        if (limits.spend_usd or limits.tokens or self._key) and not episode.harness.watch_only:
            counted = request.api.asking_for_usage(request.fields)
            changed, self.added_usage = counted or changed, counted is not None
        ledger.sent = changed or request.fields
        return as_text(changed).encode() if changed else None

    def _reused(self, kept: KeptReply) -> Reply:
        """It counts as having taken as long as it did when it was kept, so that latencies stay comparable."""
        ledger = self._ledger
        episode, call = ledger.episode, ledger.call
        ledger.reused = kept
        seconds = 0.0 if ledger.declared and ledger.declared.latency_ms else kept.seconds
        if episode.harness.real_waits:
            call.wait += seconds
        else:
            call.skipped_wait += seconds
            episode.skipped_waits += seconds
        return Reply(kept.status, [("content-type", kept.content_type)], kept.body)
