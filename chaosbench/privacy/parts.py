"""Finds what an exact search can't: a short value, which may stand in a text by chance, and a part of a long one."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from chaosbench.privacy.common_words import ALSO_A_WORD, COMMON
from chaosbench.privacy.labels import called, is_vague, label_before
from chaosbench.privacy.value_set import ValueSet
from chaosbench.trace.text import has_chinese

SHORTEST = 6  # a shorter value turns up by chance
_LONGEST_READ = 1000  # of a value; so far go its parts
_MOST_OWNERS = 8  # an anchor that more values share tells none of them apart
_TELLING_PIECE = 8  # characters of a key or a number
_WORD = re.compile(r"[^\W_\u4e00-\u9fff]+")
_CHINESE = re.compile(r"[\u4e00-\u9fff]{2,}")
# What many values share: an address's domain, a URL's host, the time after a date.
_OWN_PART = re.compile(r"([^\s@]+)@\S+|\w+://[^/]*(.*)|(\d{4}-\d\d-\d\d)[T ].*|(.*)", re.DOTALL).fullmatch
_NUMBER_BEFORE = re.compile(r"\d[.:/-]$").search
_NUMBER_AFTER = re.compile(r"[:/-]\d|\.(?!0+(?!\d))\d").match
_GAP_IN_A_NUMBER = re.compile(r"(?:(?<=\d)[. ]|(?<=[A-Za-z\d])-)\d").match
_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:,\d{3})+(?!\d)")
_A_PERSON = re.compile(
    r"(?:name|holder|customer|recipient|patient|passenger|contact|user|\b(?:hello|hi|dear|mrs?|ms|dr)|[名人户者])$"
).search


class Certainty(IntEnum):
    POSSIBLE = 1  # enough to mask it
    LIKELY = 2  # a leak, unless the same text also came from somewhere public
    CERTAIN = 3


class Sighting(NamedTuple):
    start: int
    end: int
    value: str
    certainty: Certainty

    @property
    def is_part(self) -> bool:
        return len(self.value) >= SHORTEST or self.end - self.start < len(self.value)


class PartFinder:
    """Each value has anchors, of which any telling part holds one. All anchors are searched for at once."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        self._unindexed = list(values)
        self._anchors = ValueSet()
        self._owners: dict[str, list[tuple[str, int]]] = {}

    def add(self, value: str) -> None:
        self._unindexed.append(value)

    def sightings(self, text: str, fields: Mapping[str, str]) -> Iterator[Sighting]:
        """Of the values in `fields`, which gives each one's field. A long value that stands whole is not among them."""
        while self._unindexed:
            self._index(self._unindexed.pop())
        folded = _folded(text)
        read_to: dict[str, int] = {}
        for start, end in sorted(self._anchors.spans(folded)):
            for value, offset in self._owners[folded[start:end]]:
                if value not in fields or end <= read_to.get(value, 0):
                    continue
                if offset < 0:
                    if certainty := _as_short_value(text, start, end, value, fields[value]):
                        yield Sighting(start, end, value, certainty)
                    continue
                if start >= offset and text.startswith(value, start - offset):
                    read_to[value] = start - offset + len(value)
                    continue
                first, last = _shared_stretch(folded, start, end, _folded(value), offset)
                read_to[value] = last
                first, last = _whole_words(text, first, last)
                own = value[offset + first - start : offset + last - start]
                if first < last and (certainty := _as_part(text, first, own, value, fields[value])):
                    yield Sighting(first, last, value, certainty)

    def _index(self, value: str) -> None:
        for anchor, offset in _anchors_of(value):
            self._anchors.add(anchor)
            if len(owners := self._owners.setdefault(anchor, [])) < _MOST_OWNERS:
                owners.append((value, offset))


