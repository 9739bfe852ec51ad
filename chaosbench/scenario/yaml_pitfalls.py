"""Valid YAML that means something else than its writer probably did, in a scenario, a task or a policy."""

import re
from collections.abc import Sequence

from chaosbench.scenario.as_typed import field_name, in_curly_quotes, may_be_several

# Under these keys the user's data is free-form, so a key such as `id` means nothing special.
FREE_FORM = {"returns", "schema"}
_PHRASES = {"must_have_any", "must_not_have"}
_PATTERNS = {"claim", "error_when", "matches", "never_matches", "answer_matches", "answer_never_matches"}
_HASH_WORD = re.compile(r" #[A-Za-z-]*\d\S*").match  # as in "order #1234"
_THOUSANDS = re.compile(r",\d{3}(?!\d)").match
_HASH_PATTERN = re.compile(r" #[A-Za-z-]*[\d\\(\[]\S*").match  # as in "order #\d+"


def cut_at_hash(place: Sequence[str | int], is_text: bool, rest_of_line: str) -> str | None:
    """For an unquoted value. After one that can't be free text, such as a fault's name, `#500` is a comment."""
    found = None
    if is_text or "returns" in place:
        found = _HASH_WORD(rest_of_line)
    elif place and place[-1] in _PATTERNS:
        found = _HASH_PATTERN(rest_of_line)
    return found and f"YAML takes '{found[0].strip()}' for a comment. Put the whole text in quotes"


def misread_phrase(
    place: Sequence[str | int], text: str, rest_of_line: str, dashed: bool, is_folded: bool
) -> str | None:
    """For a value that is not in quotes. After a dash it is plainly one phrase; one that YAML folds may be many."""
    if _PHRASES.isdisjoint(field_name(key) for key in place[-2:]) or not FREE_FORM.isdisjoint(place):
        return None
    if in_curly_quotes(text):
        return f"the curly quotes of {text[:60]} would be part of it. Use straight ones"
    if text[-1:].isdigit() and (rest := _THOUSANDS(rest_of_line)):
        return f"{text[-60:]}{rest[0]} could be one phrase or two. Put it in quotes, or a space after the comma"
    if not dashed and (is_folded or may_be_several(text)):
        return f"{text[:60]!r} could be one phrase or several. Write [a, b] with plain commas, or one in quotes"
    return None


def cut_at_comma(place: Sequence[str | int], key: str) -> str | None:
    """For a key in { } that has no colon, after one that has a value. A tool or a fault may stand by its name alone."""
    if tuple(place) == ("tools",) or ("noise" in place[-2:] and FREE_FORM.isdisjoint(place)):
        return None
    return f"in {{ }}, the comma before '{key[:40]}' ends a value. Quote text, and write 1,000 as 1000"


def may_be_misread(text: str) -> bool:
    return in_curly_quotes(text) or may_be_several(text)
