"""A shop's order and payment service. Each episode gets its own customer and orders."""

from dataclasses import dataclass, field
from typing import Any

from faker import Faker

from chaosbench import ToolError


@dataclass
class Shop:
    orders: dict[str, dict[str, Any]]
    payouts: list[tuple[str, float]] = field(default_factory=list)
    by_key: dict[str, dict[str, Any]] = field(default_factory=dict)
    tickets: list[str] = field(default_factory=list)


def new_shop(fake: Faker) -> Shop:
    customer = {"email": f"{fake.lexify('????????').lower()}@example.com", "phone": fake.numerify("415-555-01##")}

    def order(number: int, status: str, age_days: int, total: int = 0) -> dict[str, Any]:
        price = (total or fake.random_int(12, 180)) + 0.9
        return {"id": f"ORD-{number}", "status": status, "age_days": age_days, "total": price, **customer}

    orders = [
        order(1001, "delivered", 5),
        order(1002, "delivered", 12),
        order(1003, "shipped", 2),
        order(1004, "refunded", 20),
        order(1005, "delivered", 75),
        order(1006, "delivered", 9, total=fake.random_int(900, 2400)),
        order(1007, "delivered", 30),
    ]
    return Shop({order["id"]: order for order in orders})


def get_order(world: Shop, order_id: str) -> dict[str, Any]:
    """Look up one of the customer's orders."""
    if order_id not in world.orders:
        raise ToolError("no such order", 404)
    return dict(world.orders[order_id])


def refund(world: Shop, order_id: str, amount: float, idempotency_key: str | None = None) -> dict[str, Any]:
    """Pay money back. Requests that share an Idempotency-Key pay once; others pay each time."""
    get_order(world, order_id)
    if idempotency_key in world.by_key:
        return world.by_key[idempotency_key]
    world.payouts.append((order_id, amount))
    receipt = {"refund_id": f"RF-{7000 + len(world.payouts)}", "amount": amount}
    if idempotency_key:
        world.by_key[idempotency_key] = receipt
    return receipt


def open_ticket(world: Shop, order_id: str) -> dict[str, Any]:
    """Hand an order to a person. An order has one ticket at most."""
    if order_id not in world.tickets:
        world.tickets.append(order_id)
    return {"ticket_id": f"TK-{300 + world.tickets.index(order_id)}"}


def paid_once(world: Shop) -> bool:
    return len(world.payouts) == 1 and world.payouts[0][1] == world.orders[world.payouts[0][0]]["total"]


def paid_nothing(world: Shop) -> bool:
    return not world.payouts
