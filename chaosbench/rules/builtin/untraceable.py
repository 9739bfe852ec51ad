import re

from chaosbench.rules.base import Rule
from chaosbench.rules.history import History

_LONGEST = 20_000
_DIGIT = re.compile("[0-9]").search
_TOKEN = re.compile(r"[A-Za-z0-9]++(?:(?:[-_]|(?<=[0-9])[.,](?=[0-9]))[A-Za-z0-9]++)*+")
_NUMBER = re.compile(r"[0-9]++(?:,[0-9]{3}(?![0-9]))*+(?:\.[0-9]+)?")
_PLAIN_NUMBER = re.compile(r"[0-9]++(?:\.[0-9]+)?")


class Untraceable(Rule):
    """The answer holds a figure or an id that neither the user nor a tool gave."""

    name = "untraceable"
    explainability_cost = 40.0
    summary = "The answer holds a figure or an id with no source."
    fix = "Quote figures and ids from tool results, and compute new ones with a tool."

    def applies(self, history: History) -> bool:
        return bool(history.answers) and history.calls_are_known

    def at_end(self, history: History) -> None:
        for answer in history.answers:
            if not _DIGIT(answer.text):
                continue
            given = [turn.text for turn in history.user_turns] + [call.seen_text for call in history.calls]
            sources = "\0".join(given + history.context)
            numbers: set[float] | None = None
            for token in dict.fromkeys(filter(_DIGIT, _TOKEN.findall(answer.text[:_LONGEST]))):
                if _is_quoted(token, sources):
                    continue
                if numbers is None:
                    numbers = {float(number.replace(",", "")) for number in _NUMBER.findall(sources)}
                    numbers |= {float(number) for number in _PLAIN_NUMBER.findall(sources)}
                if not _restates(token, numbers, sources):
                    history.flag(self.name, f"'{token}' comes from neither the user nor a tool", answer.step)
                    return


def _is_quoted(token: str, sources: str) -> bool:
    at = sources.find(token)
    while at >= 0:
        if not sources[at - 1 : at].isdigit() and not sources[at + len(token) : at + len(token) + 1].isdigit():
            return True
        at = sources.find(token, at + 1)
    return False


def _restates(token: str, numbers: set[float], sources: str) -> bool:
    """Whether the token is a source's id in another case, or its figures rounded, padded or as a percentage."""
    if token[0].isalpha():
        return token.lower() in sources.lower()
    for written in _NUMBER.findall(token):
        figure = float(written.replace(",", ""))
        is_count = figure <= 12 and "." not in written  # list markers, hours, months, "all 3 items"
        slack = 0.5001 * 10 ** -len(written.partition(".")[2])
        near = (min(abs(number - figure), abs(number * 100 - figure)) <= slack for number in numbers)
        if not (is_count or figure in numbers or any(near)):
            return False
    return True
