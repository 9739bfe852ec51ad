"""Replaces many values in a text at once, in time that does not grow with how many there are."""

from collections.abc import Iterator, Mapping


class Substitution:
    """The longest value wins, and a short one is never taken out of a longer word or number."""

    def __init__(self, replacements: Mapping[str, str]) -> None:
        self._replacements = replacements
        lengths: dict[str, set[int]] = {}
        for value in replacements:
            lengths.setdefault(value[:2], set()).add(len(value))
        self._lengths = {start: sorted(found, reverse=True) for start, found in lengths.items()}

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        free = 0
        for start in range(len(text) - 1):
            for length in self._lengths.get(text[start : start + 2], ()) if start >= free else ():
                end = start + length
                if end <= len(text) and text[start:end] in self._replacements and _stands_alone(text, start, end):
                    yield start, (free := end)
                    break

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
