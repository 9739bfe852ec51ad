"""Any other record: our own tasks, and those whose fields have the usual other names, such as `question`."""

import re
from typing import get_args

from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.task_formats.records import (
    INSTRUCTION_NAMES,
    NotATask,
    Record,
    by_name,
    expected_calls,
    structured,
    without,
)
from chaosbench.scenario.tasks import Category
from chaosbench.trace.text import as_text

_REFERENCES = (
    "expected_output", "expected_answer", "expected_response", "ideal", "ground_truth", "reference_answer",
    "correct_answer", "参考答案", "标准答案", "期望输出",
)  # fmt: skip
# Beside an `instruction` these may be a team's own notes, such as a ticket's reference.
_LOOSE_REFERENCES = ("expected", "answer", "answers", "reference", "target", "output", "label", "答案")
_RUBRICS = ("rubric", "criteria", "评分标准")
_CALLS = ("expected_tools", "expected_tool_use", "expected_tool_calls")
_OWN_CHECKS = {"check", "must_have_any", "answer_fields"}
_IS_PROMPTFOOS = re.compile(r"(?:not-)?(?:i?contains(?:-a\w+)?|equals|regex|starts-with|llm-rubric):").match
_EXPECTS = re.compile(r"expect|ideal|gold|assert|期望|预期").match


def recognises(record: Record) -> bool:
    return True


def read(record: Record) -> list[Record]:
    fields = by_name(record)
    asked = next((name for name in INSTRUCTION_NAMES if name in fields), "instruction")
    is_ours = asked == "instruction"
    references = _REFERENCES if is_ours else _REFERENCES + _LOOSE_REFERENCES
    assertions = []
    if not fields.keys() & _OWN_CHECKS:  # else the task already says, in our terms, what a right answer is
        if reference := next((name for name in references if name in fields and fields[name] != []), None):
            if _IS_PROMPTFOOS(as_text(fields[reference])):
                raise NotATask(f"its {reference} is a promptfoo assertion, not an answer. Name the column __expected.")
            assertions.append({"kind": "reference", "value": fields[reference]})
        assertions += [{"kind": "rubric", "value": fields[name]} for name in _RUBRICS if fields.get(name)]
    task = record
    if not is_ours:
        if not isinstance(fields[asked], str | int | float):
            raise NotATask(f"its {asked} is not text. Give the user's words as text, or as chat messages.")
        assertions += [{"kind": "calls", "value": calls} for name in _CALLS if (calls := _calls(fields, name))]
        known = {*references, *_CALLS, "expected_tool_sequence", "assertions"}
        unknown = [name for name in fields if _EXPECTS(name) and name not in known and fields[name] not in ([], {})]
        assertions += [{"kind": "unsupported", "value": f"{name}: {as_text(fields[name])}"} for name in unknown]
        theirs = ["category"] * (field_name(fields.get("category", "normal")) not in get_args(Category))
        task = without(record, [asked, *references, *_CALLS, *unknown, *theirs]) | {"instruction": fields[asked]}
    return [task | {"assertions": [*structured(fields.get("assertions", [])), *assertions]} if assertions else task]


def _calls(fields: Record, name: str) -> list[Record]:
    return expected_calls(fields[name]) if name in fields else []
