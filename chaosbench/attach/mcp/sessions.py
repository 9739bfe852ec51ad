"""The two steps of an MCP session that can fail besides its tool calls: the server's start-up and its listing."""

from typing import Any

from chaosbench.attach.mcp.messages import Message, failure_for, params_of
from chaosbench.engine.drivers import ON_LOOP
from chaosbench.engine.episode import LiveEpisode
from chaosbench.faults.base import FailingFault
from chaosbench.scenario.mcp import MCP_LISTING_SITE, MCP_START_SITE
from chaosbench.trace.call import Failure

DISCOVER = "server/discover"
_SITES = {"initialize": MCP_START_SITE, DISCOVER: MCP_START_SITE, "tools/list": MCP_LISTING_SITE}


def site_of(message: Any) -> str | None:
    """The site that a client's message is at, if it is at one."""
    is_request = isinstance(message, dict) and isinstance(message.get("method"), str) and "id" in message
    return _SITES.get(message["method"]) if is_request and not params_of(message).get("cursor") else None


async def failed_step(episode: LiveEpisode, request: Message, deadline: float | None = None) -> Message | None:
    """Record a request that is at a site, and give the error for it if a fault strikes there."""
    site = _SITES[request["method"]]
    if request["method"] == "initialize" and DISCOVER in episode.state:
        failure: Failure | None = episode.state.pop(DISCOVER)  # the client falls back, within one start-up
    elif site == MCP_LISTING_SITE and site not in episode.ordinals and _has_called(episode):
        failure = None  # the client is only fetching a schema to check the result of a call
    else:
        failure = await _meet(episode, site, deadline)
        if request["method"] == DISCOVER:
            episode.state[DISCOVER] = failure
    return failure_for(request, failure) if failure else None


def _has_called(episode: LiveEpisode) -> bool:
    return any(episode.tool(call.tool).mcp for call in episode.calls)


async def _meet(episode: LiveEpisode, name: str, deadline: float | None) -> Failure | None:
    site = episode.harness.binding(name).site
    with episode.lock:
        if episode.ended is not None:
            return None
        ordinal = episode.ordinals[name] = episode.ordinals.get(name, 0) + 1
        step = episode.add("state_change", name)
        step.fault, step.forced = episode.choose_fault(site, ordinal)
    if not (step.fault and isinstance(fault := site.fault(step.fault), FailingFault)):
        return None
    effect = fault.effect()
    wait = effect.wait if deadline is None else min(effect.wait, deadline)
    if effect.wait_is_real or episode.harness.real_waits:
        await ON_LOOP.sleep(episode, wait)
    else:
        episode.skipped_waits += wait
    return effect.failure
