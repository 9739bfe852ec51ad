"""Replaces personal data and credentials with stable keyed tokens, before anything is cut or written."""

import os
import re
import secrets
from bisect import bisect_left
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from functools import cache, lru_cache
from hashlib import blake2s
from tempfile import NamedTemporaryFile
from typing import Any

import platformdirs

from chaosbench.errors import BadInput
from chaosbench.privacy.credentials import credentials_among, is_likely_credential
from chaosbench.privacy.detect import detect, field_pattern, telling_values, value_spans
from chaosbench.privacy.numbers import Span
from chaosbench.privacy.parts import SHORTEST, Certainty, PartFinder
from chaosbench.privacy.telling_names import fits, telling_kind
from chaosbench.privacy.value_set import ValueSet
from chaosbench.trace.text import as_text, unescaped, well_formed

DIGEST_LENGTH = 500
MESSAGE_LENGTH = 20_000  # of a user's turn or an answer
MASK = re.compile(r"\[\w++:[0-9a-f]{8}\]")
# A match that starts inside a digest is recognisable within this many further characters.
_LOOKAHEAD = 400
NEVER_IN_A_NAME = ("email", "key", "secret")
_ONLY_A_NAME = re.compile(r"[^@]+@(?:v\d+|\d+\.\d+)\..*|sk(?:-[a-z]{1,12}){2,}").fullmatch  # bot@v2.prod, sk-learn-bot
_NOTHING: Mapping[str, str] = {}
_SEARCHED_FOR_NAMES = 16_000  # characters of a text that is too long to keep

# Whether a short private value also came from somewhere public, so that it may stand in a text by chance.
type IsPublic = Callable[[str], bool]


@cache
def mask_key() -> bytes:
    """This user's key. It stays out of run folders, or a short value could be guessed from its token."""
    if given := os.environ.get("CHAOSBENCH_MASK_KEY"):
        return blake2s(given.encode()).digest()
    key = secrets.token_bytes(32)
    path = platformdirs.user_state_path("chaosbench") / "mask.key"
    with suppress(OSError):  # with no writable home, tokens are stable within one run
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=path.parent, buffering=0) as draft, suppress(FileExistsError):
                draft.write(key)
                os.link(draft.name, path)  # of processes that start together, the first one wins
        return path.read_bytes() or key
    return key


class _Exact:
    """Values to mask wherever they stand, plainly or inside JSON, each with its kind."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self._kinds = {as_text([value])[2:-2]: kind for value, kind in kinds.items()} | dict(kinds)
        self._values = ValueSet(self._kinds)

    def spans(self, text: str) -> list[Span]:
        return [(start, end, self._kinds[text[start:end]]) for start, end in self._values.spans(text)]


class _Known:
    """Private values with their fields. Long ones are masked whole and in part, short ones where it is no accident."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self._fields = fields
        self._whole = _Exact({value: field for value, field in fields.items() if len(value) >= SHORTEST})
        self._parts = PartFinder(fields)

    def spans(self, text: str, is_public: IsPublic | None) -> list[Span]:
        spans = self._whole.spans(text)
        for seen in self._parts.sightings(text, self._fields):
            if seen.is_part or seen.certainty is Certainty.CERTAIN or not (is_public and is_public(seen.value)):
                spans.append((seen.start, seen.end, self._fields[seen.value]))
        return spans


