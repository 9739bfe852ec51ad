"""Holds the run's limits on model traffic in an API that is not recognised, such as embeddings."""

import re
from urllib.parse import unquote

from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.attach.models.api import at
from chaosbench.attach.models.provider import Sending, providers_of
from chaosbench.attach.models.recognition import APIS, ModelRequest, decoded, reply_data
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.token_limit import count_tokens
from chaosbench.scenario.prices import cost_as_asked
from chaosbench.trace.record import Usage
from chaosbench.trace.usage import read_usage
from chaosbench.workers.provider_news import PROVIDERS, Unenforceable

_PATH = re.compile(
    r"/(?:completions?|embed(?:dings?)?|chat|generate|generation|rerank|speech|interactions|compact|text-embedding"
    r"|images/generations)$|/models?/(?P<model>[^/]+?)(?:/invoke[\w-]*|:\w*(?:[eE]mbed|[pP]redict)\w*)$"
).search


async def hold_to_limits(episode: LiveEpisode, transit: Transit) -> Reply | None:
    """For a request that is allowed out: its reply, or None if it is no model's or no limit applies. Raises NoReply."""
    harness, address = episode.harness, transit.url.partition("?")[0].rstrip("/")
    limits, providers = harness.scenario.limits, providers_of.get(harness)
    counted = "spend_usd" if limits.spend_usd else "tokens" if limits.tokens else None
    if not (providers and (counted or limits.requests_per_minute) and transit.method == "POST"):
        return None
    if not (found := _PATH(address)):
        return None
    http = await transit.request()
    model = unquote(found["model"]) if found["model"] else at(decoded(http.body), "model")
    if not isinstance(model, str):
        return None

    def unenforceable(why: str) -> NoReply:
        problem = (
            f"limits.{counted or 'requests_per_minute'}: the requests to {model!r:.80} at {address} {why}, so "
            "it can't hold. Use an API that chaosbench recognises, declare the endpoint as a tool, or drop the limit."
        )
        harness.link.tell(PROVIDERS, Unenforceable(harness.redactor.text(problem)))
        return NoReply("refused", problem)

    if not transit.answerable:
        raise unenforceable("come from a client whose replies can't be read")
    request = ModelRequest(APIS[0], http, {}, model)
    sending = Sending(providers, episode, request, transit, None)
    try:
        reply = await sending.send(None, retries=False)
        await reply.gather()
        if counted and reply.status < 300:
            if not (usage := _usage_in(reply, request)):
                raise unenforceable("are answered with no token counts in a known form")
            tokens, usd = usage.input + usage.output, cost_as_asked(usage, model, harness.scenario.prices)
            with episode.lock:
                count_tokens(episode, tokens)
                providers.spending.pay(episode, sending.lease, tokens, usd)
        return reply
    finally:
        providers.spending.release(sending.lease)


def _usage_in(reply: Reply, request: ModelRequest) -> Usage | None:
    body = reply_data(reply)
    if usage := read_usage(body, request.model, request.provider):
        return usage
    # Embeddings and rerankers have input only.
    counts = (at(body, "usage", "prompt_tokens"), at(body, "usage", "total_tokens"), at(body, "inputTextTokenCount"))
    return next(
        (Usage(request.model, count, provider=request.provider) for count in counts if type(count) is int), None
    )
