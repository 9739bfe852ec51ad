"""Puts a scenario's adapters in place inside a worker."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from chaosbench.attach.callable_agent import CallableAgent
from chaosbench.attach.mock_services import stand_in_for_services
from chaosbench.engine.harness import Harness
from chaosbench.engine.messages import Agent
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of, optional, resolve


@asynccontextmanager
async def attach(harness: Harness) -> AsyncIterator[Agent]:
    stand_in_for_services(harness)
    async with AsyncExitStack() as stack:
        for adapter in (
            "attach.models.budget:model_budget",
            "attach.taking_down:taking_down",
            "attach.http.clients:intercepting_http",
            "attach.functions:intercepting_functions",
        ):
            if install := optional(adapter):
                stack.enter_context(install(harness))
        agent: Any = None
        if serving := optional("attach.proxy.serving:serving"):
            agent = await stack.enter_async_context(serving(harness))
        if agent is None:
            named = resolve(harness.scenario.agent)
            if framework_agent := optional("attach.frameworks:framework_agent"):
                agent = framework_agent(named, harness)
            if agent is None and not callable(named):
                raise BadInput(f"agent: {name_of(harness.scenario.agent)} can't be called. Name a function.")
        yield agent or CallableAgent(named)
