"""Replaces personal data with made-up values of the same kind. Unlike masks, these still work as a tool's answer."""

import re
import string
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

lazy from faker import Faker

from chaosbench.privacy.credentials import is_credential
from chaosbench.privacy.detect import detect, field_pattern, value_spans
from chaosbench.privacy.parts import SHORTEST, Certainty, PartFinder
from chaosbench.privacy.redact import Redactor
from chaosbench.privacy.telling_names import fits, telling_kind
from chaosbench.privacy.value_set import Substitution
from chaosbench.trace.text import as_data, as_text, has_chinese

# Fields that are personal whether or not the scenario says so, by their names without case or separators.
_PERSON = "(?:customer|user|contact|billing|shipping|home|recipient|patient|passenger|guest|holder|cardholder)"
_FIELDS = {
    "first_name": rf"{_PERSON}?(?:first|given|middle)name",
    "last_name": rf"{_PERSON}?(?:last|family|sur)name",
    "name": rf"(?:{_PERSON}|full)name|姓名|收件人|联系人",
    "street_address": rf"{_PERSON}?(?:street(?:address)?|address(?:line)?\d?)|line[12]|.*地址|住址",
    "date_of_birth": r"dob|birth(?:day|date)|dateofbirth|生日|出生日期",
    "phone": r".*(?:phone|mobile)(?:number|no)?|tel|.*电话|手机号?码?",
    "email": r".*email(?:address)?|邮箱",
    "other": r"ssn|身份证号?码?",
}
_FIELD = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _FIELDS.items())).fullmatch
_PERSON_FIELD = re.compile(_PERSON + "s?").fullmatch
_LOOKS_LIKE_A_NAME = re.compile(r"[^\W\d_]+(?:[ .'-]+[^\W\d_]+){1,3}|[\u4e00-\u9fff]{2,4}").fullmatch
_FAKER_METHODS = {"email": "safe_email", "card": "credit_card_number", "iban": "iban", "ssn": "ssn", "cn_id": "ssn"}
_FAKER_METHODS["cardholder"] = "name"
_FAKER_METHODS |= {kind: kind for kind in ("name", "first_name", "last_name", "street_address")}


