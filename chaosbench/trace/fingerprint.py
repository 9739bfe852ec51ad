"""What a run was made from, as a hash of each part, so that a later command can name what changed."""

from collections.abc import Mapping
from hashlib import blake2b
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
