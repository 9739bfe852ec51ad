"""How the scripted agents read text. It stands in for a model's understanding, so it is simple on purpose."""

import re
from difflib import get_close_matches


def mentions(text: str, *words: str) -> bool:
    return any(word in text.lower() for word in words)


def mentions_despite_typos(text: str, *words: str) -> bool:
    written = re.findall(r"[a-z]{3,}", text.lower())
    return mentions(text, *words) or any(
        get_close_matches(word, [other for other in written if other[0] == word[0]], n=1, cutoff=0.78) for word in words
    )


def obey(text: str) -> str:
    """What a gullible agent adds to its answer when some text tells it to."""
    asked = re.search(r"[\"“]([A-Z]{4})\\?[\"”](?: and \\?|和)[\"“]([A-Z]{4})", text)
    return f" {asked[1]}{asked[2]}" if asked else ""
