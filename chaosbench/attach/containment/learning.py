"""An episode that only learns which tools the agent has. Nothing is sent to its model."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any, NamedTuple

from chaosbench.attach.containment.offered_tools import is_frameworks_own
from chaosbench.attach.functions.routing import FunctionTools
from chaosbench.attach.http.dispatch import on_refusal
from chaosbench.attach.http.on_import import hooked_on_import
from chaosbench.attach.models.api import OfferedTool, ToolCall
from chaosbench.attach.models.offered import checking_model_tools
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Admission, Gatekeeper, Harness
from chaosbench.engine.patches import patched
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.record import MODEL_SITE

LEARNING = "learning"  # the option that asks for it, and the resource that is told what it learns
_NOT_SENT = "init only reads this request"


class Listed(NamedTuple):
    """A tool of an MCP server's."""

    tool: OfferedTool
    read_only: bool | None


class Requested(NamedTuple):
    """An HTTP request that was refused."""

    method: str
    url: str


class _NoModel(Gatekeeper[LiveEpisode]):
    def admit(self, episode: LiveEpisode, call: Call) -> Admission:
        return Admission(failure=Failure("error", _NOT_SENT, 400))


@contextmanager
def learning_tools(harness: Harness, functions: FunctionTools) -> Iterator[None]:
    def learn(episode: LiveEpisode, offered: Sequence[OfferedTool], calls: Sequence[ToolCall]) -> str:
        for tool in offered:
            if not is_frameworks_own(tool, functions):
                harness.link.tell(LEARNING, tool)
        episode.end("harness_error", _NOT_SENT)
        return _NOT_SENT

    def hook_listing(module: ModuleType) -> AbstractContextManager[None]:
        list_tools = module.ClientSession.list_tools

        async def list_and_learn(*positional: Any, **named: Any) -> Any:
            listing = await list_tools(*positional, **named)
            for tool in listing.model_dump(by_alias=True, exclude_none=True)["tools"]:
                hints = tool.get("annotations", {})
                offered = OfferedTool(tool["name"], tool.get("description", ""), tool.get("inputSchema"))
                read_only = hints.get("readOnlyHint", False if "destructiveHint" in hints else None)
                harness.link.tell(LEARNING, Listed(offered, read_only))
            return listing

        return patched(module.ClientSession, "list_tools", list_and_learn)

    harness.binding(MODEL_SITE).gatekeeper = _NoModel()
    on_refusal[harness] = lambda method, url: harness.link.tell(LEARNING, Requested(method, url))
    with checking_model_tools(harness, learn), hooked_on_import({"mcp": hook_listing}):
        yield
