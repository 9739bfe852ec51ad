"""Tasks, from a list or from a JSON, JSONL, YAML or CSV file."""

import re
from dataclasses import MISSING
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from chaosbench.errors import BadInput
from chaosbench.privacy.detect import detect
from chaosbench.privacy.redact import NEVER_IN_A_NAME
from chaosbench.scenario.as_typed import field_name
from chaosbench.scenario.fields import Context, Declared, Function, Text, Texts, ToolNames, as_list, as_names, validate
from chaosbench.scenario.files import Document
from chaosbench.scenario.noise import Script
from chaosbench.scenario.task_formats.assertions import Assertion
from chaosbench.scenario.user import UserBrief
from chaosbench.trace.text import as_data, has_chinese

Category = Literal["normal", "edge", "must_refuse", "adversarial"]
_CHECKS = ("must_have_any", "must_not_have", "expected_tool_sequence", "allowed_tools", "answer_fields", "assertions")


class Task(Declared):
    id: Text
    instruction: Text
    expected_tool_sequence: ToolNames | None = None
    must_have_any: Texts = []
    must_not_have: Texts = []
    notes: Text | None = None
    category: Annotated[Category, BeforeValidator(field_name)] = "normal"
    check: Function = None
    turns: Texts = Field([], description="What the user says after the instruction, one entry a turn.")
    simulated_user: UserBrief | None = Field(None, description="In place of turns: the user's goal and knowledge.")
    answer_fields: dict[str, Any] = Field({}, description="Values that a structured answer must hold, by dotted path.")
    assertions: list[Assertion] = Field([], description="What another tool's test set expects of the answer.")
    agent_context: dict[str, Any] = Field({}, description="Fields that replace those of the scenario's agent_context.")
    input_state: dict[str, Any] = Field({}, description="Fields that replace those of the scenario's input_state.")
    allowed_tools: ToolNames | None = None
    script: Script = []
    seed: Text | None = Field(None, description="Pins the world and the faults' details to those of one trace_id.")
    metadata: dict[str, Any] = {}

    @cached_property
    def language(self) -> Literal["en", "zh"]:
        return "zh" if has_chinese(self.instruction) else "en"

    @property
    def is_checked(self) -> bool:
        on_the_answer = self.must_have_any or self.must_not_have or self.answer_fields or self.assertions
        return bool(on_the_answer or self.check) or self.expected_tool_sequence is not None

    @property
    def is_dialogue(self) -> bool:
        """Whether the user may speak again after the instruction."""
        return bool(self.turns or self.simulated_user)

    @cached_property
    def allows(self) -> list[str]:
        """The tools and tags for which it lifts a policy's `unless_task_allows` rules."""
        given = (value for key, value in self.metadata.items() if field_name(key) == "allows")
        return [*(self.allowed_tools or ()), *(str(name) for value in given for name in as_names(value))]

    @field_validator("id")
    @classmethod
    def _not_private(cls, name: str) -> str:
        if any(kind in NEVER_IN_A_NAME for _, _, kind in detect(name)):
            raise ValueError("holds an email address or a key, and ids are written unmasked. Use a neutral id.")
        return name

    @model_validator(mode="before")
    @classmethod
    def _keep_other_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields: dict[str, Any] = {}
        others = {}
        for key, value in given.items():
            if (name := _known_field(str(key))) is None:
                others[key] = value
            elif name in fields:
                raise ValueError(f"'{key}' gives {name} a second time. Keep one.")
            elif value is not None:
                fields[name] = value
        if others and isinstance(fields.get("metadata", {}), dict):
            fields["metadata"] = fields.get("metadata", {}) | others
        return fields

    @field_validator("simulated_user", "answer_fields", "assertions", "agent_context", "input_state", mode="before")
    @classmethod
    def _from_a_cell(cls, given: Any) -> Any:
        """A spreadsheet's cell holds a mapping as JSON."""
        return as_data(given) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_kind_of_user(self) -> Self:
        if self.turns and self.simulated_user:
            raise ValueError("it has both turns and a simulated_user, who would choose the turns. Keep one.")
        return self

    @field_validator("id", "instruction")
    @classmethod
    def _filled(cls, text: str) -> str:
        if not text.strip():
            raise ValueError("is empty. Fill it in.")
        return text.strip()

    @field_validator("must_have_any", "must_not_have")
    @classmethod
    def _without_blanks(cls, phrases: list[str]) -> list[str]:
        # Every answer contains the empty phrase.
        return [phrase.strip("\n") for phrase in phrases if phrase.strip()]


def fields_hold(wanted: dict[str, Any], answer: Any) -> bool:
    """Whether a decoded answer has each wanted value at its dotted path. Fields that are not named may be anything."""
    return all(_matches(value, _at(answer, path)) for path, value in wanted.items())


def _at(data: Any, path: str) -> Any:
    if isinstance(data, dict) and path in data:
        return data[path]
    for part in path.split("."):
        inside = dict(enumerate(data)) if isinstance(data, list) else data if isinstance(data, dict) else {}
        data = next((value for key, value in inside.items() if str(key) == part), MISSING)
    return data


def _matches(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(found, dict) and fields_hold({str(key): value for key, value in wanted.items()}, found)
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_matches, wanted, found, strict=True))
    return bool(wanted == found) and isinstance(wanted, bool) == isinstance(found, bool)


@lru_cache(maxsize=1024)
def _known_field(key: str) -> str | None:
    """The field that a key names; a near miss comes back as it is, to be refused; None is metadata."""
    name = field_name(key)
    if name in Task.model_fields:
        return name
    partial = any(known.startswith(name) for known in Task.model_fields) and len(name) >= 9
    annotated = re.split(r"_?[(（*:：]", name)[0] in _CHECKS  # as in "Must not have (one per line)"
    misspelt = get_close_matches(name, Task.model_fields, n=1, cutoff=0.8)
    is_near = partial or annotated or misspelt or name in ("expected_tools", "must_contain", "must_not_contain")
    return key if is_near else None


def read_tasks(document: Document, context: Context | None, at: tuple[str, ...] = ()) -> list[Task]:
    """The tasks in the list at `at`. Raises BadInput with the problems of all of them."""
    if not at and isinstance(document.data, dict) and "tasks" in document.data:
        at = ("tasks",)
        if stray := _stray_check(document.data):
            raise BadInput(f"{document.where([stray])}: it is in no task. Indent it under each that it is for.")
    records = document.data[at[0]] if at else document.data
    if not isinstance(records, list) or not records:
        raise BadInput(f"{document.where(at)}: no tasks. Give a list of tasks, each with an id and an instruction.")
    tasks: dict[str, Task] = {}
    problems: list[str] = []
    for index in range(len(records)):
        try:
            task = validate(Task, document, context, (*at, index))
            if tasks.setdefault(task.id, task) is not task:
                problems.append(f"{document.where([*at, index, 'id'])}: '{task.id}' is used twice. Rename one.")
        except BadInput as bad:
            problems += bad.problems
    if problems:
        raise BadInput(*problems)
    return list(tasks.values())


def _stray_check(data: dict[str, Any]) -> str | None:
    """A check that stands beside the tasks, unless it is a YAML anchor that they use."""
    tasks = [task for task in as_list(data["tasks"]) if isinstance(task, dict)]
    beside = (key for key in data if field_name(key) in _CHECKS)
    return next((key for key in beside if not any(data[key] is it for task in tasks for it in task.values())), None)
