"""An agent on the openai client: three calls with a 40 KB prompt. As a script, the model that it calls, on a port."""

import json
import sys
from functools import cache
from itertools import count

from workload import EXPECTED

PROMPT = "".join(f"Rule {number}: be brief, be kind, and check the order before you act.\n" for number in range(660))
_serial = count()


@cache
def _client():
    from openai import AsyncOpenAI

    return AsyncOpenAI()


async def agent(instruction):
    messages = [{"role": "system", "content": PROMPT}, {"role": "user", "content": instruction}]
    for _ in range(3):
        reply = await _client().chat.completions.create(model="gpt-4o-mini", messages=messages)
        said = reply.choices[0].message.content
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": "Go on."}]
    return said


def serve(port):
    from aiohttp import web

    async def complete(request):
        await request.read()
        message = {"role": "assistant", "content": f"All {EXPECTED}, {next(_serial)}."}
        body = {
            "id": "1",
            "object": "chat.completion",
            "model": "gpt-4o-mini",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10_000, "completion_tokens": 10, "total_tokens": 10_010},
        }
        return web.Response(text=json.dumps(body), content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, host="127.0.0.1", port=int(port), print=None)


if __name__ == "__main__":
    serve(sys.argv[1])
