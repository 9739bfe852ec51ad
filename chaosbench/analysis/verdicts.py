"""The answer to "may it ship?", for a gate, a load test and a comparison alike."""

from collections.abc import Iterable
from typing import Literal

from chaosbench.errors import Exit

Verdict = Literal["passed", "failed", "inconclusive"]
EXITS: dict[Verdict, Exit] = {"passed": Exit.DONE, "failed": Exit.FAIL, "inconclusive": Exit.COULD_NOT_TELL}


def overall(parts: Iterable[str]) -> Verdict:
    """One failure fails the whole, and it passes only if there are parts and all of them do."""
    found = set(parts)
    return "failed" if "failed" in found else "passed" if found == {"passed"} else "inconclusive"
