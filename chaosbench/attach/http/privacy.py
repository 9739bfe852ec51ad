"""Keeps what a URL or a header may hold out of the record: names for undeclared requests, and credentials."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from chaosbench.engine.episode import LiveEpisode
from chaosbench.trace.redact import Redactor

_MOST_NAMES = 500
_MOST_SEGMENTS = 8
_LONGEST_PLAIN_ID = 15
_SHORTEST_CREDENTIAL = 8
_WORDS = re.compile(r"|v\d{1,2}|(?=.{1,32}$)[A-Z]?[a-z]{1,15}(?:(?:[-_.:]|[A-Z])[a-z]{1,15}){0,3}").fullmatch
_CREDENTIAL_NAME = re.compile(
    r"(?i)^(?!.*idempotency).*(?:auth(?!or(?!iz))|cookie|key$|token|secret|session|passw|sig$|signature|appid$)"
)
_PARTS = re.compile(r"[^\s;,=\"]{8,}").findall


class Names:
    """Names an undeclared request by its method and path, with whatever varies taken out: GET /orders/{id}."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._names: dict[str, str] = {}

    def of(self, method: str, path: str) -> tuple[str, dict[str, str]]:
        """The name, and the values that were taken out."""
        written = f"{method} {path}"
        if name := self._names.get(written):
            return name, {}
        segments = path.split("/", _MOST_SEGMENTS)
        values: dict[str, str] = {}
        for index, segment in enumerate(segments):
            if not _WORDS(segment):
                key = f"id{len(values) + 1}" if values else "id"
                segments[index], values[key] = f"{{{key}}}", self._plain(unquote(segment))
        pattern = f"{method} {'/'.join(segments)}"
        if pattern not in self._names:
            if len(self._names) >= _MOST_NAMES:
                return f"{method} /*", {"path": "/".join(segments), **values}
            self._names[pattern] = self._redactor.text(pattern)
        return self._names[pattern], values

    def _plain(self, value: str) -> str:
        # A long value in a path is as likely to be a webhook's secret as an id.
        return value if len(value) <= _LONGEST_PLAIN_ID else self._redactor.token("id", value)


@lru_cache(maxsize=2048)
def _is_credential(name: str) -> bool:
    return _CREDENTIAL_NAME.match(name) is not None


def credentials_in(headers: Mapping[str, str]) -> list[str]:
    found: list[str] = []
    for name, value in headers.items():
        if _is_credential(name):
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
        if (name := unquote(written)) in args and _is_credential(name):
            found += [spelling for spelling in (value, str(args[name])) if len(spelling) >= _SHORTEST_CREDENTIAL]
            args[name] = redactor.token("secret", value)
    return found


def without(credentials: list[str], text: str, redactor: Redactor) -> str:
    """Servers echo credentials in forms that no pattern knows."""
    for credential in credentials:
        if credential in text:
            text = text.replace(credential, redactor.token("secret", credential))
    return text
