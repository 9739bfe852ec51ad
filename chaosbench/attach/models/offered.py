"""The tools that a model request offers, and the check that decides whether they and the calls of them may pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from chaosbench.attach.models.api import OfferedTool, ToolCall
from chaosbench.attach.models.recognition import ModelRequest
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness

# It is called with no calls before a request that offers tools is sent, and with the provider's calls, if it made any,
# before the agent gets them. It gives None to let them pass, or the reason to refuse.
type ToolCheck = Callable[[LiveEpisode, Sequence[OfferedTool], Sequence[ToolCall]], str | None]

tool_checks: dict[Harness, ToolCheck] = {}


@contextmanager
def checking_model_tools(harness: Harness, check: ToolCheck) -> Iterator[None]:
    tool_checks[harness] = check
    try:
        yield
    finally:
        del tool_checks[harness]


def offered_in(request: ModelRequest) -> list[OfferedTool]:
    forced = request.api.forced(request.fields)
    return [tool._replace(forced=True) if tool.name == forced else tool for tool in request.api.offered(request.fields)]
