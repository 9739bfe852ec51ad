"""Takes a request for a declared tool along the call path."""

from collections.abc import Mapping
from typing import Any

from chaosbench.attach.http.credentials import learn_credentials, without
from chaosbench.attach.http.exchange import ENDLESS, MOST_BODY, call_of, is_router, response_of, value_of
from chaosbench.attach.http.routers import ask_router
from chaosbench.attach.http.transit import NoReply, Reply, Transit
from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.call import Call


async def call_tool(episode: LiveEpisode, name: str, path_values: Mapping[str, str], transit: Transit) -> Reply:
    """What the agent is to get. Raises NoReply, or what `transit.send` raised."""
    harness = episode.harness
    binding = harness.binding(name)
    tool, live = binding.tool, binding.is_live
    request = await transit.request()
    call = call_of(harness, name, request, path_values)
    credentials = learn_credentials(episode, request.url, request.headers, dict(call.args))
    real: Reply | None = None

    async def fetch() -> Any:
        nonlocal real
        real = await (transit.send() if live else ask_router(tool, request, transit.blocking))
        call.status = real.status
        if real.header("content-type").startswith(ENDLESS):
            return "(a stream)"
        await real.gather(MOST_BODY)
        return value_of(real.body)

    try:
        await transit.drive(episode, call, fetch if live or is_router(tool) else None)
        if not (call.failure or call.changed):
            if call.error is None and real:
                return real
            if call.error is not None and live:
                raise call.error
        if real:
            await real.close()
        return _made_up(call)
    except BaseException:
        if real:
            await real.close()
        raise
    finally:
        if credentials:  # no pattern would know them in the record
            texts = (call.args_text, call.result_text, call.seen_text)
            call.args_text, call.result_text, call.seen_text = (
                without(credentials, text, harness.redactor) for text in texts
            )


def _made_up(call: Call) -> Reply:
    if response := response_of(call):
        return Reply.made(response)
    if call.failure:
        raise NoReply("timeout" if call.failure.kind == "timeout" else "disconnect", call.failure.message)
    raise NoReply("timeout" if isinstance(call.error, TimeoutError) else "disconnect", str(call.error))
