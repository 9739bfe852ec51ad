"""Finds the tasks whose wording also stands in a training or production file."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from chaosbench.errors import BadInput
from chaosbench.scenario.tasks import Task
from chaosbench.trace.text import unescaped

_RUN = 4  # words in a row that are compared
_SHARE = 0.8  # of a task's runs of words, that one text must hold
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_LINE_BREAK = re.compile(r"\\[nrt]")
_LONGEST_CELL = 1 << 26

Words = tuple[str, ...]


def overlapping(tasks: Sequence[Task], path: Path) -> list[str]:
    """Their ids. Case, spacing, punctuation and a small edit make no difference. The file is streamed."""
    worded = {task.id: _words(task.instruction) for task in tasks}
    pieces = {name: _pieces(words) for name, words in worded.items()}
    frequency = Counter(piece for own in pieces.values() for piece in own)
    by_piece: dict[Words, list[str]] = {}
    for name, own in pieces.items():
        # A text that holds enough of a task's pieces must hold one of its rarest.
        for piece in sorted(own, key=frequency.__getitem__)[: int(len(own) * (1 - _SHARE)) + 2]:
            by_piece.setdefault(piece, []).append(name)
    found: set[str] = set()
    for text in _texts(path):
        held = _pieces(_words(text))
        for name in {name for piece in held & by_piece.keys() for name in by_piece[piece]} - found:
            if len(pieces[name] & held) >= _SHARE * len(pieces[name]):
                found.add(name)
    return [name for name in worded if name in found]


def _words(text: str) -> Words:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _pieces(words: Words) -> set[Words]:
    """A text of fewer words than a run is one piece, so that it matches only whole."""
    return set(zip(*(words[start:] for start in range(_RUN)), strict=False)) or ({words} if words else set())


def _texts(path: Path) -> Iterator[str]:
    path = path / "episodes.jsonl" if path.is_dir() else path
    suffix = path.suffix.lower()
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if suffix in (".csv", ".tsv"):
                for row in csv.reader(file, delimiter="\t" if suffix == ".tsv" else ","):
                    yield from (*row, " ".join(row))  # also whole, in case the commas were not separators
            elif suffix in (".json", ".jsonl", ".ndjson"):
                for line in file:
                    yield from (_LINE_BREAK.sub(" ", unescaped(text)) for text in _JSON_STRING.findall(line))
            else:
                yield from file
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except (UnicodeDecodeError, csv.Error):
        raise BadInput(f"{path}: not UTF-8 text. Save it as UTF-8: JSON, JSONL, CSV or plain lines.") from None
