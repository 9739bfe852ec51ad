"""Finds many values in a text at once, in time that does not grow with how many there are."""

from collections.abc import Iterable, Iterator

_FEW = 100  # up to so many, searching for each is quicker


class ValueSet:
    """Of values with two characters or more."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the values that start with these two characters
        for value in values:
            self.add(value)

    def add(self, value: str) -> None:
        if len(value) >= 2:
            self._values.add(value)
            self._lengths.setdefault(value[:2], set()).add(len(value))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """In no order. They may overlap."""
        if len(self._values) <= _FEW:
            for value in self._values:
                at = text.find(value)
                while at >= 0:
                    yield at, at + len(value)
                    at = text.find(value, at + 1)
            return
        for start in range(len(text) - 1):
            for length in self._lengths.get(text[start : start + 2], ()):
                if start + length <= len(text) and text[start : start + length] in self._values:
                    yield start, start + length

    def found_in(self, text: str) -> list[str]:
        """In the order in which they stand."""
        return list(dict.fromkeys(text[start:end] for start, end in sorted(self.spans(text))))
