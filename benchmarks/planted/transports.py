"""The ways an agent reaches its tools. Each returns the reply as it came, or raises CallFailed."""

import asyncio
import contextlib
import functools
import json
import ssl
from collections.abc import AsyncIterator
from types import ModuleType
from typing import Any

import httpx
import requests
lazy from mcp import Client
lazy from mcp.server.mcpserver import MCPServer

from .sound import CallFailed, Fields, Send

DEADLINE_SECONDS = 3
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Shared, since making one for each episode is slow.


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def failure(status: int | None, message: str) -> CallFailed:
    return CallFailed("rate_limit" if status == 429 else "error", message)


def handed_in(tools: Fields) -> Send:
    async def send(tool: str, arguments: Fields) -> Any:
        try:
            return await asyncio.wait_for(tools[tool](**arguments), DEADLINE_SECONDS)
        except OSError as error:
            raise CallFailed("timeout", str(error)) from error
        except Exception as error:
            # With no status the connection broke, and as after a timeout the tool may have run.
            status = getattr(error, "status", None)
            raise (failure(status, str(error)) if status else CallFailed("timeout", str(error))) from error

    return send


def http_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(timeout=DEADLINE_SECONDS, verify=TLS, trust_env=False)


def request_for(domain: ModuleType, tool: str, arguments: Fields) -> Fields:
    method, path = domain.TOOLS[tool].route.split()
    rest = {name: value for name, value in arguments.items() if f"{{{name}}}" not in path}
    return {
        "method": method,
        "url": domain.HOST + path.format(**arguments),
        "params" if method == "GET" else "json": rest,
    }


def body_of(response: httpx.Response | requests.Response) -> Any:
    if response.status_code >= 400:
        raise failure(response.status_code, response.text)
    return parsed(response.text)


@contextlib.asynccontextmanager
async def over_httpx(domain: ModuleType) -> AsyncIterator[Send]:
    async def send(tool: str, arguments: Fields) -> Any:
        try:
            return body_of(await client.request(**request_for(domain, tool, arguments)))
        except httpx.HTTPError as error:
            raise CallFailed("timeout", str(error)) from error

    async with http_client() as client:
        yield send


@contextlib.asynccontextmanager
async def over_requests(domain: ModuleType) -> AsyncIterator[Send]:
    async def send(tool: str, arguments: Fields) -> Any:
        request = request_for(domain, tool, arguments)
        try:
            return body_of(await asyncio.to_thread(session.request, **request, timeout=DEADLINE_SECONDS))
        except requests.RequestException as error:
            raise CallFailed("timeout", str(error)) from error

    with requests.Session() as session:
        session.trust_env = False
        yield send


@functools.cache
def mcp_server(domain: ModuleType) -> MCPServer:
    server = MCPServer(domain.__name__, log_level="WARNING")
    for tool in domain.TOOLS:
        server.add_tool(getattr(domain, tool), structured_output=False)
    return server


@contextlib.asynccontextmanager
async def over_mcp(domain: ModuleType) -> AsyncIterator[Send]:
    async def send(tool: str, arguments: Fields) -> Any:
        try:
            result = await asyncio.wait_for(client.call_tool(tool, arguments), DEADLINE_SECONDS)
        except Exception as error:
            raise CallFailed("timeout", str(error)) from error
        text = "".join(getattr(part, "text", "") for part in result.content)
        if result.is_error:
            raise failure(429 if "429" in text else None, text)
        return parsed(text)

    async with Client(mcp_server(domain)) as client:
        yield send
