"""Lists as people type them where YAML or JSON would have brackets and plain commas."""

import re

_BETWEEN_NAMES = re.compile(r"[|｜\n,;，；、]|->|→")
_PUNCTUATION = re.compile(r"[;；、，]|(?<!\d),|,(?!\d)")
BETWEEN_PHRASES = re.compile(r"[|｜\n]")
_SEPARATED = re.compile(r"\w ?[|｜] ?\w|\S *\n\s*\S").search


def names_in(text: str) -> list[str]:
    """No name of a tool, a tag or a field holds punctuation, so any will do between them."""
    return [name.strip() for name in _BETWEEN_NAMES.split(text) if name.strip()]


def may_be_several(phrase: str) -> bool:
    """Short parts between punctuation. A sentence with a comma in it has longer ones."""
    if _SEPARATED(phrase):
        return True
    parts = _PUNCTUATION.split(phrase)
    return len(parts) > 1 and all(0 < len(part.split()) <= 2 and (part.isascii() or len(part) <= 6) for part in parts)
