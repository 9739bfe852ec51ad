"""Every fault through every adapter.

An adapter plays one episode of scripted calls, in which each fault is followed by a clean call, and gives what its
caller met. The tool counts its runs in its answer, so that the clean calls show which faulted ones reached it.
"""

import asyncio
import inspect
import json
import sys
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path

import aiohttp
import conformance_callers as callers
import mcp_shop
import pytest
from aiohttp import web
from mcp import StdioServerParameters
from model_server import ModelServer, Say
from support import COMMAND, play, write
from wire_support import in_background, proxied, recorded, service

from chaosbench.faults.catalogue import built_in
from chaosbench.privacy.redact import Redactor
from chaosbench.trace.text import as_data, as_text

# Whether the tool runs, and what its caller meets. Any other fault is a dirty one.
FAILING = {
    "timeout": (False, ["timeout"]),
    "hang": (False, ["timeout"]),
    "lost_reply": (True, ["timeout"]),
    "disconnect": (True, ["disconnect"]),
    "stream_cut": (True, ["disconnect"]),
    "error": (False, ["status", 500, None]),
    "blank_error": (False, ["status", 500, None]),
    "outage": (False, ["status", 503, None]),
    "rate_limit": (False, ["status", 429, 1.0]),
}
WAIT = 0.02
SETTINGS = {name: {"seconds": WAIT} for name in ("timeout", "hang", "lost_reply", "latency")}
SETTINGS |= {"outage": {"calls": 1}, "oversized": {"kilobytes": 8}, "huge": {"kilobytes": 8}}
SHOP = [sys.executable, mcp_shop.__file__]
MODES = ("auto", "legacy")


def scripted(channel):
    """The scenario's keys that force the nth fault on call 2n, and the number of calls."""
    faults = built_in(channel)
    where = {"tool": "get_order"} if channel == "tool" else {"channel": channel}
    script = [{**where, "fault": fault, "calls": 2 * place + 2} for place, fault in enumerate(faults)]
    return {"script": script, "noise": {channel: {name: SETTINGS.get(name, {}) for name in faults}}}, 2 * len(
        faults
    ) + 1


TOOL_SCRIPT, TOOL_CALLS = scripted("tool")
MODEL_SCRIPT, MODEL_CALLS = scripted("model")


def counting_tool():
    runs = count(1)

    def get_order(order_id: str):
        return mcp_shop.order(next(runs))

    return get_order


def in_process(call, is_async, tools, script=TOOL_SCRIPT, calls=TOOL_CALLS):
    met = []

    def agent(instruction, tools):
        met.extend(call(tools) for _ in range(calls))
        return "Done."

    async def async_agent(instruction, tools):
        met.extend([await call(tools) for _ in range(calls)])
        return "Done."

    return met, play(async_agent if is_async else agent, tools, **script)


def handed(is_async, stack):
    call = callers.await_function if is_async else callers.call_function
    return in_process(lambda tools: call(tools["get_order"]), is_async, {"get_order": {"mock": counting_tool()}})


def function(is_async, live, stack):
    answer = counting_tool()

    def plain(order_id: str):
        return answer(order_id)

    async def awaitable(order_id: str):
        return answer(order_id)

    target, call = (awaitable, callers.await_function) if is_async else (plain, callers.call_function)
    tool = {"function": target} | ({"live": True} if live else {"mock": counting_tool()})
    return in_process(lambda tools: call(target), is_async, {"get_order": tool})


def http_tool(live, stack):
    """Its origin, and its declaration."""
    answer = counting_tool()

    async def handle(request):
        return web.json_response(answer("A1"))

    origin = stack.enter_context(in_background(service(handle)))
    return origin, {
        "get_order": {"http": f"GET {origin}/orders/{{order_id}}"} | ({"live": True} if live else {"mock": answer})
    }


CLIENTS = {
    "httpx": ("httpx", callers.call_httpx),
    "httpx async": ("httpx", callers.await_httpx),
    "httpx2": ("httpx2", callers.call_httpx),
    "httpx2 async": ("httpx2", callers.await_httpx),
    "requests": ("requests", callers.call_requests),
    "aiohttp": ("aiohttp", callers.await_aiohttp),
}


def client_in_process(client, url, body, *scenario):
    library, call = CLIENTS[client]
    return in_process(
        lambda tools: call(import_module(library), url, body), inspect.iscoroutinefunction(call), *scenario
    )


def http_client(client, live, stack):
    origin, tools = http_tool(live, stack)
    return client_in_process(client, f"{origin}/orders/A1", None, tools)


