"""Replaces many values in a text at once."""

from collections.abc import Iterator, Mapping

from chaosbench.trace.value_set import ValueSet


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
