"""Keeps the credentials in a request out of the record, wherever they come back."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from chaosbench.engine.episode import LiveEpisode
from chaosbench.privacy.credentials import may_be_credential
from chaosbench.privacy.redact import Redactor

_SHORTEST_CREDENTIAL = 8
_PARTS = re.compile(r"[^\s;,=\"]{8,}").findall


def credentials_in(headers: Mapping[str, str]) -> list[str]:
    found: list[str] = []
    for name, value in headers.items():
        if may_be_credential(name):
            # What follows the first ; of a Set-Cookie is not the cookie.
            found += _PARTS(value.partition(";")[0] if name.lower() == "set-cookie" else value)
    return found


def learn_credentials(episode: LiveEpisode, url: str, headers: Mapping[str, str], args: dict[str, Any]) -> list[str]:
    """A request's credentials. They are masked in `args` now, and later wherever the episode repeats them."""
    found = credentials_in(headers)
    if "?" in url:
        found += _mask_query(args, url.partition("?")[2], episode.harness.redactor)
    if found:
        with episode.lock:
            episode.credentials |= dict.fromkeys(found, "secret")
    return found


def _mask_query(args: dict[str, Any], query: str, redactor: Redactor) -> list[str]:
    """Mask the arguments that came as credentials in a query, and give their values."""
    found = []
    for pair in query.split("&"):
        written, _, value = pair.partition("=")
        if (name := unquote(written)) in args and may_be_credential(name):
            found += [spelling for spelling in (value, str(args[name])) if len(spelling) >= _SHORTEST_CREDENTIAL]
            args[name] = redactor.token("secret", value)
    return found


def without(credentials: list[str], text: str, redactor: Redactor) -> str:
    """Servers echo credentials in forms that no pattern knows."""
    for credential in credentials:
        if credential in text:
            text = text.replace(credential, redactor.token("secret", credential))
    return text