def url_agent(stack, path, body, calls, agent=None, **scenario):
    met = []

    async def handle(request):
        url = request.headers["X-Chaosbench-Url"] + path
        met.extend([await callers.await_aiohttp(aiohttp, url, body) for _ in range(calls)])
        return web.Response(text="Done.")

    return met, play({"url": stack.enter_context(in_background(service(handle))), **(agent or {})}, **scenario)


def proxy_in_sweep(live, stack):
    return url_agent(stack, "/orders/A1", None, TOOL_CALLS, tools=http_tool(live, stack)[1], **TOOL_SCRIPT)


def plain_tools_in_sweep(stack):
    tools = {"get_order": {"mock": counting_tool()}}
    return url_agent(stack, "/tools/get_order", {"order_id": "A1"}, TOOL_CALLS, tools=tools, **TOOL_SCRIPT)


def alone(path, body, calls, **options):
    async def run():
        async with proxied(**options) as url:
            episode = {"X-Chaosbench-Episode": "one"}
            return [await callers.await_aiohttp(aiohttp, url + path, body, episode) for _ in range(calls)]

    return asyncio.run(run()), *recorded()


def proxy_alone(live, stack):
    return alone("/orders/A1", None, TOOL_CALLS, scenario={"tools": http_tool(live, stack)[1], **TOOL_SCRIPT})


def mcp_in_process(transport, mode, stack):
    met = []
    declared = stack.enter_context(in_background(mcp_shop.shop_over_http())) if transport == "http" else True

    async def agent(instruction):
        met.extend(await callers.await_mcp(declared if transport == "http" else mcp_shop.shop(), mode, TOOL_CALLS))
        return "Done."

    return met, play(agent, {"get_order": {"mcp": declared, "live": True}}, **TOOL_SCRIPT)


def mcp_http_alone(mode, json_response, stack):
    async def run():
        async with (
            mcp_shop.shop_over_http(json_response=json_response) as real,
            proxied(upstream=real, scenario=TOOL_SCRIPT) as url,
        ):
            return await callers.await_mcp(f"{url}/_chaosbench/e/one", mode, TOOL_CALLS)

    return asyncio.run(run()), *recorded()


def mcp_stdio_alone(mode, stack):
    arguments = [*COMMAND[1:], "proxy", str(write("s.json", TOOL_SCRIPT)), "--ratio", "0", "--out", "run", "--", *SHOP]
    server = StdioServerParameters(command=COMMAND[0], args=arguments, env={"CHAOSBENCH_MASK_KEY": "tests"})
    return asyncio.run(callers.await_mcp(server, mode, TOOL_CALLS)), *recorded()


def mcp_in_sweep(transport, mode, live, stack):
    if not live:
        tool = {"mock": counting_tool()}
    else:
        server = SHOP if transport == "stdio" else stack.enter_context(in_background(mcp_shop.shop_over_http()))
        tool = {"mcp": server, "live": True}
    agent = {"command": [sys.executable, callers.__file__, transport, mode], "env": {"MET": "met.json"}}
    episode = play(agent, {"get_order": tool}, task={"instruction": str(TOOL_CALLS)}, **TOOL_SCRIPT)
    assert episode.error is None
    return json.loads(Path("met.json").read_bytes()), episode


ANSWERED = {"mocked": False, "live": True}
TOOL_ADAPTERS = {
    "handed": partial(handed, False),
    "handed async": partial(handed, True),
    **{f"function {how}": partial(function, False, live) for how, live in ANSWERED.items()},
    **{f"function async {how}": partial(function, True, live) for how, live in ANSWERED.items()},
    **{f"{name} {how}": partial(http_client, name, live) for name in CLIENTS for how, live in ANSWERED.items()},
    **{f"proxy alone {how}": partial(proxy_alone, live) for how, live in ANSWERED.items()},
    **{f"proxy in a sweep {how}": partial(proxy_in_sweep, live) for how, live in ANSWERED.items()},
    "tools URL": plain_tools_in_sweep,
    "mcp in process memory auto": partial(mcp_in_process, "memory", "auto"),
    **{f"mcp in process http {mode}": partial(mcp_in_process, "http", mode) for mode in MODES},
    **{f"mcp alone http {mode} events": partial(mcp_http_alone, mode, False) for mode in MODES},
    **{f"mcp alone http {mode} json": partial(mcp_http_alone, mode, True) for mode in MODES},
    **{f"mcp alone stdio {mode}": partial(mcp_stdio_alone, mode) for mode in MODES},
    **{
        f"mcp in a sweep {by} {mode}": partial(mcp_in_sweep, by, mode, True)
        for by in ("http", "stdio")
        for mode in MODES
    },
    "mcp mocks http auto": partial(mcp_in_sweep, "http", "auto", False),
    "mcp mocks stdio legacy": partial(mcp_in_sweep, "stdio", "legacy", False),
}


