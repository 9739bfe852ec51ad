"""Puts a scenario's adapters in place inside a worker."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager

from chaosbench.attach.callable_agent import CallableAgent
from chaosbench.attach.containment.hooks import containing
from chaosbench.attach.containment.learning import LEARNING, learning_tools
from chaosbench.attach.containment.offered_tools import ModelBoundary
from chaosbench.attach.external.serving import serving
from chaosbench.attach.frameworks import framework_agent
from chaosbench.attach.functions.interception import intercepting_functions
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.attach.http.clients import intercepting_http
from chaosbench.attach.http.on_import import refuse_misfits
from chaosbench.attach.mock_services import stand_in_for_services
from chaosbench.attach.models.judge_budget import judge_budget
from chaosbench.attach.models.offered import checking_model_tools
from chaosbench.attach.models.provider import using_providers
from chaosbench.attach.tool_recording import recording_tools
from chaosbench.attach.user import simulated_user
from chaosbench.engine.episode import Agent
from chaosbench.engine.harness import Harness
from chaosbench.errors import BadInput
from chaosbench.scenario.code import name_of, resolve

_ADAPTERS: tuple[Callable[[Harness], AbstractContextManager[object]], ...] = (
    using_providers,
    judge_budget,
    simulated_user,
    recording_tools,
    intercepting_http,
)


@asynccontextmanager
async def attach(harness: Harness) -> AsyncIterator[Agent]:
    stand_in_for_services(harness)
    async with AsyncExitStack() as stack:
        for adapter in _ADAPTERS:
            stack.enter_context(adapter(harness))
        functions = FunctionTools(harness.scenario)
        stack.enter_context(intercepting_functions(harness, functions))
        if harness.options.get(LEARNING):
            stack.enter_context(learning_tools(harness, functions))
        else:
            stack.enter_context(checking_model_tools(harness, ModelBoundary(harness, functions).check))
        agent = await stack.enter_async_context(serving(harness))
        if agent is None:
            agent = _in_process_agent(harness)
            functions.refuse_unrouted()
            stack.enter_context(containing(harness))
            refuse_misfits(harness)
        yield agent


def _in_process_agent(harness: Harness) -> Agent:
    named = resolve(harness.scenario.agent)
    if agent := framework_agent(named, harness):
        return agent
    if not callable(named):
        raise BadInput(f"agent: {name_of(harness.scenario.agent)} can't be called. Name a function.")
    return CallableAgent(named)
