import re
from functools import cached_property

from chaosbench.rules.base import Rule
from chaosbench.rules.figures import NUMBER, quantities_in, readings_of, restates, totals_in, values_in, worked_out
from chaosbench.rules.history import History
from chaosbench.rules.words import Words

_LONGEST = 20_000
_LONGEST_SOURCES = 200_000  # that are searched for other spellings
_DIGIT = re.compile("[0-9]").search
_TOKEN = re.compile(
    r"[A-Za-z0-9]++(?:(?:[-_]|(?<=[0-9])[.,'\xa0\u202f](?=[0-9]))[A-Za-z0-9]++)*+(?:[万亿千]| (?:[mb]illion|thousand))?"
)


class Untraceable(Rule):
    """The answer holds a figure or an id that follows from nothing that the user or a tool gave."""

    name = "untraceable"
    explainability_cost = 40.0
    title = Words("Untraceable figure", "数据无法溯源")
    summary = Words("The answer holds a figure or an id with no source.", "回答中有找不到来源的数字或 ID。")
    fix = Words(
        "Quote figures and ids from tool results, and compute new ones with a tool.",
        "数字和 ID 引自工具结果，新的数值用工具计算。",
    )

    def applies(self, history: History) -> bool:
        return bool(history.answers) and history.calls_are_known and history.results_are_known

    def at_end(self, history: History) -> None:
        sources = None
        for answer in history.answers:
            if not _DIGIT(answer.text):
                continue
            sources = sources or _Sources(history)
            tokens = dict.fromkeys(filter(_DIGIT, _TOKEN.findall(answer.text[:_LONGEST])))
            for token in tokens:
                if not sources.quote(token) and not sources.give(token, answer.text[:_LONGEST]):
                    detail = Words(
                        f"'{token}' comes from neither the user nor a tool", f"“{token}”既不来自用户，也不来自工具"
                    )
                    history.flag(self.name, detail, answer.step)
                    return


class _Sources:
    def __init__(self, history: History) -> None:
        self._results = [call.seen_text for call in history.calls]
        self._text = "\0".join([*(turn.text for turn in history.user_turns), *self._results, *history.context])
        self._derived: set[float] = set()  # figures of the answers that were worked out, and may be built on

    def quote(self, token: str) -> bool:
        return self._hold(token) or ("." in token and token[-2:-1].isdigit() and self._hold(token.removesuffix("0")))

    def _hold(self, token: str) -> bool:
        text, at = self._text, self._text.find(token)
        while at >= 0:
            if not text[at - 1 : at].isdigit() and not text[at + len(token) : at + len(token) + 1].isdigit():
                return True
            at = text.find(token, at + 1)
        return False

    def give(self, token: str, answer: str) -> bool:
        """Whether the token is a source's id in another case, or its figures respelt, converted or added up."""
        if token[0].isalpha():
            return token.lower() in self._text.lower()
        return all(self._give_number(number, answer) for number in NUMBER.finditer(token))

    def _give_number(self, number: re.Match[str], answer: str) -> bool:
        if number[0].isdigit() and len(number[0]) < 9 and int(number[0]) <= 12:  # list markers, hours, "all 3 items"
            return True
        figures = list(readings_of(number))
        if not figures:  # a date or a version
            return all(float(part) in self._values for part in re.findall("[0-9]+", number[0]))
        if any(restates(figure, self._values) for figure in figures):
            return True
        shown = [value for value in quantities_in(answer) if value in self._values or value in self._derived]
        results = worked_out(shown) | self._results_of_sums
        for figure in figures:
            if any(abs(result - figure.value) <= min(figure.slack, 0.005) for result in results):
                self._derived.add(figure.value)
                return True
        return False

    @cached_property
    def _values(self) -> set[float]:
        return values_in(self._text[:_LONGEST_SOURCES])

    @cached_property
    def _results_of_sums(self) -> set[float]:
        totals = {total for result in self._results for total in totals_in(result[:_LONGEST_SOURCES])}
        return totals | worked_out(quantities_in(self._text[:_LONGEST_SOURCES]))
