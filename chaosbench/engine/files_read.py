"""Notices the files that an agent reads, such as its prompt, so that a resumed run can tell whether they changed."""

import os
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

import chaosbench
from chaosbench.engine.episode import current
from chaosbench.engine.harness import Harness
from chaosbench.scenario.code import importing
from chaosbench.trace.fingerprint import file_digest

type Listener = Callable[[str, str | None], None]  # a path with its digest, or with None if the agent writes it

_MOST_FILES = 2000
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<frozen ")
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_OWN = os.path.dirname(chaosbench.__file__) + os.sep

# By the folders of the scenario, and kept: a module reads its files once, however many runs then use it.
_read_on_import: defaultdict[tuple[str, ...], dict[str, str | None]] = defaultdict(dict)
_listeners: dict[Harness, tuple[Listener, dict[str, str | None]]] = {}  # each with what it has been told


@cache
def watch() -> None:
    """Begin before the scenario's code is imported. An audit hook stays for the life of the process."""
    sys.addaudithook(_on_event)


@contextmanager
def reporting(harness: Harness, listener: Listener) -> Iterator[None]:
    """Tell the listener of the files that the scenario's code read on import, and of each that an episode reads."""
    told = dict(_read_on_import[tuple(dict.fromkeys(map(str, harness.scenario.folders)))])
    for path, digest in told.items():
        listener(path, digest)
    _listeners[harness] = listener, told
    try:
        yield
    finally:
        del _listeners[harness]


def _on_event(event: str, details: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(details[0], int):
        return
    if (episode := current.get()) and episode.harness in _listeners:
        listener, seen = _listeners[episode.harness]
    elif folders := importing.get():
        listener, seen = None, _read_on_import[folders]
    else:
        return
    path = os.path.abspath(os.fsdecode(details[0]))
    if len(seen) >= _MOST_FILES or not _is_data(path) or _opened_by_harness(sys._getframe(1)):
        return
    if details[2] & (os.O_WRONLY | os.O_RDWR):  # its own output or state, which changes by itself
        digest = None
    elif seen.get(path, "") is None or not (digest := file_digest(Path(path))):
        return
    if seen.get(path, "") != digest:
        seen[path] = digest
        if listener:
            listener(path, digest)


def _is_data(path: str) -> bool:
    """Code has its own fingerprint, and a new key in .env must not keep a run from going on."""
    is_hidden = os.path.basename(path).startswith(".") or path.startswith(os.path.expanduser("~/."))
    return not (is_hidden or path.endswith(".py") or "__pycache__" in path or path.startswith(_installed()))


@cache
def _installed() -> tuple[str, ...]:
    packages = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    return (*_SYSTEM, _STANDARD_LIBRARY[0], *site.getsitepackages(), *packages)


def _opened_by_harness(frame: FrameType | None) -> bool:
    while frame and (file := frame.f_code.co_filename).startswith(_STANDARD_LIBRARY) and "-packages" not in file:
        frame = frame.f_back
    return frame is not None and frame.f_code.co_filename.startswith(_OWN)
