"""Builds data from YAML's events, with the line of every value.

PyYAML's own loader reads `no` as false and `007` as 7, keeps the last of two equal keys, and expands aliases
without bound. This follows YAML 1.2's scalars and refuses the rest.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from chaosbench.scenario.lists import may_be_several

MAX_DEPTH = 64
MAX_VALUES = 5_000_000

Place = tuple[str | int, ...]

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,30})").fullmatch
_FLOAT = re.compile(r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?").fullmatch
_HASH_WORD = re.compile(r" #[A-Za-z-]*[\d\\(\[]\S*").match  # as in "order #1234", or the pattern "order #\d+"
_PHRASE_KEYS = ("must_have_any", "must_not_have")
# Under these keys the user's data is free-form, so a key such as `id` means nothing special.
_FREE_FORM = {"returns", "schema"}


class YamlProblem(ValueError):
    def __init__(self, event: Any, problem: str) -> None:
        super().__init__(f"line {event.start_mark.line + 1}: {problem}")


class YamlReader:
    """Values under `text_keys` stay as they were typed, so that `59.90` and `1e3` can be ids or phrases."""

    def __init__(self, text_keys: Collection[str]) -> None:
        self.lines: dict[Place, int] = {}
        self._text_keys = text_keys
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def read(self, text: str) -> Any:
        self._source = text.split("\n")
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        documents = []
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                documents.append(self._value(next(events), events, (), False))
                if len(documents) > 1 and documents[-1] is not None:
                    raise YamlProblem(event, "a second YAML document starts here. Remove the `---`")
        return documents[0] if documents else None

    def _value(self, event: Any, events: Iterator[Any], place: Place, as_text: bool) -> Any:
        self.lines.setdefault(place, event.start_mark.line + 1)
        if len(place) > MAX_DEPTH:
            raise YamlProblem(event, f"nested deeper than {MAX_DEPTH} levels. Flatten it")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlProblem(event, f"the tag {event.tag} is not supported. Remove it, or quote the value")
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _scalar(event.value, as_text)
            if isinstance(value, str) and not event.style:
                self._refuse_misread_text(event, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self._value(item, events, (*place, len(value)), as_text))
        else:
            value = self._mapping(events, place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _refuse_misread_text(self, event: Any, place: Place) -> None:
        """Unquoted text that YAML reads in another way than it was probably meant."""
        text = event.value
        if rest := _HASH_WORD(self._line_of(event), event.end_mark.column):
            raise YamlProblem(event, f"YAML takes '{rest[0].strip()}' for a comment. Put the whole text in quotes")
        if any(str(key).lower() in _PHRASE_KEYS for key in place[-2:]) and _FREE_FORM.isdisjoint(place):
            if _in_curly_quotes(text):
                raise YamlProblem(event, f"the curly quotes of {text[:60]} would be part of it. Use straight ones")
            if may_be_several(text):
                raise YamlProblem(
                    event,
                    f"'{text[:60]}' could be one phrase or several. Write [a, b] with plain commas, or [\"a, b\"]",
                )

    def _lacks_colon(self, key: Any, value: Any) -> bool:
        is_empty = isinstance(value, yaml.ScalarEvent) and not (value.value or value.style)
        return is_empty and not self._line_of(key)[key.end_mark.column :].lstrip().startswith(":")

    def _line_of(self, event: Any) -> str:
        return "".join(self._source[event.end_mark.line : event.end_mark.line + 1])

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise YamlProblem(event, f"*{event.anchor} names no finished &anchor. Define it first, or quote the value")
        value, size = self._anchors[event.anchor]
        self._values += size
        if self._values > MAX_VALUES:
            raise YamlProblem(event, f"aliases expand to more than {MAX_VALUES:,} values. Use fewer")
        return value

    def _mapping(self, events: Iterator[Any], place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise YamlProblem(key, "a key must be plain text. Quote a value that starts with { or [")
            if key.value in mapping:
                raise YamlProblem(key, f"the key '{key.value}' appears twice. Remove or rename one")
            inner = (*place, key.value)
            self.lines[inner] = key.start_mark.line + 1  # type: ignore[union-attr]
            as_text = key.value.lower() in self._text_keys and _FREE_FORM.isdisjoint(place)
            value = next(events)
            if self._lacks_colon(key, value) and any(earlier is not None for earlier in mapping.values()):
                raise YamlProblem(
                    key,
                    f"in {{ }}, the comma before '{key.value[:40]}' ends a value. Quote text, and write 1,000 as 1000",
                )
            mapping[key.value] = self._value(value, events, inner, as_text)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise YamlProblem(key, "`<<` merges mappings only. Point it at one")
            mapping = defaults | mapping
        return mapping


def needs_quotes(text: str) -> bool:
    """Whether it would be refused, or read as something else, if it stood unquoted."""
    if not text.isprintable() or _scalar(text, as_text=False) != text:
        return True
    return _in_curly_quotes(text) or may_be_several(text)


def _in_curly_quotes(text: str) -> bool:
    return text.startswith(("“", "‘")) and text.endswith(("”", "’"))


def _scalar(text: str, as_text: bool) -> Any:
    if as_text:
        return None if text in ("", "~", "null") else text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER(text):
        return int(text)
    return float(text) if _FLOAT(text) and not text.lstrip("-").isdigit() else text
