"""A rule's words, in English and Chinese."""

from typing import Self


class Words(str):
    """English text that carries its Chinese. A rule with one language gives a plain str in its place."""

    zh: str

    def __new__(cls, english: str, chinese: str = "") -> Self:
        words = super().__new__(cls, english)
        words.zh = chinese
        return words


def chinese_of(text: str) -> str:
    """The Chinese that a text carries, or nothing."""
    return text.zh if isinstance(text, Words) else ""
