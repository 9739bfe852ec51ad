"""The tools that a model request offers, and the check that decides whether they and the calls of them may pass."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from chaosbench.attach.models.api import OfferedTool, ToolCall
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Harness

# It is called with no calls before a request is sent, and with the reply's calls before the agent gets any of them.
# It gives None to let them pass, or the reason to refuse.
type ToolCheck = Callable[[LiveEpisode, Sequence[OfferedTool], Sequence[ToolCall]], str | None]

tool_checks: dict[Harness, ToolCheck] = {}


@contextmanager
def checking_model_tools(harness: Harness, check: ToolCheck) -> Iterator[None]:
    tool_checks[harness] = check
    try:
        yield
    finally:
        del tool_checks[harness]
