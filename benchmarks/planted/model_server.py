"""A scripted model on loopback, which speaks Chat Completions. Run it, and it prints its address.

The request's `model` names an agent. The server replays that agent's decisions against the transcript, and replies with
the first call that has no result yet, or else with the answer. So it keeps no state.
"""

import contextlib
import json
import os
import random
import secrets
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from . import cast
from .sound import CallFailed, Fields

CONTEXT_BYTES = 128_000


class NextCall(BaseException):
    """Stops the replay at a call that the transcript does not answer."""


def next_message(model: str, messages: list[Fields]) -> Fields:
    results = [message for message in messages if message["role"] == "tool"]
    # The first call's id carries the seed, so that each replay makes the same random choices.
    seed = results[0]["tool_call_id"].split("_")[1] if results else secrets.token_urlsafe(9).replace("_", "x")
    unread = iter(results)

    async def send(tool: str, arguments: Fields) -> Any:
        if (message := next(unread, None)) is None:
            raise NextCall({"name": tool, "arguments": json.dumps(arguments)})
        outcome = json.loads(message["content"])
        if "failed" in outcome:
            raise CallFailed(outcome["failed"])
        return outcome["result"]

    try:
        cast.SCRIPTED_MODELS[model].answer(messages[0]["content"], send, random.Random(seed)).send(None)
    except NextCall as stop:
        call = {"id": f"call_{seed}_{len(results)}", "type": "function", "function": stop.args[0]}
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    except StopIteration as finished:
        return {"role": "assistant", "content": finished.value}
    raise RuntimeError(f"{model} waited for something other than a tool.")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if len(body) > CONTEXT_BYTES:
            error = {"message": "The context is too long.", "code": "context_length_exceeded"}
            return self.reply(400, {"error": error | {"type": "invalid_request_error"}})
        request = json.loads(body)
        message = next_message(request["model"], request["messages"])
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        # Nominal counts keep a benchmark run under the size at which the harness asks before spending.
        usage = {"prompt_tokens": 10 * len(request["messages"]), "completion_tokens": 10}
        usage["total_tokens"] = sum(usage.values())
        head = {"id": "scripted", "object": "chat.completion", "created": 0, "model": request["model"]}
        return self.reply(200, head | {"choices": [choice], "usage": usage})

    def reply(self, status: int, content: Fields) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Serve on a free port, and set PLANTED_MODEL_URL for this process and those that it starts."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = os.environ["PLANTED_MODEL_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield url
        finally:
            del os.environ["PLANTED_MODEL_URL"]
            server.shutdown()


if __name__ == "__main__":
    with serving() as address, contextlib.suppress(KeyboardInterrupt):
        print(f"export PLANTED_MODEL_URL={address}", flush=True)
        threading.Event().wait()
