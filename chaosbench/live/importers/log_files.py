"""Streams the JSON records of a file, so that one bad line costs only itself."""

import codecs
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import batched, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from chaosbench.errors import BadInput
from chaosbench.live.events import Event, Unreadable, own_events
from chaosbench.live.importers.messages import messages_in
from chaosbench.trace.text import as_text

LONGEST_RECORD = 256 << 20
_BLOCK = 128 << 10
_BATCH = 256
_decode, _encode = msgspec.json.Decoder().decode, msgspec.json.Encoder().encode
_NOT_STRICT_JSON = suppress(ValueError, RecursionError, msgspec.DecodeError)
_SESSION_ID = re.compile(rb'"session_id": ?"?([^",}]*)').search


class Batch(NamedTuple):
    events: list[Event]  # lines that were in the recorder's own words
    records: Iterable[tuple[str, Any]]  # any others, each with its place; a bad one is an Unreadable


class LogFile:
    """Gives the same batches each time it is read, even if the log has grown meanwhile."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise BadInput(
                f"{path}: not a file. Name the files themselves, such as logs/*.jsonl; a pipe can't be read."
            )
        self.path = path
        self._size: int | None = None

    def batches(self, exactly: bool = True) -> Iterator[Batch]:
        """Unless read `exactly`, a line that repeats a key may pass for sound, which is twice as fast."""
        path = self.path
        try:
            with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
                if _is_one_document(file, path):
                    yield from (
                        Batch([], list(records)) for records in batched(_document(file, path), _BATCH, strict=False)
                    )
                    return
                first_line = 1
                for block in self._blocks(file):
                    events = own_events(block, exactly)
                    yield Batch(events, []) if events else Batch([], _records(block, first_line, exactly))
                    first_line += block.count(b"\n")
        except (OSError, EOFError, zlib.error) as error:
            raise BadInput(
                f"{path}: {getattr(error, 'strerror', None) or error}. Check the path and the file."
            ) from None

    def _blocks(self, file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
        """Whole lines."""
        done = 0
        while done != self._size and (block := file.read(_BLOCK)):
            block += next(_lines(file, self.path), b"")
            block = block if self._size is None else block[: self._size - done]
            done += len(block)
            yield block
        self._size = done


def _records(block: bytes, first_line: int, exactly: bool) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(block.split(b"\n"), first_line):
        if line and not line.isspace():
            yield from _placed(f"line {number}", _parse(line.removeprefix(codecs.BOM_UTF8), exactly))


def _lines(file: IO[bytes] | gzip.GzipFile, path: Path) -> Iterator[bytes]:
    while line := file.readline(LONGEST_RECORD):
        if len(line) == LONGEST_RECORD:
            raise BadInput(f"{path}: a line is longer than {LONGEST_RECORD >> 20} MB. Write one record a line.")
        yield line


def _is_one_document(file: IO[bytes] | gzip.GzipFile, path: Path) -> bool:
    """JSON that is spread over lines: its first line opens it, and its second is no record of a log."""
    filled = (line.removeprefix(codecs.BOM_UTF8).rstrip() for line in _lines(file, path) if not line.isspace())
    head = list(islice(filled, 2))
    file.seek(0)
    if head and head[0].startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadInput(f"{path}: UTF-16, not UTF-8. Save it as UTF-8.")
    if len(head) < 2 or not isinstance(_parse(head[0]), Unreadable):
        return False
    opener = head[0].lstrip()[:1]
    return opener == b"[" or (opener == b"{" and isinstance(_parse(head[1]), Unreadable))


def _document(file: IO[bytes] | gzip.GzipFile, path: Path) -> Iterator[tuple[str, Any]]:
    content = file.read(LONGEST_RECORD).removeprefix(codecs.BOM_UTF8)
    if file.read(1):
        raise BadInput(f"{path}: one JSON document of over {LONGEST_RECORD >> 20} MB. Write one record a line.")
    whole = _parse(content)
    if not isinstance(whole, Unreadable):
        yield from _placed("", whole)
        return
    # Not JSON after all: a log whose first lines are damaged still has its other lines.
    lines = [(f"line {number}", _parse(line)) for number, line in enumerate(content.split(b"\n"), 1) if line.strip()]
    is_log = sum(isinstance(record, dict) for _, record in lines) > len(lines) / 2
    yield from lines if is_log else [("", whole)]


def _placed(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, list):
        yield place, value
    elif value and isinstance(value[0], dict) and "session_id" not in value[0] and _is_conversation(value[0]):
        yield place, {"messages": value}
    else:
        for number, item in enumerate(value, 1):
            here = f"{place}, record {number}".removeprefix(", ")
            is_chat = isinstance(item, list) and item and isinstance(item[0], dict) and _is_conversation(item[0])
            yield here, {"messages": item} if is_chat else item


def _is_conversation(first: dict[str, Any]) -> bool:
    """Whether a list that starts so is one of messages, rather than of records that hold them."""
    return messages_in(first) == [first]


def _parse(content: bytes, exactly: bool = True) -> Any:
    record = _decoded(content, exactly)
    if isinstance(record, Unreadable) and (named := _SESSION_ID(content)):
        record.session_id = named[1].decode(errors="replace")
    return record


def _decoded(content: bytes, exactly: bool) -> Any:
    with _NOT_STRICT_JSON:
        record = _decode(content)
        # A repeated key that was lost leaves fewer quotes.
        if not exactly or _encode(record).count(b'"') >= content.count(b'"'):
            return record
    try:  # slower, but it takes the NaN and the lone surrogates that Python writes, and says where JSON breaks
        record = json.loads(content.decode(), object_pairs_hook=_noting_repeats)
    except json.JSONDecodeError as error:
        at = f"line {error.lineno}, column {error.colno}" if content.count(b"\n") > 1 else f"character {error.pos + 1}"
        return Unreadable(f"not valid JSON at {at} ({error.msg}). Fix it or remove it")
    except UnicodeDecodeError:
        return Unreadable("not UTF-8. Save the file as UTF-8")
    except ValueError, RecursionError:
        return Unreadable("nested too deeply, or with a number too long to read. Fix it or remove it")
    return [_unless_repeating(item) for item in record] if isinstance(record, list) else _unless_repeating(record)


class _Repeating(dict[str, Any]):
    key: str


def _noting_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) == len(pairs):
        return fields
    repeating = _Repeating(fields)
    [(repeating.key, _)] = Counter(key for key, _ in pairs).most_common(1)
    return repeating


def _unless_repeating(record: Any) -> Any:
    """Only a record's own keys count. Those inside it are what some tool wrote."""
    if not isinstance(record, _Repeating):
        return record
    problem = Unreadable(f"the key '{record.key[:40]}' appears twice. Remove one")
    problem.session_id = as_text(record.get("session_id", ""))
    return problem