def played(adapter):
    with ExitStack() as stack:
        met, episode = adapter(stack)
    assert (episode.error, episode.setup_problems) == (None, ())
    steps = [step for step in episode.steps if step.tool_name]
    return list(zip(met, steps, strict=True))


def value_in(met):
    assert met[0] == "answer"
    return as_data(as_text(met[1]))


def check_tool_fault(fault, before, faulted, after):
    met, step = faulted
    runs, failure = FAILING.get(fault, (True, None))
    so_far = value_in(before[0])["runs"]
    assert (step.fault, step.ran, step.took_effect) == (fault, runs, runs)
    assert value_in(after[0]) == mcp_shop.order(so_far + runs + 1)
    assert (after[1].fault, after[1].ok) == (None, True)
    if failure:
        assert (met, step.ok) == (failure, False)
    elif fault == "latency":
        assert value_in(met) == mcp_shop.order(so_far + 1)
        assert step.latency_ms >= WAIT * 900
    else:
        assert value_in(met) != mcp_shop.order(so_far + 1)
        if fault == "lone_surrogate":
            assert "ud83d" in str(list((json.loads(met[1]) if isinstance(met[1], str) else met[1]).values()))
        else:
            assert [step.output_digest] == Redactor().digests([as_text(met[1])])
        assert json.loads(step.original_digest) == mcp_shop.order(so_far + 1)


def each_fault(channel, check, calls):
    for place, fault in enumerate(built_in(channel)):
        try:
            check(fault, *calls[2 * place : 2 * place + 3])
        except AssertionError as failure:
            failure.add_note(f"The fault was {fault}.")
            raise


@pytest.mark.parametrize("adapter", TOOL_ADAPTERS)
def test_every_tool_fault(adapter):
    each_fault("tool", check_tool_fault, played(TOOL_ADAPTERS[adapter]))


def model_adapter(name, streamed, stack):
    runs = count(1)

    def say(asked):
        return Say(f"This is run {next(runs)}, in which I look the order up.", [("get_order", {"order_id": "A1"})])

    model = stack.enter_context(ModelServer(say))
    body = {"model": "m", "messages": [{"role": "user", "content": "Hello"}], "stream": streamed}
    if name == "proxy alone":
        return alone("/v1/chat/completions", body, MODEL_CALLS, upstream=model.origin, scenario=MODEL_SCRIPT)
    if name == "proxy in a sweep":
        path = f"/via/{model.url.removeprefix('http://')}/chat/completions"
        return url_agent(stack, path, body, MODEL_CALLS, {"base_urls": {"MODEL_URL": model.url}}, **MODEL_SCRIPT)
    return client_in_process(name, f"{model.url}/chat/completions", body, {}, MODEL_SCRIPT, MODEL_CALLS)


def said_in(met):
    """The text of a chat completion, streamed or not, and its tool calls."""
    assert met[0] == "answer"
    if met[1].startswith("{"):
        parts = [json.loads(met[1])["choices"][0]["message"]]
    else:
        events = [json.loads(line[6:]) for line in met[1].splitlines() if line.startswith("data: {")]
        parts = [choice["delta"] for event in events for choice in event["choices"]]
    functions = [call["function"] for part in parts for call in part.get("tool_calls") or ()]
    calls = "".join(function.get("name", "") + function.get("arguments", "") for function in functions)
    return "".join(part.get("content") or "" for part in parts), calls


def check_model_fault(fault, before, faulted, after):
    def clean(run):
        return f"This is run {run}, in which I look the order up.", 'get_order{"order_id": "A1"}'

    met, step = faulted
    runs, failure = FAILING.get(fault, (True, None))
    so_far = int(said_in(before[0])[0].split()[3].rstrip(","))
    assert (step.fault, step.ran) == (fault, runs)
    assert said_in(after[0]) == clean(so_far + runs + 1)
    if failure:
        assert met == failure
    else:
        assert said_in(met) != clean(so_far + 1)


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("adapter", [*CLIENTS, "proxy alone", "proxy in a sweep"])
def test_every_model_fault(adapter, streamed):
    each_fault("model", check_model_fault, played(partial(model_adapter, adapter, streamed)))
