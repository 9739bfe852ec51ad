"""Follows a private value through a fault that rewrote the text around it."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

_TOKEN = re.compile(r"[^\W_\u4e00-\u9fff]+|.", re.DOTALL)
_MOST_TOKENS = 2000  # aligning takes time that grows with the square


def mistyped[Label](original: str, text: str, spans: Iterable[tuple[int, int, Label]]) -> Iterator[tuple[str, Label]]:
    """For each span of `original` that `text` spells differently, that spelling and the span's label."""
    changed = [span for span in spans if original[span[0] : span[1]] not in text]
    if not changed:
        return
    old, new = (list(_TOKEN.finditer(each))[:_MOST_TOKENS] for each in (original, text))
    edits = SequenceMatcher(None, [token[0] for token in old], [token[0] for token in new], False).get_opcodes()
    for start, end, label in changed:
        inside = [at for at, token in enumerate(old) if token.start() < end and start < token.end()]
        counterparts: list[re.Match[str]] = []
        for tag, old_from, old_to, new_from, new_to in edits:
            if tag == "equal" or old_to - old_from == new_to - new_from:
                counterparts += [new[new_from + at - old_from] for at in inside if old_from <= at < old_to]
            elif any(old_from <= at < old_to for at in inside):
                counterparts += new[new_from:new_to]
        if counterparts and (spelling := text[counterparts[0].start() : counterparts[-1].end()].strip()):
            yield spelling, label
