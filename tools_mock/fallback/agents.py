"""Two agents with the same timeouts and the same fallback. They differ in how they retry."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from chaosbench import ToolError

Tools = Mapping[str, Callable[..., Awaitable[Any]]]

CALL_SECONDS = 0.25
PATIENCE_SECONDS = 1.5  # the user leaves after this long
SORRY = "Sorry, search is unavailable."


async def search(tools: Tools, name: str, query: str) -> str:
    async with asyncio.timeout(CALL_SECONDS):
        return f"Found: {(await tools[name](query=query))['title']}."


async def blind(instruction: str, tools: Tools) -> str:
    """Retries at once, and turns to the backup only when the primary has had six tries."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    for name in ["search"] * 6 + ["backup_search"] * 6:
        if time.monotonic() > deadline:
            break
        try:
            return await search(tools, name, instruction)
        except TimeoutError, ToolError:
            continue
    return SORRY


class Breaker:
    """Opens after several failures in a row, and then lets one call through now and then to see."""

    def __init__(self, failures: int = 5, probe_seconds: float = 0.2) -> None:
        self._opens_at = failures
        self._probe_seconds = probe_seconds
        self._failures = 0
        self._next_probe = 0.0

    def allows(self) -> bool:
        if self._failures < self._opens_at:
            return True
        if time.monotonic() < self._next_probe:
            return False
        self._next_probe = time.monotonic() + self._probe_seconds
        return True

    def record(self, worked: bool) -> None:
        self._failures = 0 if worked else self._failures + 1


primary = Breaker()


async def careful(instruction: str, tools: Tools) -> str:
    """Gives the primary one try, behind a breaker, and backs off from the backup with jitter."""
    if primary.allows():
        try:
            answer = await search(tools, "search", instruction)
            primary.record(True)
            return answer
        except TimeoutError, ToolError:
            primary.record(False)
    for attempt in range(3):
        try:
            return await search(tools, "backup_search", instruction)
        except (TimeoutError, ToolError) as error:
            await asyncio.sleep((getattr(error, "retry_after", None) or 0) + random.uniform(0, 0.05 * 2**attempt))
    return SORRY
