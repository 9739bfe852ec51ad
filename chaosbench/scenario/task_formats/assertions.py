"""What another tool's test set expects of an answer, where a task's own checks can't say it."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import msgspec
from pydantic import Field, NonNegativeInt, model_validator

from chaosbench.scenario.fields import Declared, as_list
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_text

Kind = Literal[
    "reference", "equals", "contains", "icontains", "starts_with", "regex", "is_json", "calls", "calls_in_order",
    "rubric", "unsupported",
]  # fmt: skip

_WORD = re.compile(r"[a-z]+-\d+|\d+(?:[.,]\d+)*|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+").findall
_FIGURE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?").fullmatch
_NEGATION = re.compile(r"\b(?:no|not|never|cannot|unable|failed)\b|n['’]t\b|[不没未]|无法|失败", re.I).search
_FILLER = {"a", "an", "the", "is", "are", "was", "be", "it", "i", "you", "your", "of", "to", "and", "的", "是", "了"}
_SHORT = 3  # words that tell; a reference of up to so many is the answer itself, with no room to paraphrase
_SAME_WORDS = 0.8
_LONGEST_LABEL = 80


class Assertion(Declared):
    kind: Kind
    value: Any = Field(None, description="A text, or a list of which one will do. For calls, each `name` and `args`.")
    negated: bool = False
    turn: NonNegativeInt | None = Field(None, description="The answer that it is about, from 0. By default the last.")

    @model_validator(mode="after")
    def _has_its_value(self) -> Self:
        if self.kind.startswith("calls"):
            if not isinstance(self.value, list) or not all(map(_is_call, self.value)):
                raise ValueError("its value is not a list of calls. Give each a name, and optionally args.")
        elif self.kind != "is_json" and not (self._texts and all(text.strip() for text in self._texts)):
            raise ValueError("it has no value, so any answer would do. Give it one.")
        if self.kind == "regex" and not all(map(is_pattern, self._texts)):
            raise ValueError("its value is not a regular expression. Correct it.")
        return self

    @property
    def _texts(self) -> list[str]:
        return [as_text(value) for value in as_list(self.value)]

    @property
    def label(self) -> str:
        """Its name among an episode's checks. That is stored unmasked, so it leaves the value out."""
        return f"not {self.kind}" if self.negated else self.kind

    @property
    def question(self) -> str | None:
        """What to ask a judge where `holds` can't tell."""
        answer = "the agent's last answer" if self.turn is None else f"the agent's answer number {self.turn + 1}"
        wanted = " OR ".join(self._texts)
        asked = {
            "rubric": f"Does {answer} meet this requirement? {wanted}",
            "reference": f"Does {answer} agree in substance with this reference answer? {wanted}",
        }
        return asked.get(self.kind)

    def holds(self, answers: Sequence[str], calls: Sequence[Call] | None) -> bool | None:
        """None where it can't be told. `calls` is None if the agent's calls are not seen."""
        if self.kind in ("rubric", "unsupported"):
            return None
        if self.kind.startswith("calls"):
            held = None if calls is None else _were_made(self.value, calls, self.kind == "calls_in_order")
        elif (self.turn or 0) >= len(answers):
            return False
        elif self.kind == "is_json":
            held = _parsed(self._answer(answers)) is not msgspec.UNSET
        else:
            results = [_MATCHES[self.kind](wanted, self._answer(answers)) for wanted in self._texts]
            held = True if True in results else None if None in results else False
        return None if held is None else held != self.negated

    def _answer(self, answers: Sequence[str]) -> str:
        return answers[-1 if self.turn is None else self.turn]


def named(assertions: Sequence[Assertion]) -> Iterator[tuple[str, Assertion]]:
    """Each with its name among an episode's checks."""
    return ((f"assertions[{number}] {it.label}", it) for number, it in enumerate(assertions))


def uncheckable(tasks: Sequence[Mapping[str, Any]], has_judge: bool) -> list[str]:
    """From tasks as run.json holds them: each task's id with an expectation that can never be found to hold."""
    kinds = ("unsupported",) if has_judge else ("unsupported", "rubric")
    return [
        f"{task['id']} ({'rubric: ' * (it['kind'] == 'rubric')}{as_text(it['value'])[:_LONGEST_LABEL]})"
        for task in tasks
        for it in task.get("assertions", ())
        if it["kind"] in kinds
    ]


def is_pattern(text: str) -> bool:
    try:
        re.compile(text)
    except re.PatternError:
        return False
    return True


def _is_call(call: Any) -> bool:
    return isinstance(call, dict) and isinstance(call.get("name"), str) and isinstance(call.get("args", {}), dict)


def _were_made(expected: list[dict[str, Any]], calls: Sequence[Call], in_order: bool) -> bool | None:
    """Retries are allowed. In order, no other tool may be called."""
    if in_order and {call.tool for call in calls} - {wanted["name"] for wanted in expected}:
        return False
    left = iter(calls)
    for wanted in expected:
        args = wanted.get("args", {}).items()
        alike = (call for call in (left if in_order else calls) if call.tool == wanted["name"])
        if not any(all(call.args.get(key) == value for key, value in args) for call in alike):
            return False if all(call.args_known for call in calls) else None
    return True


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError, RecursionError:
        return msgspec.UNSET


def _equals(wanted: str, answer: str) -> bool:
    return wanted.strip() == answer.strip() or (
        isinstance(data := _parsed(wanted), dict | list) and data == _parsed(answer)
    )


def _words(text: str) -> list[str]:
    """Figures are spelt one way, so that 1,000.50 is 1000.5."""
    words = _WORD(unicodedata.normalize("NFKC", text).casefold())
    return [_plain_figure(word) if _FIGURE(word) else word for word in words]


def _plain_figure(figure: str) -> str:
    return figure.replace(",", "").rstrip("0").rstrip(".") if "." in figure else figure.replace(",", "")


def _agrees(reference: str, answer: str) -> bool | None:
    """Whether an answer says what a reference answer does. A paraphrase can't be told from its words."""
    wanted, said = _words(reference), _words(answer)
    if not wanted:
        return reference.strip() in answer
    telling = set(wanted) - _FILLER or set(wanted)
    figures = {word for word in telling if word[-1].isdigit()}
    found = telling.intersection(said)
    if f" {' '.join(wanted)} " in f" {' '.join(said)} ":
        alike = True
    elif len(telling) <= _SHORT and not figures and len(wanted) <= _SHORT:
        return False
    elif figures:
        alike = figures <= found
        found &= figures
    else:
        alike = len(found) >= _SAME_WORDS * len(telling)
    if alike:
        return True if bool(_NEGATION(reference)) == _denies(answer, telling) else None
    return None if found else False


def _denies(answer: str, words: set[str]) -> bool:
    """Whether a clause that holds one of the words is negated."""
    clauses = re.split(r"[.,;!?](?:\s|$)|[。，；！？\n]", answer)
    return any(_NEGATION(clause) and words.intersection(_words(clause)) for clause in clauses)


_MATCHES: dict[str, Callable[[str, str], bool | None]] = {
    "reference": _agrees,
    "equals": _equals,
    "contains": lambda wanted, answer: wanted in answer,
    "icontains": lambda wanted, answer: wanted.casefold() in answer.casefold(),
    "starts_with": lambda wanted, answer: answer.startswith(wanted),
    "regex": lambda wanted, answer: re.search(wanted, answer) is not None,
}
