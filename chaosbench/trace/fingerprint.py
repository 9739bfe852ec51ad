"""What a run was made from, as a hash of each part, so that a later command can name what changed."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from stat import S_ISREG
from typing import Any

from chaosbench.trace.text import as_text

CODE_OF = "the code of "


def fingerprint(parts: Mapping[str, Any]) -> dict[str, str]:
    return {
        part: blake2b(as_text(value).encode(errors="replace"), digest_size=8).hexdigest()
        for part, value in parts.items()
    }


def changed_parts(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """A module that only one side loaded says nothing: if an import was added, the module that makes it changed."""
    parts = (part for part in {*old, *new} if not part.startswith(CODE_OF) or (part in old and part in new))
    return sorted(part for part in parts if old.get(part) != new.get(part))


def file_digest(path: Path) -> str | None:
    """Of a file's content, or None if it is no ordinary file that can be read."""
    try:
        status = path.stat()
        return _digest_of(path, status.st_size, status.st_ctime_ns) if S_ISREG(status.st_mode) else None
    except OSError, ValueError:
        return None


@lru_cache(maxsize=4096)
def _digest_of(path: Path, size: int, changed_at: int) -> str:
    """Cached by size and time, since an agent may read its prompt in every episode."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: blake2b(digest_size=8)).hexdigest()
