"""A scripted model on loopback that speaks Chat Completions, Responses and Anthropic Messages, streamed or not.

    def script(asked):
        if not asked.results:
            return Say(calls=[("get_order", {"order_id": "A1"})], thinking="I need the order.")
        return f"It says {asked.results[-1]}"

    with ModelServer(script) as server:
        OpenAI(base_url=server.url, api_key="k"), Anthropic(base_url=server.origin, api_key="k")  # or server.env

A script is sync or async, and returns text, a Say or a Refuse. `server.asked` lists what it was asked.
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

from chaosbench.attach.http.events import encoded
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


class Asked:
    """A request, in the same terms for every API."""

    def __init__(self, api, body, headers):
        self.api, self.body, self.headers, self.at = api, body, headers, time.time()
        self.tools = [tool.get("function", tool).get("name") for tool in body.get("tools") or ()]
        self.user_turns, self.results = [], []  # `results` are the tools' texts since the user last spoke
        items = body.get("messages") or body.get("input") or []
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
        api = next((api for api in APIS if request.path.endswith(api.path)), None)
        if api is None:
            return web.Response(status=404)
        asked = Asked(type(api).__name__.lower(), json.loads(await request.content.read()), request.headers)
        self.asked.append(asked)
        say = self.script(asked)
        say = await say if inspect.isawaitable(say) else say
        if isinstance(say, Refuse):
            return web.json_response(api.error(say.status, say.message), status=say.status)
        say = Say(say) if isinstance(say, str) else say
        calls = [
            {"id": f"call_{next(self._ids)}", "name": name, "arguments": json.dumps(arguments)}
            for name, arguments in say.calls
        ]
        blank = {"id": f"reply_{next(self._ids)}", "model": asked.body.get("model"), **_blank(asked.api, say)}
        body = api.write(blank, {"text": say.text, "tool_calls": calls, "stop": "end"})
        if not asked.body.get("stream"):
            response = web.json_response(body)
            response.enable_compression()
            return response
        if api.asking_for_usage(asked.body):
            del body["usage"]
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        frames = encoded(api.events(body))
        for index, frame in enumerate(frames):
            if say.midway and index == len(frames) // 2:
                await say.midway()
            await response.write(frame)
        return response


def _blank(api, say):
    sent, received = say.tokens
    if api == "chat":
        message = {"role": "assistant"} | ({"reasoning_content": say.thinking} if say.thinking else {})
        usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
        return {"object": "chat.completion", "created": 1, "choices": [{"message": message}], "usage": usage}
    usage = {"input_tokens": sent, "output_tokens": received}
    if api == "messages":
        content = [{"type": "thinking", "thinking": say.thinking, "signature": "signed"}] if say.thinking else []
        return {"type": "message", "role": "assistant", "content": content, "stop_sequence": None, "usage": usage}
    usage |= {"total_tokens": sent + received, "output_tokens_details": {"reasoning_tokens": 0}}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    summary = [{"type": "summary_text", "text": say.thinking}]
    output = [{"type": "reasoning", "id": "rs_1", "summary": summary}] if say.thinking else []
    settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {"object": "response", "created_at": 1, "output": output, "usage": usage, **settings}
