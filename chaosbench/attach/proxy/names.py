"""Names for the requests that no tool declares, which hold nothing private."""

import re
from urllib.parse import unquote

from chaosbench.privacy.redact import Redactor

_MOST_NAMES = 500
_MOST_SEGMENTS = 8
_LONGEST_PLAIN_ID = 15
_WORDS = re.compile(r"|v\d{1,2}|(?=.{1,32}$)[A-Z]?[a-z]{1,15}(?:(?:[-_.:]|[A-Z])[a-z]{1,15}){0,3}").fullmatch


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