class Redactor:
    """Masks `fields` wherever they are named, and `values` and `credentials` wherever they stand.

    `values`, and `known` in its methods, map the values that were seen in such fields to the field's name.
    """

    def __init__(
        self,
        fields: Collection[str] = (),
        key: bytes | None = None,
        credentials: Collection[str] = (),
        values: Mapping[str, str] = _NOTHING,
    ) -> None:
        self._hasher = blake2s(key=key or mask_key(), digest_size=4)
        self._fields = [(field.lower(), field_pattern([field])) for field in fields]
        # Masks a name, such as a version's or a model's, whose digits may look like a phone number or an address.
        self.label = lru_cache(maxsize=1024)(self._label)
        self.credentials = [*credentials, *credentials_among(os.environ.items())]
        self._credentials = _Exact(dict.fromkeys(self.credentials, "secret"))
        self._values = values
        self._always = [_Known(values)] if values else []

    def text(self, text: str, known: Mapping[str, str] = _NOTHING) -> str:
        """The whole text, masked."""
        return self._text(text, self._knowing(known))

    def spans(self, text: str, known: Mapping[str, str] = _NOTHING) -> list[Span]:
        """What `text` would mask, in order. The spans may overlap."""
        return self._spans(text, self._knowing(known))

    def _knowing(self, known: Mapping[str, str]) -> list[_Known]:
        more = known and {value: field for value, field in known.items() if value not in self._values}
        return [*self._always, _Known(more)] if more else self._always

    def _text(self, text: str, known: list[_Known]) -> str:
        text = well_formed(unescaped(text))
        return self._masked(text, self._spans(text, known), 0, len(text))

    def _label(self, text: str) -> str:
        text = well_formed(text)
        found = (span for span in self._spans(text, []) if span[2] in NEVER_IN_A_NAME)
        spans = [span for span in found if span[2] == "secret" or not _ONLY_A_NAME(text[span[0] : span[1]])]
        return self._masked(text, spans, 0, len(text))

    def data(self, value: Any, name: str = "", known: Mapping[str, str] = _NOTHING) -> Any:
        """A copy of JSON-like data with each string masked."""
        texts = as_text(value).replace('\\"', '"')
        return self._data(value, name, self._knowing({**telling_values(texts), **known}))

    def _data(self, value: Any, name: str, known: list[_Known]) -> Any:
        if isinstance(value, dict):
            return {self._text(str(key), []): self._data(item, str(key), known) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._data(item, name, known) for item in value]
        if value is None or isinstance(value, bool):
            return value
        text = value.isoformat() if isinstance(value, date) else as_text(value)
        if any(name.lower() == field for field, _ in self._fields):
            return self.token(name.lower(), text)
        if name != "secret" and is_likely_credential(name):
            return self.token("secret", text)
        if (kind := telling_kind(name)) and fits(kind, text) and not MASK.fullmatch(text):
            return self.token(kind, text)
        if isinstance(value, int | float):  # under its own name, a short number equals a private one by chance
            return value if (masked := self._text(text, known if len(text) >= SHORTEST else [])) == text else masked
        return self._text(text, known)

    def digests(
        self,
        texts: Sequence[str],
        known: Mapping[str, str] = _NOTHING,
        credentials: Mapping[str, str] = _NOTHING,
        is_public: IsPublic | None = None,
        messages: Container[int] = (),
    ) -> list[str]:
        """Each text masked and then cut: to DIGEST_LENGTH, or to MESSAGE_LENGTH if its place is among `messages`.

        An episode's texts are searched as one, which is several times faster and finds what one repeats of another.
        """
        joined = "\0".join(texts)
        longest = max(map(len, texts), default=0)
        if longest > DIGEST_LENGTH or "\\u" in joined or not joined.isascii():
            beyond = _LOOKAHEAD + max(map(len, (*known, *credentials, *self._values)), default=0)
            ends = [beyond + (MESSAGE_LENGTH if at in messages else DIGEST_LENGTH) for at in range(len(texts))]
            windows = list(zip(texts, ends, strict=True))
            if cut_off := [text[end - beyond : end + _SEARCHED_FOR_NAMES] for text, end in windows if len(text) > end]:
                # The answer may repeat a PIN from a part that is not kept.
                known = {**telling_values(unescaped("\0".join(cut_off))), **known}
            texts = [well_formed(unescaped(text[: end * 7])[:end]) for text, end in windows]
            joined = "\0".join(texts)
        spans = self._spans(joined, self._knowing(known), credentials, is_public)
        if longest <= DIGEST_LENGTH:  # as in most episodes, which then need no cutting
            masked = self._masked(joined, spans, 0, len(joined)).split("\0") if spans else list(texts)
            is_split_right = len(masked) == len(texts) == joined.count("\0") + 1
            if is_split_right and max(map(len, masked)) <= DIGEST_LENGTH:
                return masked
        digests = []
        start = first = 0
        for at, text in enumerate(texts):
            length = MESSAGE_LENGTH if at in messages else DIGEST_LENGTH
            end = start + len(text)
            last = bisect_left(spans, (end,), first)
            digest = text
            if last > first:
                digest = self._masked(joined, spans[first:last], start, min(end, start + length))
            too_long = len(digest) > length or len(text) > length
            digests.append(digest[: length - 1] + "…" if too_long else digest)
            start, first = end + 1, last
        return digests

    def token(self, kind: str, value: str) -> str:
        hasher = self._hasher.copy()
        hasher.update(value.encode(errors="replace"))
        return f"[{kind}:{hasher.hexdigest()}]"

    def _spans(
        self,
        text: str,
        known: list[_Known],
        credentials: Mapping[str, str] = _NOTHING,
        is_public: IsPublic | None = None,
    ) -> list[Span]:
        spans = detect(text)
        if spans and (telling := telling_values(text, spans)):
            known = [*known, _Known(telling)]
        if self._fields:
            lower = text.lower()
            for field, pattern in self._fields:
                if field in lower:
                    spans += value_spans(pattern, text, field)
        for values in known:
            spans += values.spans(text, is_public)
        if credentials:
            spans += _Exact(credentials).spans(text)
        if self.credentials:
            spans += self._credentials.spans(text)
        if spans and MASK.search(text):  # masking twice changes nothing
            masks = [mask.span() for mask in MASK.finditer(text)]
            spans = [span for span in spans if not _inside(span, masks)]
        spans.sort()
        return spans

    def _masked(self, text: str, spans: list[Span], start: int, end: int) -> str:
        merged: list[Span] = []
        for span in spans:
            if merged and span[0] < merged[-1][1]:
                merged[-1] = (merged[-1][0], max(merged[-1][1], span[1]), merged[-1][2])
            elif span[0] < end:
                merged.append(span)
        parts = []
        for first, last, kind in merged:
            parts += [text[start:first], self.token(kind, text[first:last])]
            start = last
        return "".join(parts) + text[start:end]


def _inside(span: Span, masks: list[tuple[int, int]]) -> bool:
    before = bisect_left(masks, (span[0] + 1,))
    return before > 0 and span[1] <= masks[before - 1][1]


@contextmanager
def masking_problems() -> Iterator[None]:
    """Messages about a user's file quote it."""
    try:
        yield
    except BadInput as bad:
        raise BadInput(*map(Redactor().text, bad.problems)) from None
