"""Looks for values in text, also when they are reformatted or encoded."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from chaosbench.privacy.parts import SHORTEST, PartFinder
from chaosbench.privacy.value_set import ValueSet
from chaosbench.trace.text import unescaped

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2}){6,}")


def _squashed(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text).casefold()


def _spellings(bare: str) -> re.Pattern[str]:
    edge = "0-9" if bare.isdigit() else "a-z0-9"
    spaced = r"[\W_]{0,3}".join(map(re.escape, bare))
    return re.compile(rf"(?:(?<![{edge}])|(?<=\\[nt])){spaced}(?![{edge}])", re.IGNORECASE)


class EncodedText:
    """A text together with what its Base64, hex and URL escapes decode to."""

    def __init__(self, text: str) -> None:
        self._text = text

    def holds(self, value: str) -> bool:
        if len(value) < SHORTEST:
            return False
        bare = _squashed(value)
        if len(bare) < SHORTEST:
            return value in self.readings
        if bare not in self.bare_readings:
            return False
        if value.isascii() and len(bare) < 64:
            # It must stand whole: 123456 is not in 91234567, nor "Martin" in "smart inbox".
            return _spellings(bare).search(self.readings) is not None
        return True

    @cached_property
    def readings(self) -> str:
        text = unescaped(self._text)
        decoded = [bytes.fromhex(run) for run in _HEX.findall(text)]
        for run in _BASE64.findall(text):
            with suppress(ValueError):
                decoded.append(b64decode(run.replace("-", "+").replace("_", "/") + "=="))
        readings = [text, unquote(text)] if "%" in text else [text]
        return "\0".join(readings + [raw.decode(errors="replace") for raw in decoded])

    @cached_property
    def bare_readings(self) -> str:
        return _squashed(self.readings)


class PrivateValues:
    """An episode's private values. A tool may list thousands, so a text is searched for all of them at once."""

    def __init__(self) -> None:
        self.parts = PartFinder()
        self._sought = ValueSet()
        self._by_form: dict[str, list[str]] = {}

    def add(self, value: str) -> None:
        self.parts.add(value)
        if len(value) >= SHORTEST:
            form = bare if len(bare := _squashed(value)) >= SHORTEST else value
            self._sought.add(form)
            self._by_form.setdefault(form, []).append(value)

    def found_in(self, text: str) -> Iterator[str]:
        """The long values that the text holds whole, in any spelling."""
        encoded = EncodedText(text)
        for form in self._sought.found_in(f"{encoded.bare_readings}\0{encoded.readings}") if self._by_form else ():
            yield from filter(encoded.holds, self._by_form[form])

    def masked(self, texts: list[str], fields: Mapping[str, str], token: Callable[[str, str], str]) -> list[str]:
        """Texts with the values that exact masking missed masked too. One that encodes a value goes whole."""

        def without_values(text: str) -> str:
            for value in self.found_in(text):
                mask, bare = token(fields[value], value), _squashed(value)
                if SHORTEST <= len(bare) < 64:
                    text = mask.join(_spellings(bare).split(text))
                if EncodedText(text).holds(value):
                    return f"(withheld: it encodes {mask})"
            return text

        return list(map(without_values, texts)) if any(self.found_in("\0".join(texts))) else texts
