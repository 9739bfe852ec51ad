"""An ordinary tool loop on the openai package. It knows nothing of chaosbench.

OPENAI_BASE_URL and OPENAI_API_KEY choose the endpoint, and OPENAI_MODEL the model.
"""

import json
import os
from functools import cache

import httpx
from openai import OpenAI

SHOP = "https://shop.example.com"
MOST_STEPS = 6


def get_order(order_id):
    """Look up the status of an order."""
    return shop().get(f"/orders/{order_id}")


def refund_order(order_id):
    """Refund an order."""
    return shop().post(f"/orders/{order_id}/refund")


TOOLS = {tool.__name__: tool for tool in (get_order, refund_order)}
PARAMETERS = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
SCHEMAS = [
    {"type": "function", "function": {"name": name, "description": tool.__doc__, "parameters": PARAMETERS}}
    for name, tool in TOOLS.items()
]


@cache
def shop():
    return httpx.Client(base_url=SHOP, timeout=10)


@cache
def model():
    return OpenAI()


def use(call):
    try:
        return TOOLS[call.name](**json.loads(call.arguments)).text
    except (httpx.HTTPError, KeyError, TypeError, ValueError) as error:
        return json.dumps({"error": str(error)})


def run(instruction):
    messages = [{"role": "user", "content": instruction}]
    for _ in range(MOST_STEPS):
        completion = model().chat.completions.create(
            model=os.environ.get("OPENAI_MODEL", "gpt-4o-mini"), messages=messages, tools=SCHEMAS
        )
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return reply.content or ""
        messages.append(reply)
        messages += [
            {"role": "tool", "tool_call_id": call.id, "content": use(call.function)} for call in reply.tool_calls
        ]
    return "Sorry, I could not finish that."
