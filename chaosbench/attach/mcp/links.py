"""Which MCP servers a command or a service reaches through the proxy, where mocks and faults can stand in its way."""

import shlex
from weakref import WeakKeyDictionary

from chaosbench.engine.harness import Harness

# A server's URL or command. The empty command is the scenario's mocks, served in place of a server.
type Place = str | tuple[str, ...]

_MOST_PLACES = 1000
_linked: WeakKeyDictionary[Harness, set[Place]] = WeakKeyDictionary()


def note_link(harness: Harness, place: Place) -> None:
    if len(linked := _linked.setdefault(harness, set())) < _MOST_PLACES:
        linked.add(place)


def why_unreachable(harness: Harness, name: str) -> str | None:
    """The problem with a declared tool that an outside agent offers its model, if its server bypasses the proxy."""
    tool, linked = harness.scenario.tools[name], _linked.get(harness, set())
    if tool.mcp is None or tool.http or () in linked:
        return None
    place = tool.mcp.url or tuple(tool.mcp.command or ())
    if place in linked or (linked and not place):
        return None
    if isinstance(place, str):
        fix = f"Have the agent reach {place} through the proxy."
    elif place:
        fix = f"Have the agent start `{shlex.join(place)}` by that program's bare name, or $CHAOSBENCH_MCP_COMMAND."
    else:
        fix = "Give its server's command or URL under `mcp`."
    return f"No mock or fault can reach the tool {name}, since its MCP server is not behind the proxy. {fix}"
