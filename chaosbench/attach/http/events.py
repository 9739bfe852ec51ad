"""Server-sent events, as model APIs and MCP use them."""

import re
from collections.abc import Iterable
from typing import Any

from chaosbench.trace.text import as_data, as_text

_END = re.compile(rb"\r?\n\r?\n|\r\r")


class Splitter:
    """Cuts a stream into whole events, however it arrives."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def __len__(self) -> int:
        """The bytes of an event that is not whole yet."""
        return len(self._pending)

    def feed(self, piece: bytes) -> list[bytes]:
        """The events that this piece completes, byte for byte. An empty piece ends the stream."""
        searched = max(0, len(self._pending) - 3)
        self._pending += piece
        ends = [match.end() for match in _END.finditer(self._pending, searched)] if piece else [len(self._pending)]
        events = [bytes(self._pending[start:end]) for start, end in zip([0, *ends], ends, strict=False) if end > start]
        del self._pending[: ends[-1] if ends else 0]
        return events


def data_of(event: bytes) -> object:
    """Decoded JSON, or text."""
    lines = [line[5:].strip() for line in event.splitlines() if line.startswith(b"data:")]
    return as_data(b"\n".join(lines).decode(errors="replace"))


def encoded(events: Iterable[dict[str, Any] | str]) -> list[bytes]:
    frames = []
    for event in events:
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        frames.append(f"{name}data: {as_text(event)}\n\n".encode(errors="replace"))
    return frames
