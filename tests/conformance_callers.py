"""Each way of calling a tool, reporting what the caller met in the same terms.

That is ["answer", text], ["status", code, retry_after], ["timeout"] or ["disconnect"].
As a program, this is a command agent that is an MCP client: conformance_callers.py stdio|http MODE
"""

import asyncio
import json
import os
import re
import sys

DEADLINE = 60


def from_exception(error):
    if isinstance(error, TimeoutError):
        return ["timeout"]
    return ["disconnect"] if "connection reset" in str(error) else ["status", error.status, error.retry_after]


def from_response(status, headers, text):
    if status == 200:
        return ["answer", text]
    return ["timeout"] if status == 504 else ["status", status, float(headers.get("retry-after", 0)) or None]


def call_function(function):
    try:
        return ["answer", function(order_id="A1")]
    except Exception as error:
        return from_exception(error)


async def await_function(function):
    try:
        return ["answer", await function(order_id="A1")]
    except Exception as error:
        return from_exception(error)


def call_httpx(library, url, body=None):
    try:
        with library.Client(timeout=DEADLINE, verify=False) as client:  # loading certificates is slow
            response = client.request("POST" if body else "GET", url, json=body)
    except library.TimeoutException:
        return ["timeout"]
    except library.NetworkError, library.RemoteProtocolError:
        return ["disconnect"]
    return from_response(response.status_code, response.headers, response.text)


async def await_httpx(library, url, body=None):
    try:
        async with library.AsyncClient(timeout=DEADLINE, verify=False) as client:
            response = await client.request("POST" if body else "GET", url, json=body)
    except library.TimeoutException:
        return ["timeout"]
    except library.NetworkError, library.RemoteProtocolError:
        return ["disconnect"]
    return from_response(response.status_code, response.headers, response.text)


def call_requests(requests, url, body=None):
    try:
        response = requests.request("POST" if body else "GET", url, json=body, timeout=DEADLINE)
    except requests.Timeout:
        return ["timeout"]
    except requests.ConnectionError, requests.exceptions.ChunkedEncodingError:
        return ["disconnect"]
    return from_response(response.status_code, response.headers, response.content.decode())


async def await_aiohttp(aiohttp, url, body=None, headers=None):
    try:
        async with aiohttp.ClientSession() as client:
            client._retry_connection = False
            async with client.request("POST" if body else "GET", url, json=body, headers=headers) as response:
                return from_response(response.status, response.headers, await response.text())
    except TimeoutError:
        return ["timeout"]
    except aiohttp.ClientConnectionError, aiohttp.ClientPayloadError:
        return ["disconnect"]


async def await_mcp(server, mode, calls):
    from mcp import Client, MCPError

    met = []
    async with Client(server, mode=mode, validate_tool_results=False) as client:
        assert client.protocol_version == {"auto": "2026-07-28", "legacy": "2025-11-25"}[mode]
        for _ in range(calls):
            try:
                result = await client.call_tool("get_order", {"order_id": "A1"})
            except MCPError as error:
                met.append({-32001: ["timeout"], -32000: ["disconnect"]}[error.code])
                continue
            text = result.content[0].text
            if result.is_error:
                wait = re.search(r"Retry after (\d+)", text)
                met.append(["status", int(re.match(r"Error (\d+)", text)[1]) if text else 500, wait and float(wait[1])])
            else:
                structured = result.structured_content
                assert "ud83d" in text or structured in (None, {"result": text}) or structured == json.loads(text)
                met.append(["answer", text])
    return met


if __name__ == "__main__":
    from mcp import StdioServerParameters

    transport, mode = sys.argv[1:]
    stdio = StdioServerParameters(command=os.environ["CHAOSBENCH_MCP_COMMAND"])
    calls = int(input())
    met = asyncio.run(await_mcp(stdio if transport == "stdio" else os.environ["CHAOSBENCH_MCP_URL"], mode, calls))
    with open(os.environ["MET"], "w", encoding="utf-8") as file:
        json.dump(met, file)
