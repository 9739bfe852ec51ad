"""A server on the official MCP package. As a program, it speaks on its standard streams."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from mcp.server.mcpserver import Context, MCPServer


def order(runs):
    return {"status": "shipped", "placed": "2024-03-05", "total": 42.5, "runs": runs}


def shop():
    server, runs = MCPServer("shop", log_level="CRITICAL"), []

    @server.tool()
    async def get_order(order_id: str) -> dict[str, Any]:
        """Look an order up."""
        runs.append(order_id)
        return order(len(runs))

    @server.tool()
    async def greet(name: str, ctx: Context) -> str:
        await ctx.report_progress(1, 2)
        return f"你好, {name}"

    @server.tool()
    async def refund(order_id: str) -> str:
        raise ValueError("too late")

    @server.tool()
    async def process_id() -> int:
        return os.getpid()

    @server.resource("shop://hours")
    def hours() -> str:
        return "9 to 5"

    return server


@asynccontextmanager
async def shop_over_http(**options):
    """Gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = shop().streamable_http_app(**options)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=1))
        serving = asyncio.create_task(server._serve([listener]))  # `serve` would take over the signal handlers
        while not (server.started or serving.done()):
            await asyncio.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await serving


if __name__ == "__main__":
    shop().run()
