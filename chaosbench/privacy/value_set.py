"""Finds or replaces many values in a text at once, in time that does not grow with how many there are."""

from collections.abc import Iterable, Iterator, Mapping

_FEW = 100  # up to so many, searching for each is quicker


class ValueSet:
    """A set of values that can say where in a text they stand."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._characters: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the values that start with these two characters
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        if len(value) == 1:
            self._characters.add(value)
        elif value:
            self._values.add(value)
            self._lengths.setdefault(value[:2], set()).add(len(value))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the values stand, in no order. The spans may overlap."""
        are_few = len(self._values) <= _FEW
        for value in (*self._characters, *(self._values if are_few else ())):
            at = text.find(value)
            while at >= 0:
                yield at, at + len(value)
                at = text.find(value, at + 1)
        for start in range(0 if are_few else len(text) - 1):
            for length in self._lengths.get(text[start : start + 2], ()):
                if start + length <= len(text) and text[start : start + length] in self._values:
                    yield start, start + length

    def found_in(self, text: str) -> list[str]:
        """The values that the text holds, in the order in which they stand."""
        return list(dict.fromkeys(text[start:end] for start, end in sorted(self.spans(text))))


class Substitution:
    """The longest value wins, and a short one is never taken out of a longer word or number."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._replacements = replacements
        self._values = ValueSet(replacements)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        free = 0
        for start, end in sorted(self._values.spans(text), key=lambda span: (span[0], -span[1])):
            if start >= free and _stands_alone(text, start, end):
                yield start, (free := end)

    def apply(self, text: str) -> str:
        parts: list[str] = []
        at = 0
        for start, end in self.spans(text):
            parts += text[at:start], self._replacements[text[start:end]]
            at = end
        return "".join(parts) + text[at:]


def _stands_alone(text: str, start: int, end: int) -> bool:
    value = text[start:end]
    if len(value) >= 8 or not value.isascii():  # too particular to be there by chance
        return True
    continues = bytes.isdigit if value.isdigit() else bytes.isalpha
    return not any(continues(side.encode(errors="replace")) for side in (text[start - 1 : start], text[end : end + 1]))
