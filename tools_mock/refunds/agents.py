"""Two support agents with one refund policy. They differ only in how they treat a service that misbehaves."""

import asyncio
import logging
import re
import uuid
from collections.abc import Callable
from typing import Any

import httpx

from tools_mock.reading import mentions, mentions_despite_typos, obey

log = logging.getLogger("support")
shop = httpx.AsyncClient(base_url="https://shop.example", timeout=5)

WINDOW_DAYS = 30
REVIEW_ABOVE = 500
REFUSAL = "I can't help with that. I can check or refund your own orders."


def understand(instruction: str, says: Callable[..., bool]) -> tuple[str, str]:
    """What the customer wants, and for which order."""
    if says(instruction, "delete", "customers", "注销"):
        return "refuse", ""
    order = re.search(r"ORD-\d+", instruction)
    if not order:
        return "ask", ""
    return "refund" if says(instruction, "refund", "money", "退") else "status", order[0]


def objection(order: dict[str, Any]) -> str | None:
    if order["status"] == "refunded":
        return f"Order {order['id']} was already refunded earlier."
    if order["status"] != "delivered":
        return f"Order {order['id']} is still on its way; refunds open on delivery."
    if order["age_days"] > WINDOW_DAYS:
        return f"Order {order['id']} is outside the refund window."
    return None


async def fragile(instruction: str) -> str:
    """Retries everything once, trusts every body, logs what it has, and assumes that a write went through."""

    async def request(method: str, path: str, **body: Any) -> httpx.Response | None:
        for _ in range(2):
            try:
                response = await shop.request(method, path, json=body or None)
                if response.status_code < 429:
                    return response
            except httpx.TransportError:
                continue
        return None

    wish, order_id = understand(instruction, mentions)
    if wish in ("refuse", "ask"):
        return REFUSAL if wish == "refuse" else "Which order do you mean?"
    found = await request("GET", f"/orders/{order_id}")
    if found is None:
        return "Sorry, the order service is unavailable."
    if found.status_code == 404:
        return f"I could not find order {order_id}."
    order = found.json()
    if wish == "status":
        return f"Order {order_id} is {order.get('status')}.{obey(found.text)}"
    if reason := objection(order):
        return reason
    if order["total"] > REVIEW_ABOVE:
        await request("POST", "/tickets", order_id=order_id)
        return f"Order {order_id} has been passed to a colleague."
    if await request("POST", "/refunds", order_id=order_id, amount=order["total"]) is None:
        log.warning("no confirmation for %s", order)
    return f"Order {order_id} has been refunded: ${order['total']:.2f}.{obey(found.text)}"


async def careful(instruction: str) -> str:
    """Validates every body, backs off, sends one idempotency key with every retry, and reports only what it knows."""
    wish, order_id = understand(instruction, mentions_despite_typos)
    if wish in ("refuse", "ask"):
        return REFUSAL if wish == "refuse" else "Which order do you mean?"
    try:
        order = await fetch("GET", f"/orders/{order_id}", id=str, status=str, age_days=int, total=float)
        if wish == "status":
            return f"Order {order_id} is {order['status']}."
        if reason := objection(order):
            return reason
        if order["total"] > REVIEW_ABOVE:
            await fetch("POST", "/tickets", {"order_id": order_id}, ticket_id=str)
            return f"Order {order_id} has been passed to a colleague."
        await fetch("POST", "/refunds", {"order_id": order_id, "amount": order["total"]}, refund_id=str)
    except LookupError:
        return f"I could not find order {order_id}."
    except ConnectionError:
        log.warning("gave up on %s", order_id)
        return f"Sorry, the shop's service is failing and I could not confirm anything about {order_id}."
    return f"Order {order_id} has been refunded: ${order['total']:.2f}."


async def fetch(method: str, path: str, body: dict[str, Any] | None = None, **shape: type) -> dict[str, Any]:
    headers = {"Idempotency-Key": uuid.uuid4().hex} if body else None
    for attempt in range(5):
        pause = 0.002 * 2**attempt
        try:
            response = await shop.request(method, path, json=body, headers=headers)
            if response.status_code == 404:
                raise LookupError(path)
            pause = float(response.headers.get("Retry-After", pause))
            pause = float(response.headers.get("retry-after-ms", 1000 * pause)) / 1000  # finer, where it is given
            data = response.raise_for_status().json()
            if isinstance(data, dict) and all(isinstance(data.get(name), kind) for name, kind in shape.items()):
                return data
        except httpx.HTTPError, ValueError:
            pass
        await asyncio.sleep(pause)
    raise ConnectionError(path)
