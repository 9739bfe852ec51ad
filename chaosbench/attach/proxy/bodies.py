"""Bodies of any size pass as streams. Rules and faults see a bounded, decoded copy."""

import asyncio
import zlib
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b

from aiohttp import StreamReader

from chaosbench.attach.http.exchange import MOST_BODY

_ZLIB_OR_GZIP = zlib.MAX_WBITS | 32


async def read_start(stream: StreamReader, seconds: float | None = None) -> bytes:
    """The whole body, or what came before MOST_BODY or `seconds` was passed. The rest stays in the stream."""
    if stream.is_eof():
        return stream.read_nowait()
    start = bytearray()
    limit = asyncio.timeout(seconds)
    try:
        async with limit:
            while len(start) <= MOST_BODY and (chunk := await stream.readany()):
                start += chunk
    except TimeoutError:
        if not limit.expired():
            raise
    return bytes(start)


def decoded(body: bytes, headers: Mapping[str, str]) -> bytes:
    """At most MOST_BODY of it, without gzip or deflate."""
    if body and headers.get("Content-Encoding", "").lower() in ("gzip", "deflate"):
        with suppress(zlib.error):
            return zlib.decompressobj(_ZLIB_OR_GZIP).decompress(body, MOST_BODY)
    return body[:MOST_BODY]


def text_of(body: bytes) -> str:
    """Binary data can't be redacted, so a description stands for it."""
    if b"\0" not in body:
        try:
            return body.decode()
        except UnicodeDecodeError as error:
            if error.reason == "unexpected end of data":
                return body[: error.start].decode()
    return f"<binary, {len(body):,} bytes seen, hash {blake2b(body, digest_size=6).hexdigest()}>"
