"""Keys and lists as people type them, with spaces, other commas and other quotes than a format has."""

import re
from typing import Any

_BETWEEN_NAMES = re.compile(r"[|｜\n,;，；、]|->|→")
_PUNCTUATION = re.compile(r"[;；、，]|(?<!\d),|,(?!\d)")
BETWEEN_PHRASES = re.compile(r"[|｜\n]")
_SEPARATED = re.compile(r"\w ?[|｜] ?\w|\S *\n\s*\S").search


def field_name(written: Any) -> str:
    """`Must have any` and `must-have-any` both mean must_have_any."""
    return re.sub(r"[\s-]+", "_", str(written).strip().lower())


def in_curly_quotes(phrase: str) -> bool:
    return phrase.startswith(("“", "‘")) and phrase.endswith(("”", "’"))


def names_in(text: str) -> list[str]:
    """No name of a tool, a tag or a field holds punctuation, so any will do between them."""
    return [name for part in _BETWEEN_NAMES.split(text) if (name := part.strip().strip("“”‘’"))]


def may_be_several(phrase: str) -> bool:
    """Short parts between punctuation. A sentence with a comma in it has longer ones."""
    if _SEPARATED(phrase):
        return True
    parts = _PUNCTUATION.split(phrase)
    return len(parts) > 1 and all(0 < len(part.split()) <= 2 and (part.isascii() or len(part) <= 6) for part in parts)