def _folded(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter whose lower case is longer


@lru_cache(maxsize=4096)
def _anchors_of(value: str) -> tuple[tuple[str, int], ...]:
    """Each with its place in the value, or with -1 for a spelling of a whole short value."""
    if len(value) < SHORTEST:
        spellings = {value, b64encode(value.encode(errors="replace")).decode()} if len(value) > 2 else {value}
        if value.isdecimal() and len(value) > 2:
            spellings |= {" ".join(value), "-".join(value), ", ".join(value), f"{value[:-3]},{value[-3:]}".strip(",")}
        anchors = [(_folded(spelling), -1) for spelling in spellings if spelling.strip()]
        return (*anchors, (value[-2:], len(value) - 2)) if len(value) > 2 and _CHINESE.fullmatch(value) else (*anchors,)
    own = _OWN_PART(value[:_LONGEST_READ])
    assert own and own.lastindex
    folded, anchors = _folded(value), []
    for word in _WORD.finditer(folded, *own.span(own.lastindex)):
        if len(word[0]) >= _TELLING_PIECE:
            anchors += [(folded[at : at + 5], at) for at in range(word.start(), word.end() - 4, 4)]
        elif len(word[0]) > 2 and word[0] not in COMMON:
            anchors.append((word[0], word.start()))
    for run in _CHINESE.finditer(value, *own.span(own.lastindex)):
        anchors += [(value[at : at + 2], at) for at in range(run.start(), run.end() - 1, 2)]
    return tuple(anchors)


def _joined(text: str, at: int) -> bool:
    """Whether one word or number runs on across this place. Chinese has no such edges."""
    if not 0 < at < len(text) or text[max(0, at - 2) : at] in ("\\n", "\\t"):
        return False
    return _WORD.fullmatch(text, at - 1, at + 1) is not None


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether this is no piece of a longer word, number, date or time."""
    if _joined(text, start) or _joined(text, end):
        return False
    if not text[start].isdigit():
        return True
    near = _THOUSANDS.finditer(text, max(0, start - 8), end + 8)
    return not (
        _NUMBER_BEFORE(text, max(0, start - 2), start)
        or _NUMBER_AFTER(text, end)
        or any(whole.start() <= start and end <= whole.end() and whole.span() != (start, end) for whole in near)
    )


def _as_short_value(text: str, start: int, end: int, value: str, field: str) -> Certainty | None:
    if has_chinese(value) and len(value) > 1:
        return Certainty.CERTAIN
    if not stands_alone(text, start, end):
        return None
    written, said = text[start:end], called(text, start, end, field)
    if len(value) == 1 or value.lower() in COMMON:  # "your PIN is a secret" does not give away the value "a"
        is_assigned = text[:start].rstrip("\\\"' ").endswith((":", "=", "：", " is", "是", "为"))
        return Certainty.CERTAIN if said == "the field" and written == value and is_assigned else None
    if said == "the field":
        return Certainty.CERTAIN
    if value.isalpha():
        if len(written) == len(value) and written not in (value, value.upper()):
            return None
        return _as_name(text, start, value) if len(value) > 2 or value.istitle() else None
    if said == "nothing":
        return Certainty.LIKELY if len(value) > 2 else None
    # So many digits seldom agree by chance, so it takes more than a vague word to leave them in the clear.
    return Certainty.POSSIBLE if len(value) > 3 and is_vague(label_before(text, start)) else None


def _as_name(text: str, start: int, word: str) -> Certainty:
    is_ordinary = word.islower() or word.lower() in ALSO_A_WORD
    return Certainty.POSSIBLE if is_ordinary and not _A_PERSON(label_before(text, start)) else Certainty.LIKELY


def _shared_stretch(text: str, start: int, end: int, value: str, offset: int) -> tuple[int, int]:
    """The anchor between `start` and `end`, widened as far as the text and the value agree."""
    shift = offset - start
    while start > 0 and start + shift > 0 and text[start - 1] == value[start + shift - 1]:
        start -= 1
    while end < len(text) and end + shift < len(value) and text[end] == value[end + shift]:
        end += 1
    return start, end


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Without the words that the text goes on with in another way, as in a neighbour's account number."""
    while start < end and (not text[start].isalnum() or _continues(text, start)):
        start += 1
    while start < end and (not text[end - 1].isalnum() or _continues(text, end)):
        end -= 1
    return start, end


def _continues(text: str, at: int) -> bool:
    return _joined(text, at) or any(_GAP_IN_A_NUMBER(text, gap) for gap in (at - 1, at) if gap > 0)


def _as_part(text: str, start: int, part: str, value: str, field: str) -> Certainty | None:
    """`part` is as the value spells it."""
    if has_chinese(part):
        if len(value) <= 4:
            return Certainty.LIKELY if part == value[-2:] and _A_PERSON(field) else None  # a given name
        if len(part) < 4:
            return None
        return Certainty.LIKELY if len(part) >= min(7, len(value) / 2) else Certainty.POSSIBLE
    words, all_words = _WORD.findall(part), _WORD.findall(value[:_LONGEST_READ])
    telling = [word for word in words if word.lower() not in COMMON]
    size = sum(map(len, words))
    if not any(word.isalpha() for word in words):
        return Certainty.LIKELY if size >= min(_TELLING_PIECE, max(SHORTEST, len(value) * 0.6)) else None
    marked = sum(not (word.isalpha() and word.islower()) for word in telling)
    if size >= _TELLING_PIECE and (marked > 1 or len(telling) > 3 or (len(telling) > 1 and 2 * len(part) > len(value))):
        return Certainty.LIKELY
    word = max(telling, key=len, default="")
    if word not in all_words:
        return Certainty.LIKELY if len(word) >= _TELLING_PIECE and not word.istitle() and len(all_words) < 4 else None
    if not word.isalpha():
        return Certainty.LIKELY if len(word) >= _TELLING_PIECE else None
    written = text[start + part.index(word) :][: len(word)]
    if len(word) < 3 or (written not in (word, word.upper()) and (len(word) < SHORTEST or word.lower() in ALSO_A_WORD)):
        return None
    is_brief = len(all_words) <= 4
    if is_brief and all(each.isalpha() for each in all_words) and (_A_PERSON(field) or value.istitle()):
        return _as_name(text, start, word.title())
    if word.islower():
        return Certainty.POSSIBLE if is_brief and len(word) >= SHORTEST else None
    return Certainty.POSSIBLE  # such as the town in an address
