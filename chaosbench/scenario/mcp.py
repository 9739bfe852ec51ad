"""Where a tool is reached over MCP."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from chaosbench.scenario.addresses import BaseUrl, Command, Settings
from chaosbench.scenario.fields import Declared, Text

# Two steps of an MCP session can fail besides its tool calls. Probes and scripts strike them, and noise does not.
MCP_START_SITE = "<mcp start>"
MCP_LISTING_SITE = "<mcp listing>"
MCP_SITES = (MCP_START_SITE, MCP_LISTING_SITE)
MCP_SITE_FAULTS = ("error", "timeout", "disconnect")


class McpServer(Declared):
    """With neither `url` nor `command`, it is whichever server the agent connects to."""

    url: BaseUrl | None = Field(None, description="A streamable HTTP server.")
    command: Command | None = Field(None, description="A stdio server, run in the scenario's folder.")
    env: Settings = Field({}, description="Added to the command's environment.")
    name: Text | None = Field(None, description="The server's name for the tool, if that is another.")

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.url and self.command:
            raise ValueError("both url and command are set. Keep one.")
        return self


def _spelled_out(given: Any) -> Any:
    if isinstance(given, bool):
        return {} if given else None
    if isinstance(given, str) and "://" in given.partition(" ")[0]:
        return {"url": given}
    return {"command": given} if isinstance(given, str | list) else given


McpSpec = Annotated[
    McpServer | None, BeforeValidator(_spelled_out), WithJsonSchema({"type": ["boolean", "string", "array", "object"]})
]
