"""Mock tools. Each episode gets a new world; the agent never sees the `world` parameter."""

from typing import Any

from faker import Faker

from chaosbench import ToolError


def new_world(fake: Faker) -> dict[str, Any]:
    order = {"id": "ORD-1001", "status": "delivered", "total": 59.9, "email": fake.email()}
    return {"orders": {order["id"]: order}, "refunds": [], "keys": set()}


def get_order(world: dict[str, Any], order_id: str) -> dict[str, Any]:
    """Look up an order."""
    if order_id not in world["orders"]:
        raise ToolError(f"there is no order {order_id}", status=404)
    return dict(world["orders"][order_id])


def refund(world: dict[str, Any], order_id: str, amount: float, key: str | None = None) -> dict[str, Any]:
    """Refund an order. Calls that share a key pay out once."""
    if key is None or key not in world["keys"]:
        world["refunds"].append(amount)
        world["keys"].add(key)
    return {"status": "refunded", "amount": amount}


def refunded_once(world: dict[str, Any]) -> bool:
    return len(world["refunds"]) == 1
