"""The one function that an adapter for a new kind of tool needs."""

from typing import Any

from chaosbench.engine.drivers import Run, drive, drive_sync
from chaosbench.engine.episode import LiveEpisode, current
from chaosbench.errors import BadInput
from chaosbench.trace.call import Call


def call_tool(tool: str, args: dict[str, Any], run: Run | None = None) -> Call:
    """Take a tool call through the rules and faults of the episode that is running.

    `run` runs the real tool; without it, the tool's mock answers. Give the caller the call's `failure` as its protocol
    would fail, else its `error`, else `seen`.
    """
    drive_sync(_running(tool), call := Call(tool, args), run)
    return call


async def acall_tool(tool: str, args: dict[str, Any], run: Run | None = None) -> Call:
    """`call_tool`, leaving the event loop free."""
    await drive(_running(tool), call := Call(tool, args), run)
    return call


def _running(tool: str) -> LiveEpisode:
    if (episode := current.get()) is None:
        raise BadInput(f"{tool} was called outside an episode. Call it from the agent, while chaosbench runs that.")
    return episode
