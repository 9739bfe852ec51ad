"""Where a tool is reached over MCP."""

McpSpec = type[None] | None
