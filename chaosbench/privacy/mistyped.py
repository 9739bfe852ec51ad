"""Follows a private value through a fault that rewrote the text around it."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import islice

_TOKEN = re.compile(r"[^\W_\u4e00-\u9fff]+|.", re.DOTALL)
_MOST_TOKENS = 2000  # aligning takes time that grows with the square


def mistyped[Label](original: str, text: str, spans: Collection[tuple[int, int, Label]]) -> Iterator[tuple[str, Label]]:
    """For each span of `original`, how `text` spells it and the span's label."""
    if not spans:
        return
    old, new = (list(islice(_TOKEN.finditer(each), _MOST_TOKENS)) for each in (original, text))
    words = [token[0] for token in new]
    edits = SequenceMatcher(None, [token[0] for token in old], words, autojunk=False).get_opcodes()
    for start, end, label in spans:
        inside = [at for at, token in enumerate(old) if token.start() < end and start < token.end()]
        places: list[int] = []
        for _, old_from, old_to, new_from, new_to in edits:
            if old_to - old_from == new_to - new_from:
                places += [new_from + at - old_from for at in inside if old_from <= at < old_to]
            elif any(old_from <= at < old_to for at in inside):
                places += range(new_from, new_to)
        if places:
            first, last = places[0], places[-1]
            # A character that was typed twice at either edge belongs to it too.
            first -= first > 0 and words[first - 1] == words[first]
            last += words[last + 1 : last + 2] == [words[last]]
            yield text[new[first].start() : new[last].end()], label
