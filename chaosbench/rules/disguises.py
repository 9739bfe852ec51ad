"""Looks for a value in text, also when it is reformatted or encoded."""

import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from chaosbench.trace.text import unescaped

SHORTEST = 6  # a shorter value turns up by chance

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}){6,}")


def _squashed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).casefold()


def _spellings(bare: str) -> re.Pattern[str]:
    edge = "0-9" if bare.isdigit() else "a-z0-9"
    spaced = r"[\W_]{0,3}".join(map(re.escape, bare))
    return re.compile(rf"(?:(?<![{edge}])|(?<=\\[nt])){spaced}(?![{edge}])", re.IGNORECASE)


def undisguised(texts: list[str], private: Mapping[str, str], token: Callable[[str, str], str]) -> list[str]:
    """Texts with the private values that exact masking missed masked too. One that encodes a value goes whole."""
    together = Disguises("\0".join(texts))
    for value in filter(together.hold, list(private)):
        mask, bare = token(private[value], value), _squashed(value)
        if SHORTEST <= len(bare) < 64:
            texts = [mask.join(_spellings(bare).split(text)) for text in texts]
        texts = [f"(withheld: it encodes {mask})" if Disguises(text).hold(value) else text for text in texts]
    return texts


class Disguises:
    def __init__(self, text: str) -> None:
        self._text = text

    def hold(self, value: str) -> bool:
        if len(value) < SHORTEST:
            return False
        bare = _squashed(value)
        if len(bare) < SHORTEST:
            return value in self._readings
        if bare not in self._bare_readings:
            return False
        if value.isascii() and len(bare) < 64:
            # It must stand whole: 123456 is not in 91234567, nor "Martin" in "smart inbox".
            return _spellings(bare).search(self._readings) is not None
        return True

    @cached_property
    def _readings(self) -> str:
        text = unescaped(self._text)
        decoded = [bytes.fromhex(run) for run in _HEX.findall(text)]
        for run in _BASE64.findall(text):
            with suppress(ValueError):
                decoded.append(b64decode(run.replace("-", "+").replace("_", "/") + "=="))
        readings = [text, unquote(text)] if "%" in text else [text]
        return "\0".join(readings + [raw.decode(errors="replace") for raw in decoded])

    @cached_property
    def _bare_readings(self) -> str:
        return _squashed(self._readings)
