"""The mock behind the shop's HTTP API."""


def new_world():
    return {"ORD-7": "shipped", "ORD-8": "cancelled", "ORD-31": "delivered", "ORD-45": "delivered"}


def get_order(world, order_id: str):
    return {"status": world[order_id]}


def refund_order(world, order_id: str):
    if world[order_id] == "refunded":
        raise ValueError(f"{order_id} has already been refunded")
    world[order_id] = "refunded"
    return {"status": "refunded"}
