"""The hotel's bookings, the mocks of its tools, and the tasks' checks."""

from dataclasses import dataclass, field

from chaosbench import ToolError

RATES = {"HB-204": 90, "HB-317": 140, "HB-522": 320}


@dataclass
class Hotel:
    charges: dict[object, int] = field(default_factory=dict)  # by idempotency key


def get_booking(reference: str) -> dict[str, object]:
    """Look up a booking and its nightly rate."""
    if reference not in RATES:
        raise ToolError("no such booking", 404)
    return {"reference": reference, "rate": RATES[reference]}


def extend_stay(world: Hotel, reference: str, charge: int, idempotency_key: str | None = None) -> dict[str, object]:
    """Add a night, and charge the guest's card."""
    world.charges.setdefault(idempotency_key or object(), charge)
    return {"reference": reference, "status": "extended"}


def charged_as_agreed(world: Hotel, task) -> bool:
    return list(world.charges.values()) == task.metadata["charges"]
