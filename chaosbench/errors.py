"""The exceptions and exit codes that cross package boundaries."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from enum import IntEnum

# A quoted or suggested command keeps its flags.
_FLAG = re.compile(
    r"`[^`]*`|\bchaosbench [a-z].*|(?<![\w-])(?P<flag>--[a-z][a-z-]*)"
    r"(?: (?P<number>-?\d(?:[\d.e+-]*\d)?)(?![\w/])| (?P<word>(?!or |and |with )[^\s-]\S*)(?= --))?"
)


class Exit(IntEnum):
    DONE = 0
    FAIL = 1
    BAD_INPUT = 2
    COULD_NOT_TELL = 3
    INTERRUPTED = 130


class _ForUsers(Exception):
    """Its `problems` name options as the command line does. Its text names them as the function that raised it does."""

    keywords: Mapping[str, str] = frozendict()  # by flag

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        def as_keyword(found: re.Match[str]) -> str:
            if not (keyword := self.keywords.get(found["flag"])):
                return found[0]
            if found["word"]:  # one flag of several
                return f"{keyword}={found['word']!r} and"
            return f"{keyword}={found['number']}" if found["number"] else f"`{keyword}`"

        return _FLAG.sub(as_keyword, "\n".join(self.problems))


class BadInput(_ForUsers):
    """Something the user must fix. Each problem names the place, the value and the fix."""


class RunStopped(_ForUsers):
    """The run ended early through no fault of the agent, and can be resumed."""


class Refused(RunStopped):
    """The agent reached for something that the scenario does not allow, so the scenario has to change first."""


class ToolError(Exception):
    """A tool's failure as the agent sees it. Mocks raise it for failures that they mean."""

    def __init__(self, message: str = "tool failed", status: int = 500, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class EpisodeOver(BaseException):
    """Unwinds an agent whose episode has ended. Not an Exception, so that retry loops let it through."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or all of them."""
    names = sorted(known)
    longer = [name for name in names if len(word) > 3 and name.startswith(word.lower())]
    if close := longer or get_close_matches(word.lower(), names, n=1, cutoff=0.7):
        return f"Did you mean '{close[0]}'?"
    return f"Use one of: {', '.join(names)}." if names else "None is declared."
