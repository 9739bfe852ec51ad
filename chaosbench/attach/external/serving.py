"""Puts the proxy in place inside a worker, for the scenarios that need it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
from chaosbench.scenario.agents import CommandSpec, UrlSpec
lazy from chaosbench.attach.external.command_agent import command_agent
lazy from chaosbench.attach.external.url_agent import url_agent
lazy from chaosbench.attach.mcp.in_process import intercepting_mcp


@asynccontextmanager
async def serving(harness: Harness) -> AsyncIterator[Agent | None]:
    """Gives the agent if it is a command or a service. Python agents need no socket, and load none of this."""
    spec = harness.scenario.agent
    if isinstance(spec, CommandSpec):
        async with command_agent(harness, spec) as agent:
            yield agent
    elif isinstance(spec, UrlSpec):
        async with url_agent(harness, spec) as agent:
            yield agent
    elif any(tool.mcp for tool in harness.scenario.tools.values()):
        with intercepting_mcp(harness):
            yield None
    else:
        yield None
