"""Finds the tasks whose wording also stands in a training or production file."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from chaosbench.errors import BadInput
from chaosbench.scenario.tasks import Task
from chaosbench.trace.text import unescaped

_RUN = 4  # words in a row that are compared
_SHARE = 0.8  # of a task's runs of words, that one text must hold
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+")
_STRING = re.compile(r""""((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)\'""")  # JSON's or Python's
_BLANK = re.compile(r"\\(?:[nrt]|x[0-9a-f]{2})")
_DELIMITERS = ",;\t|"
_LONGEST_CELL = 1 << 26

Words = tuple[str, ...]


def overlapping(tasks: Sequence[Task], path: Path) -> list[str] | None:
    """Their ids, or None if the file holds no words. Case, spacing, punctuation and a small edit make no difference."""
    worded = {task.id: _words(task.instruction) for task in tasks}
    pieces = {name: _pieces(words) for name, words in worded.items()}
    frequency = Counter(piece for own in pieces.values() for piece in own)
    by_piece: dict[Words, list[str]] = {}
    for name, own in pieces.items():
        # A text that holds enough of a task's pieces must hold one of its rarest.
        for piece in sorted(own, key=frequency.__getitem__)[: int(len(own) * (1 - _SHARE)) + 2]:
            by_piece.setdefault(piece, []).append(name)
    found: set[str] = set()
    has_words = False
    for text in _texts(path):
        held = _pieces(_words(text))
        has_words |= bool(held)
        for name in {name for piece in held & by_piece.keys() for name in by_piece[piece]} - found:
            if len(pieces[name] & held) >= _SHARE * len(pieces[name]):
                found.add(name)
    return [name for name in worded if name in found] if has_words else None


def _words(text: str) -> Words:
    return tuple(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _pieces(words: Words) -> set[Words]:
    """A text of fewer words than a run is one piece, so that it matches only whole."""
    return set(zip(*(words[start:] for start in range(_RUN)), strict=False)) or ({words} if words else set())


def _texts(path: Path) -> Iterator[str]:
    """The file is streamed."""
    path = path / "episodes.jsonl" if path.is_dir() else path
    suffix = path.suffix.lower()
    csv.field_size_limit(_LONGEST_CELL)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            if suffix in (".csv", ".tsv"):
                yield from _cells(file, "\t" if suffix == ".tsv" else ",")
            else:
                for line in file:
                    yield from _in_line(line, is_json=suffix in (".json", ".jsonl", ".ndjson"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError, csv.Error:
        raise BadInput(f"{path}: not UTF-8 text. Save it as UTF-8: JSON, JSONL, CSV or plain lines.") from None


def _cells(file: TextIO, usual: str) -> Iterator[str]:
    """Read by each delimiter in the first row, since a wrong guess would hide a short task."""
    first = next((line for line in file if line.strip()), "")
    for delimiter in dict.fromkeys([usual, *(mark for mark in _DELIMITERS if mark in first)]):
        file.seek(0)
        for row in csv.reader(file, delimiter=delimiter):
            yield from (*row, " ".join(row))  # also whole, in case these were not separators


def _in_line(line: str, is_json: bool) -> Iterator[str]:
    is_data = line.lstrip().startswith(("{", "[", '"', "'"))
    strings = _STRING.findall(line) if is_json or is_data else []
    yield from (_BLANK.sub(" ", unescaped(double or single)) for double, single in strings)
    if not (is_json and is_data and strings):  # a file's name does not make it JSON
        yield line
