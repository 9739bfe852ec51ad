"""Which names hold a credential. The test is as wide as a wrong guess is cheap in each place."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# Before `=` or `:` in free text.
NAME_IN_TEXT = (
    r"(?:api|access|secret|private|subscription)[_ -]?key|token|secret|passw(?:or)?d|密码|密钥|"
    r"[?&](?:key|appid|sig|signature|auth|session_?id)"
)
_ON_THE_WIRE = re.compile(
    r"(?i)^(?!.*idempotency).*(?:auth(?!or(?!iz))|cookie|key$|token|secret|session|passw|sig$|signature|appid$)"
)
_LIKELY = re.compile(r"(?i)(?:^|[_-]|api)(?:key|token|secret|password|passwd|authorization|cookie)$")
_VARIANT = r"(?:[_-]?\d+|[_-](?:prod|production|staging|dev|test|live|old|new|backup|base))?$"
_SECRET_SETTING = re.compile(
    r"(?i)^(?!--(?:no|skip)-).*(?:(?:api|access|secret|private)[_-]?key|passw(?:or)?d|passphrase|[_-]pwd"
    rf"|(?:^|[_-]|api)(?:token|secret|pass|creds?|authorization)){_VARIANT}"
)
_KEY_SETTING = re.compile(rf"(?i)^(?!-|idempotency_key$)(?:.*[_-])?(?:key|cookie){_VARIANT}")
_SURE = re.compile(
    r"(?i)(?:(?:api|app|access|secret|private)[_-]?key|(?:^|access|auth|api|id|refresh|session|user)[_-]?token"
    r"|secret|passw(?:or)?d|authorization|cookie|^sig|signature)$"
)


@lru_cache(maxsize=2048)
def may_be_credential(name: str) -> bool:
    """For a header or a query parameter, whose value nobody needs to read."""
    return _ON_THE_WIRE.match(name) is not None


def is_likely_credential(name: str) -> bool:
    """For a field, where a wrong guess only masks something."""
    return name != "idempotency_key" and _LIKELY.search(name) is not None


def credentials_among(settings: Iterable[tuple[str, str]]) -> list[str]:
    """Of variables, headers or options. They are masked in any text, so a short plain word is left out."""
    found = []
    for name, whole in settings:
        is_secret = _SECRET_SETTING.match(name) is not None
        for value in {whole, *whole.split()[-1:]} if is_secret or _KEY_SETTING.match(name) else ():
            if len(value) >= 12 or (is_secret and len(value) >= 6 and _is_mixed(value)):
                found.append(value)
    return found


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_credential(name: str, value: Any) -> bool:
    """For a recorded call, where a wrong guess would lose what tells it from another, such as a ticket's `key`."""
    is_long_key = name.lower().endswith("key") and isinstance(value, str) and len(value) >= 20 and " " not in value
    return is_long_key or _SURE.search(name) is not None