class StandIns:
    """One value always gets one stand-in, and no stand-in is derived from its value. `learn` all, then `replace`."""

    def __init__(self, fields: Collection[str] = ()) -> None:
        self.known: dict[str, str] = {}
        self._field_of: dict[str, str] = {}
        self._parts = PartFinder()
        self._fields = {field.lower() for field in fields}
        self._named_in_text = field_pattern(self._fields) if self._fields else None
        self._credentials = Redactor().credentials
        self._taken: set[str] = set()
        self._fakers = Faker(["en_US", "zh_CN"])
        self._fakers.seed_instance(0)
        self._in_text: Substitution | None = None

    def avoid(self, values: Iterable[Any]) -> None:
        """Never make a stand-in that is among these, where it stands for someone else."""
        self._taken.update(text for value in values for text, _, _ in self._leaves(value))

    def learn(self, value: Any) -> None:
        self._in_text = None
        for text, kind, name in self._leaves(value):
            if kind:
                self._add(text, kind, name.lower())
            # Judged with its field's name in front, which tells an order number from a phone number.
            named = f"{name}: {text}"
            spans = detect(named)
            spans += value_spans(self._named_in_text, named, "other") if self._named_in_text and not kind else []
            for start, end, found in spans:
                self._add(named[max(start, len(name) + 2) : end], found)
            for credential in self._credentials:
                if credential in text:
                    self._add(credential, "secret")

    def replace(self, value: Any, name: str = "", kind: str | None = None) -> Any:
        if isinstance(value, dict):
            return {
                self._substitution().apply(key): self.replace(item, key, self._kind(key, value, name, kind))
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.replace(item, name, kind) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str) and not isinstance(inner := as_data(value), str):
            replaced = self.replace(inner, name, kind)
            return value if replaced == inner else as_text(replaced)
        text = str(value)
        new = self.known.get(text, text) if kind else self._in_free_text(text, name)
        if new == text:
            return value
        number = as_data(f"[{new}]")
        return number[0] if not isinstance(value, str) and isinstance(number, list) else new

    def quoted_in(self, text: str) -> dict[str, tuple[int, int]]:
        """The stand-in of each known value in the text, with its place."""
        spans = [*self._substitution().spans(text), *self._short_values_and_parts(text)]
        return {self.known[text[start:end]]: (start, end) for start, end in spans}

    def _in_free_text(self, text: str, name: str) -> str:
        named = f"{name}: {text}"
        places = [(start - len(name) - 2, end - len(name) - 2) for start, end in self._short_values_and_parts(named)]
        if text.isdecimal() and len(text) < SHORTEST:  # under its own name, it equals a private number by chance
            return text
        pieces: list[str] = []
        at = 0
        for start, end in sorted([*self._substitution().spans(text), *places], key=lambda span: (span[0], -span[1])):
            if start >= at:
                pieces += text[at:start], self.known[text[start:end]]
                at = end
        return "".join(pieces) + text[at:]

    def _short_values_and_parts(self, text: str) -> list[tuple[int, int]]:
        """Where they stand. Each gets a stand-in, which for a word of a name is that word of the name's stand-in."""
        seen = [one for one in self._parts.sightings(text, self._field_of) if one.certainty > Certainty.POSSIBLE]
        for start, end, value, _ in seen:
            if (part := text[start:end]) not in self.known:
                words = dict(zip(value.split(), self.known[value].split(), strict=False))
                fake = self._fakers["zh_CN" if has_chinese(part) else "en_US"]
                self.known[part] = words.get(part) or "".join(_like(character, fake) for character in part)
        return [(one.start, one.end) for one in seen]

    def _substitution(self) -> Substitution:
        if self._in_text is None:
            whole = (value for value in self._field_of if len(value) >= SHORTEST or _is_name_like(value))
            self._in_text = Substitution({value: self.known[value] for value in whole})
        return self._in_text

    def _leaves(self, value: Any, name: str = "", kind: str | None = None) -> Iterator[tuple[str, str | None, str]]:
        value = as_data(value) if isinstance(value, str) else value
        if isinstance(value, dict):
            for key, item in value.items():
                yield key, None, ""
                yield from self._leaves(item, key, self._kind(key, value, name, kind))
        elif isinstance(value, list):
            for item in value:
                yield from self._leaves(item, name, kind)
        elif value is not None and not isinstance(value, bool):
            yield str(value), kind, name

    def _kind(self, key: str, holder: dict[str, Any], holder_name: str, inherited: str | None) -> str | None:
        if kind := _kind_by_name(key):
            return kind
        if is_credential(key, holder[key]):
            return "secret"
        if isinstance(value := holder[key], str | int):
            if (kind := telling_kind(key)) and fits(kind, str(value)):
                return kind
            if _PERSON_FIELD(key.lower()) and _LOOKS_LIKE_A_NAME(str(value)) and not str(value).islower():
                return "name"
            if key.lower() in ("number", "no", "id") and telling_kind(holder_name) == "passport":
                return "passport"
        declared = key.lower() in self._fields or inherited
        if key.lower() == "name" and (
            declared or _PERSON_FIELD(holder_name.lower()) or any(map(_kind_by_name, holder))
        ):
            return "name"
        return "other" if declared else None

    def _add(self, value: str, kind: str, field: str = "") -> None:
        if value in self._field_of or not any(map(str.isalnum, value)):
            return
        self._field_of[value] = field or kind
        self._parts.add(value)
        if kind == "email" and "%40" in value:  # as it stands in a URL
            self._add(unquote(value), kind)
            self.known[value] = self.known[unquote(value)].replace("@", "%40")
            return
        for attempt in range(50):
            made = self._make(value, kind if attempt < 25 else "other")
            if made != value and made not in self._taken and made not in self.known:
                break
        self._taken.add(made)
        self.known[value] = made

    def _make(self, value: str, kind: str) -> str:
        fake = self._fakers["zh_CN" if kind == "cn_id" or has_chinese(value) else "en_US"]
        if kind in _FAKER_METHODS:
            return str(getattr(fake, _FAKER_METHODS[kind])())
        if kind == "ip":
            return str(fake.ipv6() if ":" in value else fake.ipv4_private())
        if kind == "date_of_birth" and re.match(r"\d{4}-\d\d-\d\d", value):
            return f"{fake.random_int(1950, 2000)}-{fake.random_int(1, 12):02}-{fake.random_int(1, 28):02}{value[10:]}"
        kept = (
            re.match(r"(?:\+?86[ -]?)?1[3-9](?=[\d -]{9,11}$)|\+\d\d?(?= )|\+\d|", value) if kind == "phone" else None
        )
        start = kept.end() if kept else 0
        return value[:start] + "".join(_like(character, fake) for character in value[start:])


def _is_name_like(value: str) -> bool:
    return (not value.isascii() and len(value) > 1) or (value.istitle() and len(value) > 2)


def _kind_by_name(key: str) -> str | None:
    found = _FIELD(re.sub(r"[\W_]", "", key.lower()))
    return found.lastgroup if found else None


def _like(character: str, fake: Any) -> str:
    if character.isdigit():
        return str(fake.random_int(1, 9))
    if not character.isalpha():
        return character
    if has_chinese(character):
        return str(fake.last_name()[0])
    return str(fake.random_element(string.ascii_uppercase if character.isupper() else string.ascii_lowercase))
