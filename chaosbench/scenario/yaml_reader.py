"""Builds data from YAML's events, with the line of every value.

PyYAML's own loader reads `no` as false and `007` as 7, keeps the last of two equal keys, and expands aliases
without bound. This follows YAML 1.2's scalars and refuses the rest.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import yaml

from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.yaml_pitfalls import FREE_FORM, cut_at_comma, cut_at_hash, may_be_misread, misread_phrase

MAX_DEPTH = 64
MAX_VALUES = 5_000_000
MAX_BYTES = 64 << 20

Place = tuple[str | int, ...]

_TOO_DEEP = f"nested deeper than {MAX_DEPTH} levels. Flatten it"
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"-?(?:0|[1-9]\d{0,30})").fullmatch
_FLOAT = re.compile(r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?").fullmatch


class YamlProblem(ValueError):
    def __init__(self, event: Any, problem: str) -> None:
        super().__init__(f"line {event.start_mark.line + 1}: {problem}")


class _Anchored(NamedTuple):
    """A value, with what it adds wherever an alias names it."""

    value: Any
    values: int
    characters: int
    levels: int


class YamlReader:
    """Values under `text_keys` stay as they were typed, so that `59.90` and `1e3` can be ids or phrases."""

    def __init__(self, text_keys: Collection[str]) -> None:
        self.lines: dict[Place, int] = {}
        self._text_keys = text_keys
        self._anchors: dict[str, _Anchored] = {}
        self._values = self._characters = 0
        self._deepest = 0  # within the value that is being read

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

    def _value(self, event: Any, events: Iterator[Any], place: Place, as_text: bool, dashed: bool = False) -> Any:
        self.lines.setdefault(place, event.start_mark.line + 1)
        if len(place) > MAX_DEPTH:
            raise YamlProblem(event, _TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, len(place))
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlProblem(event, f"the tag {event.tag} is not supported. Remove it, or quote the value")
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = len(place)
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._characters += len(event.value)
            value = event.value if event.style or event.tag else _scalar(event.value, as_text)
            if event.style not in ("'", '"') and (as_text or isinstance(value, str)):
                self._refuse_pitfalls(event, place, as_text, dashed)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self._value(item, events, (*place, len(value)), as_text, not event.flow_style))
        else:
            value = self._mapping(events, place)
        if event.anchor:
            added = self._values - values, self._characters - characters, self._deepest - len(place)
            self._anchors[event.anchor] = _Anchored(value, *added)
        self._deepest = max(self._deepest, deepest)
        return value

    def _refuse_pitfalls(self, event: Any, place: Place, as_text: bool, dashed: bool) -> None:
        """In text with no quotes: plain, or a block after | or >."""
        rest = "" if event.style else self._after(event)
        is_folded = not event.style and event.end_mark.line > event.start_mark.line
        if problem := cut_at_hash(place, as_text, rest) or misread_phrase(place, event.value, rest, dashed, is_folded):
            raise YamlProblem(event, problem)

    def _lacks_colon(self, key: Any, value: Any) -> bool:
        is_empty = isinstance(value, yaml.ScalarEvent) and not (value.value or value.style)
        return is_empty and not self._after(key).lstrip().startswith(":")

    def _after(self, event: Any) -> str:
        """What follows it on its line. Not all, since a whole file may be one line."""
        line, column = event.end_mark.line, event.end_mark.column
        return "".join(self._source[line : line + 1])[column : column + 200]

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise YamlProblem(event, f"*{event.anchor} names no finished &anchor. Define it first, or quote the value")
        anchored = self._anchors[event.anchor]
        self._values += anchored.values
        self._characters += anchored.characters
        self._deepest = max(self._deepest, depth + anchored.levels)
        if self._deepest > MAX_DEPTH:
            raise YamlProblem(event, _TOO_DEEP)
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limits = f"{MAX_VALUES:,} values or {MAX_BYTES >> 20} MB"
            raise YamlProblem(event, f"aliases expand to more than {limits}. Use fewer")
        return anchored.value

    def _mapping(self, events: Iterator[Any], place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(key := next(events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise YamlProblem(key, "a key must be plain text. Quote a value that starts with { or [")
            if key.value in mapping:
                raise YamlProblem(key, f"the key '{key.value}' appears twice. Remove or rename one")
            inner = (*place, key.value)
            self._characters += len(key.value)
            self.lines[inner] = key.start_mark.line + 1  # type: ignore[union-attr]
            as_text = field_name(key.value) in self._text_keys and FREE_FORM.isdisjoint(place)
            value = next(events)
            is_stray = self._lacks_colon(key, value) and any(earlier is not None for earlier in mapping.values())
            if is_stray and (problem := cut_at_comma(place, key.value)):
                raise YamlProblem(key, problem)
            mapping[key.value] = self._value(value, events, inner, as_text)
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise YamlProblem(key, "`<<` merges mappings only. Point it at one")
            mapping = defaults | mapping
        return mapping


def needs_quotes(text: str) -> bool:
    """Whether it would be refused, or read as something else, if it stood unquoted."""
    return not text.isprintable() or _scalar(text, as_text=False) != text or may_be_misread(text)


def _scalar(text: str, as_text: bool) -> Any:
    if as_text:
        return None if text in ("", "~", "null") else text
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER(text):
        return int(text)
    return float(text) if _FLOAT(text) and not text.lstrip("-").isdigit() else text
