"""The recorder's file. Callers only queue work; a thread runs the last rules, redacts, and appends in batches."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec

from chaosbench.live.events import Event

if sys.platform != "win32":
    import fcntl

MOST_WAITING = 10_000
_BATCH = 256
_PAUSE = 0.05
_PATIENCE = 2.0
_encode = msgspec.json.Encoder().encode_lines
_log = logging.getLogger("chaosbench")


class Entry(NamedTuple):
    events: Callable[[], list[Event]]  # called off the caller's path
    size: int  # how many events are lost if it is


class EventLog:
    """Each batch is one append, so that processes can share the file. It is opened anew, so it can be rotated."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._seq = count(1)
        self.start_afresh()

    def start_afresh(self) -> None:
        """Also for a forked child: its parent writes what was waiting, and may have been holding the locks."""
        self.written = self.dropped = 0
        self._waiting: deque[Entry] = deque()
        self._lock = threading.Lock()
        self._writing = threading.RLock()
        self._wrote = threading.Condition()
        self._has_thread = self._stalled = False

    def put(self, entry: Entry) -> None:
        if len(self._waiting) >= MOST_WAITING and not self._makes_room():
            self.drop(entry.size, f"writing has stalled with {MOST_WAITING:,} sessions waiting")
            return
        with self._lock:
            self._waiting.append(entry)
            needs_thread, self._has_thread = not self._has_thread, True
        if needs_thread:
            try:
                # Not a daemon, and gone when idle: every orderly exit waits for it, a multiprocessing child's too.
                threading.Thread(target=self._work, name="chaosbench-recorder", daemon=False).start()
            except RuntimeError:  # the interpreter is exiting
                self._has_thread = False
                self.flush()

    def drop(self, events: int, why: str) -> None:
        with self._lock:
            first, self.dropped = not self.dropped, self.dropped + events
        if first:
            _log.warning("The recorder is dropping events for %s: %s. Recorder.dropped counts them.", self.path, why)

    def flush(self) -> None:
        with self._writing:
            for _ in range(0, len(self._waiting), _BATCH):
                self._write([self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))])
                with self._wrote:
                    self._stalled = False
                    self._wrote.notify_all()

    def _makes_room(self) -> bool:
        """A burst waits for the writer rather than losing events. A stalled disk is waited for only once."""
        with self._wrote:
            if not self._stalled:
                self._stalled = not self._wrote.wait_for(lambda: len(self._waiting) < MOST_WAITING, _PATIENCE)
            return not self._stalled

    def _work(self) -> None:
        while True:
            self.flush()
            time.sleep(_PAUSE)
            with self._lock:
                if not self._waiting:
                    self._has_thread = False
                    return

    def _write(self, entries: list[Entry]) -> None:
        lines = []
        for entry in entries:
            try:
                events = entry.events()
                for event in events:
                    event.seq = next(self._seq)
                lines.append(_encode(events))
            except Exception as error:
                self.drop(entry.size, type(error).__name__)  # its message could hold raw values
        content = b"".join(lines)
        try:
            done, why = self._append(content), "the disk is full"
        except OSError as error:
            done, why = 0, error.strerror or "the file can't be written"
        self.written += content.count(b"\n", 0, done)
        if done < len(content):
            self.drop(content.count(b"\n", done), why)

    def _append(self, content: bytes) -> int:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b", buffering=0) as file, _alone_in(file.fileno()):
            gap = b""
            if os.fstat(file.fileno()).st_size:
                file.seek(-1, os.SEEK_END)
                gap = b"" if file.read(1) == b"\n" else b"\n"  # a write that was cut off must not spoil the next
            return max(0, file.write(gap + content) - len(gap))


@contextmanager
def _alone_in(descriptor: int) -> Iterator[None]:
    """Or another process's append, while under way, would look like one that was cut off."""
    if sys.platform == "win32":
        yield
        return
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough, if the process has just forked
