"""Replaces personal data with made-up values of the same kind. Unlike masks, these still work as a tool's answer."""

import re
import string
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from urllib.parse import unquote

lazy from faker import Faker

from chaosbench.privacy.credentials import is_credential
from chaosbench.privacy.detect import detect, field_pattern, value_spans
from chaosbench.privacy.redact import Redactor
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
    "other": r"ssn|passport(?:number|no)?|身份证号?码?",
}
_FIELD = re.compile("|".join(f"(?P<{kind}>{names})" for kind, names in _FIELDS.items())).fullmatch
_PERSON_FIELD = re.compile(_PERSON + "s?").fullmatch
_FAKER_METHODS = {"email": "safe_email", "card": "credit_card_number", "iban": "iban", "ssn": "ssn", "cn_id": "ssn"}
_FAKER_METHODS |= {kind: kind for kind in ("name", "first_name", "last_name", "street_address")}


class StandIns:
    """One value always gets one stand-in, and no stand-in is derived from its value. `learn` all, then `replace`."""

    def __init__(self, fields: Collection[str] = ()) -> None:

        self.known: dict[str, str] = {}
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
                self._add(text, kind)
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
        new = self.known.get(text, text) if kind else self._substitution().apply(text)
        if new == text:
            return value
        number = as_data(f"[{new}]")
        return number[0] if not isinstance(value, str) and isinstance(number, list) else new

    def quoted_in(self, text: str) -> dict[str, tuple[int, int]]:
        """The stand-in of each known value in the text, with its place."""
        return {self.known[text[start:end]]: (start, end) for start, end in self._substitution().spans(text)}

    def _substitution(self) -> Substitution:
        if self._in_text is None:
            # A very short value would match ordinary words; it is still replaced in its own field.
            telling = (value for value in self.known if len(value) >= (2 if _is_name_like(value) else 4))
            self._in_text = Substitution({value: self.known[value] for value in telling})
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
        declared = key.lower() in self._fields or inherited
        if key.lower() == "name" and (
            declared or _PERSON_FIELD(holder_name.lower()) or any(map(_kind_by_name, holder))
        ):
            return "name"
        return "other" if declared else None

    def _add(self, value: str, kind: str) -> None:
        if value in self.known or not any(map(str.isalnum, value)):
            return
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
    return not value.isascii() or (value.istitle() and len(value) > 2)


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
