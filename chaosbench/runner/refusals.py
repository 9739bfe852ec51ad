"""What a run does when containment has stopped something."""

from collections.abc import Callable
from typing import Any

from chaosbench.engine.link import Resource
from chaosbench.errors import Refused


class Refusals(Resource):
    """Stops the run at the first one, unless it is given a list to collect them in."""

    def __init__(self, collected: list[str] | None = None) -> None:
        self._collected = collected

    def handle(self, worker: int, payload: str, reply: Callable[[Any], None]) -> None:
        if self._collected is None:
            raise Refused(payload, "Nothing more was run. `chaosbench check` lists all that one episode reaches for.")
        self._collected.append(payload)
