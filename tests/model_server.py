"""A scripted model on loopback that speaks every model API that chaosbench recognises, streamed or not.

    def script(asked):
        if not asked.results:
            return Say(calls=[("get_order", {"order_id": "A1"})], thinking="I need the order.")
        return f"It says {asked.results[-1]}"

    with ModelServer(script) as server:
        OpenAI(base_url=server.url, api_key="k"), Anthropic(base_url=server.origin, api_key="k")  # or server.env

A script is sync or async, and returns text, a Say, a Refuse or a Raw. `server.asked` lists what it was asked.
Requests to any other path go to `server.other`.
"""

import asyncio
import inspect
import json
import socket
import threading
import time
from dataclasses import dataclass, field
from itertools import count

from aiohttp import web

from chaosbench.attach.http.exchange import Request
from chaosbench.attach.models.recognition import APIS


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments)
    thinking: str = ""
    tokens: tuple = (10, 5)  # in, out
    midway: object = None  # an async function, awaited halfway through a stream


@dataclass
class Refuse:
    status: int
    message: str = "refused"
    retry_after: float | None = None


@dataclass
class Raw:
    """Exactly this: an object as JSON, or a list as a stream of server-sent events, where bytes go as they are."""

    body: object
    status: int = 200
    content_type: str = "text/event-stream"  # of a stream
    cut: bool = False  # the connection breaks after it


class Asked:
    """A request, in the same terms for every API."""

    def __init__(self, api, body, request):
        self.api, self.body, self.headers, self.at = api, body, request.headers, time.time()
        self.method, self.path = request.method, request.raw_path
        self.tools = [tool.get("function", tool).get("name") for tool in body.get("tools") or ()]
        self.user_turns, self.results = [], []  # `results` are the tools' texts since the user last spoke
        items = body.get("messages") or body.get("input") or []
        items = items.get("messages", []) if isinstance(items, dict) else items
        for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
            content = item.get("content")
            results = [part["content"] for part in content or () if isinstance(part, dict) and "tool_use_id" in part]
            if item.get("role") == "tool" or item.get("type") == "function_call_output":
                results = [item.get("output", content)]
            if results:
                self.results += map(_text, results)
            elif item.get("role") == "user":
                self.user_turns.append(_text(content))
                self.results = []
        self.user = self.user_turns[-1] if self.user_turns else ""


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class ModelServer:
    def __init__(self, script=lambda asked: "Done."):
        self.script = script
        self.other = lambda asked: Raw({}, 404)
        self.asked = []
        self._ids = count(1)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.origin}/v1"
        self.env = {"OPENAI_BASE_URL": self.url, "ANTHROPIC_BASE_URL": self.origin}
        self.env |= {"OPENAI_API_KEY": "scripted-model-key", "ANTHROPIC_API_KEY": "scripted-model-key"}
        started = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener, started)), daemon=True)
        self._thread.start()
        assert started.wait(30)
        return self

    def __exit__(self, *details):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(30)

    async def _serve(self, listener, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        runner = web.ServerRunner(web.Server(self._handle, access_log=None), shutdown_timeout=0.2)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        started.set()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request):
        api = next((api for api in APIS if api.fits(request.path)), None)
        content = await request.content.read()
        fields = json.loads(content) if content and (api or request.content_type == "application/json") else {}
        asked = Asked(type(api).__name__.lower() if api else "other", fields, request)
        asked.content = content
        self.asked.append(asked)
        say = (self.script if api else self.other)(asked)
        say = await say if inspect.isawaitable(say) else say
        if isinstance(say, Raw):
            return await _send_raw(say, request)
        if isinstance(say, Refuse):
            refusal = api.refusal(say.status, say.message, say.retry_after)
            return web.Response(status=refusal.status, body=refusal.body, headers=refusal.headers)
        say, api = Say(say) if isinstance(say, str) else say, api.set_up_for(fields)
        calls = [
            {"id": f"call_{next(self._ids)}", "name": name, "arguments": json.dumps(arguments)}
            for name, arguments in say.calls
        ]
        blank = api.blank(f"reply_{next(self._ids)}", api.model_of(request.path, fields), *say.tokens)
        if say.thinking:
            _think(asked.api, blank, say.thinking)
        body = api.write(blank, {"text": say.text, "tool_calls": calls, "stop": "end"})
        if not api.is_streamed(Request("POST", request.path, request.headers), fields):
            response = web.json_response(body)
            response.enable_compression()
            return response
        if api.asking_for_usage(asked.body):
            del body["usage"]
        response = web.StreamResponse(headers={"content-type": api.stream_type})
        await response.prepare(request)
        frames = api.frames(api.events(body))
        for index, frame in enumerate(frames):
            if say.midway and index == len(frames) // 2:
                await say.midway()
            await response.write(frame)
        return response


async def _send_raw(raw, request):
    if isinstance(raw.body, dict):
        return web.json_response(raw.body, status=raw.status)
    response = web.StreamResponse(status=raw.status, headers={"content-type": raw.content_type})
    await response.prepare(request)
    for event in raw.body:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        await response.write(event if isinstance(event, bytes) else f"{name}data: {json.dumps(event)}\n\n".encode())
    if raw.cut:
        request.transport.close()
    return response


def _think(api, blank, thinking):
    match api:
        case "chat" | "dashscope":
            blank.get("output", blank)["choices"][0]["message"]["reasoning_content"] = thinking
        case "messages":
            blank["content"] = [{"type": "thinking", "thinking": thinking, "signature": "signed"}]
        case "responses":
            blank["output"] = [
                {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": thinking}]}
            ]
        case "gemini":
            blank["candidates"][0]["content"] = {"parts": [{"text": thinking, "thought": True}]}
        case "converse":
            thought = {"reasoningText": {"text": thinking, "signature": "signed"}}
            blank["output"]["message"]["content"] = [{"reasoningContent": thought}]
