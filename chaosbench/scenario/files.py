"""Reads the YAML, JSON and JSONL files that users write, remembering where each value stands."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from chaosbench.errors import BadInput
from chaosbench.privacy.redact import masking_problems
from chaosbench.scenario.yaml_reader import MAX_BYTES, MAX_DEPTH, Place, YamlProblem, YamlReader
from chaosbench.trace.text import well_formed

_TEXT_KEYS = {"id", "name", "instruction", "must_have_any", "must_not_have", "turns", "notes", "version", "seed"}
_TEXT_KEYS |= {"input", "question", "expected_output", "ideal"}  # other tools' names for them
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]").search
_WIDE_COLON = re.compile(r"(?m)^[ -]*([a-z_]+：)")


@dataclass
class Document:
    name: str
    data: Any
    lines: dict[Place, int] = field(default_factory=dict)

    def where(self, place: Sequence[str | int]) -> str:
        """The file, the nearest known line, and the path to a value."""
        known = (tuple(place[:length]) for length in range(len(place), 0, -1))
        line = next((f", line {self.lines[part]}" for part in known if part in self.lines), "")
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
        return f"{self.name}{line}" + (f": {path}" if path else "")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path}: larger than the limit of {MAX_BYTES >> 20} MB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError as error:
        raise BadInput(
            f'{path}: not UTF-8 (at byte {error.start}). Save it as UTF-8; in Excel, as "CSV UTF-8".'
        ) from None


@masking_problems()
def read_document(path: Path) -> Document:
    text = read_text(path)
    suffix = path.suffix.lower()
    if suffix == ".json":
        return Document(str(path), parse_json(text, path))
    if suffix in (".jsonl", ".ndjson"):
        numbered = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        records = [parse_json(line, path, number) for number, line in numbered]
        return Document(str(path), records, {(index,): number for index, (number, _) in enumerate(numbered)})
    reader = YamlReader(_TEXT_KEYS)
    try:
        return Document(str(path), reader.read(text), reader.lines)
    except YamlProblem as problem:
        raise BadInput(f"{path}, {problem}.") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        found = f" at {[*text.splitlines(), ''][mark.line][:60]!r}" if mark else ""
        if colon := _WIDE_COLON.search(text):
            line = text.count("\n", 0, colon.end()) + 1
            raise BadInput(f"{path}, line {line}: '{colon[1]}' has a full-width colon. Write : and a space.") from None
        raise BadInput(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: not valid YAML{found} "
            f"({getattr(error, 'problem', None) or getattr(error, 'reason', '')}). "
            "Use plain spaces, and quote text that holds a colon or starts with a symbol."
        ) from None


def parse_json(text: str, path: Path, line: int | None = None) -> Any:
    where = f"{path}, line {line}" if line else str(path)
    too_deep = BadInput(f"{where}: nested deeper than {MAX_DEPTH} levels. Flatten it.")
    try:
        data = json.loads(text, object_pairs_hook=_without_repeats)
        if _SURROGATE(text):  # half of an emoji, left when text was cut, can be neither written nor a path
            data = json.loads(well_formed(json.dumps(data, ensure_ascii=False)))
    except json.JSONDecodeError as error:
        found = text[error.pos :][:20].partition("\n")[0]
        raise BadInput(
            f"{path}, line {line or error.lineno}, column {error.colno}: not valid JSON "
            f"({error.msg}, found {repr(found) if found else 'nothing'}). Check the commas and double quotes there. "
            f"JSON has no comments or trailing commas{', and a JSONL record takes one line' if line else ''}."
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise BadInput(f"{where}: {error}") from None
    layer = [data]
    for _ in range(MAX_DEPTH + 1):
        nests = (value for value in layer if isinstance(value, dict | list))
        if not (layer := [item for nest in nests for item in (nest.values() if isinstance(nest, dict) else nest)]):
            return data
    raise too_deep


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key}' appears twice in one object. Remove or rename one.")
    return mapping
