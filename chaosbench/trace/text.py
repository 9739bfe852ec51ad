"""Any value as text, and the fields inside a value."""

import re
from collections.abc import Collection, Iterator
from inspect import getattr_static
from typing import Any

import msgspec

_ESCAPE = re.compile(r"\\(?<!\\\\)\\*+u([0-9a-fA-F]{4})")
_ABSENT = ("", "none", "null", "nil", "false", "no", "0", "无")
has_chinese = re.compile(r"[\u4e00-\u9fff]").search


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump()
    for builtin in (str, int, float):
        if isinstance(value, builtin):
            return builtin(value)
    if getattr_static(type(value), "__repr__") is object.__dict__["__repr__"] and hasattr(value, "__dict__"):
        return {name: item for name, item in vars(value).items() if not name.startswith("_")}
    return repr(value)


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def as_text(value: Any) -> str:
    """A string as it is, anything else as JSON where it can be. It never raises."""
    if type(value) is str:
        return value
    try:
        return _encode(value).decode()
    except Exception:  # cycles, lone surrogates, keys that JSON lacks
        try:
            return repr(value)
        except Exception:
            return f"<{type(value).__name__}>"


def as_data(text: str) -> Any:
    """The object or list that `text` spells in JSON, or else the text."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            return msgspec.json.decode(text)
        except ValueError, RecursionError, msgspec.DecodeError:
            pass
    return text


def is_set(value: Any) -> bool:
    """For a field such as `error`, whose absence people also write in words."""
    return bool(value) and not (isinstance(value, str) and value.strip().lower() in _ABSENT)


def well_formed(text: str) -> str:
    """Text that UTF-8 can hold: lone surrogates become U+FFFD."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def unescaped(text: str) -> str:
    """Spell out JSON's \\uXXXX, which would hide Chinese text from readers and from patterns."""
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text) if "\\u" in text else text


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:  # a task group only wraps it
        error = error.exceptions[0]
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__


def field_values(data: Any, fields: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each (field, value as text) under one of the lower-case `fields`, at any depth of decoded JSON.

    A field such as `user.pin` is `pin` only under `user`.
    """
    paths = [field for field in fields if "." in field]
    pending: list[tuple[str | None, str, Any]] = [(None, "", data)]
    while pending:
        field, path, value = pending.pop()
        if isinstance(value, dict):
            for key, item in value.items():
                named, inner = key.lower() if key.lower() in fields else field, ""
                if paths:
                    inner = f"{path}.{key.lower()}"
                    named = next((dotted for dotted in paths if inner.endswith(f".{dotted}")), named)
                pending.append((named, inner, item))
        elif isinstance(value, list):
            pending += [(field, path, item) for item in value]
        elif field and value is not None and not isinstance(value, bool):
            yield field, str(value)
