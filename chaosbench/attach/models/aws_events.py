"""Amazon's binary event stream: each frame has two lengths, a checksum, typed headers, a payload and a checksum."""

from struct import pack, unpack_from
from zlib import crc32

_PRELUDE, _CHECKSUM = 12, 4
_STRING = 7
_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # of a header's value, by type; the others give their own


class AwsSplitter:
    """Cuts a stream into whole frames, however it arrives."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, piece: bytes) -> list[bytes]:
        pending, frames = self._pending, []
        pending += piece
        while len(pending) >= _PRELUDE and _PRELUDE < (size := int.from_bytes(pending[:4])) <= len(pending):
            frames.append(pending.take_bytes(size))
        return [*frames, pending.take_bytes()] if pending and not piece else frames


def opened(frame: bytes) -> tuple[dict[str, str], bytes] | None:
    """A frame's text headers and its payload, or None if it is damaged."""
    if len(frame) < _PRELUDE + _CHECKSUM or crc32(frame[:-_CHECKSUM]) != int.from_bytes(frame[-_CHECKSUM:]):
        return None
    headers, place = {}, _PRELUDE
    end = min(_PRELUDE + unpack_from(">I", frame, 4)[0], len(frame) - _CHECKSUM)
    while place < end and (typed_at := place + 1 + frame[place]) < end:
        name, kind, place = frame[place + 1 : typed_at], frame[typed_at], typed_at + 1
        if (size := _SIZES.get(kind)) is None:
            size, place = int.from_bytes(frame[place : place + 2]), place + 2
        if kind == _STRING:
            headers[name.decode(errors="replace")] = frame[place : place + size].decode(errors="replace")
        place += size
    return headers, frame[end:-_CHECKSUM]


def framed(headers: dict[str, str], payload: bytes) -> bytes:
    pairs = ((name.encode(), value.encode()) for name, value in headers.items())
    packed = b"".join(bytes([len(name)]) + name + pack(">BH", _STRING, len(value)) + value for name, value in pairs)
    lengths = pack(">II", _PRELUDE + len(packed) + len(payload) + _CHECKSUM, len(packed))
    frame = lengths + crc32(lengths).to_bytes(_CHECKSUM) + packed + payload
    return frame + crc32(frame).to_bytes(_CHECKSUM)
