"""The building blocks of every declared model, and how their errors are worded."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from chaosbench.errors import BadInput, suggest
from chaosbench.scenario.as_typed import names_in
from chaosbench.scenario.code import name_of, resolve
from chaosbench.scenario.files import Document
from chaosbench.trace.text import well_formed


@dataclass
class Context:
    """What validators check names against, so that one pass finds every problem."""

    metrics: Mapping[str, bool]  # whether higher is better
    check_fault: Callable[[str, str, Mapping[str, Any]], object]  # channel, name, settings; raises ValueError
    folders: list[Path] = field(default_factory=list)
    tools: Collection[str] = ()
    code: list[Any] = field(default_factory=list)  # every `module:name` or object that was named

    def find(self, name: str | Path) -> Path:
        paths = [folder / os.path.expanduser(name) for folder in self.folders] or [Path(name)]
        return next((path for path in paths if path.exists()), paths[0])


class Declared(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, use_attribute_docstrings=False
    )


def _text(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    return well_formed(value) if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def as_names(value: Any) -> Any:
    return [name for item in as_list(value) for name in (names_in(item) if isinstance(item, str) else [item])]


def _importable(reference: Any, info: ValidationInfo) -> Any:
    if info.context:
        resolve(reference)
        info.context.code.append(reference)
    return reference


def _callable(reference: Any, info: ValidationInfo) -> Any:
    if info.context and not (callable(found := resolve(reference)) or hasattr(found, "aresolve")):  # or a respx router
        raise ValueError(f"{reference!r} is not a function. Name one as module:function.")
    return reference


def _declared_tool(name: str, info: ValidationInfo) -> str:
    name = name.strip()
    if info.context and info.context.tools and name not in info.context.tools:
        raise ValueError(f"'{name}' is not under tools. {suggest(name, info.context.tools)}")
    return name


def _as_tool_names(value: Any, info: ValidationInfo) -> Any:
    declared = info.context.tools if info.context else ()
    return [name for item in as_list(value) for name in ([item] if str(item) in declared else as_names([item]))]


def _pattern(pattern: str) -> str:
    pattern = pattern.rstrip("\n")  # which ends a YAML block
    if "\b" in pattern:
        raise ValueError("in double quotes, \\b is a backspace. Use single quotes in YAML, or \\\\b in JSON.")
    if "｜" in re.sub(r"\\.|\[[^]]*]", "", pattern):
        raise ValueError(f"'{pattern}' holds a full-width ｜. Write | for 'or', or \\｜ for the character.")
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"'{pattern}' is not a regular expression ({error}). Escape symbols with \\.") from None
    return pattern


_ONE_OR_MANY = WithJsonSchema({"type": ["array", "string", "number"], "items": {"type": ["string", "number"]}})
Text = Annotated[str, BeforeValidator(_text), WithJsonSchema({"type": ["string", "number"]})]
Texts = Annotated[list[Text], BeforeValidator(as_list), _ONE_OR_MANY]
Names = Annotated[list[Text], BeforeValidator(as_names), _ONE_OR_MANY]
Pattern = Annotated[str, AfterValidator(_pattern)]
ToolName = Annotated[Text, AfterValidator(_declared_tool)]
ToolNames = Annotated[list[ToolName], BeforeValidator(_as_tool_names), _ONE_OR_MANY]
# `module:name` in a file; from Python, the object itself will do.
Reference = Annotated[
    Any,
    AfterValidator(_importable),
    PlainSerializer(name_of),
    WithJsonSchema({"type": "string", "pattern": "^.+:.+$"}),
]
Function = Annotated[Reference, AfterValidator(_callable)]


def validate[Model: BaseModel](
    model: type[Model], document: Document, context: Context | None, at: tuple[str | int, ...] = ()
) -> Model:
    """The value at `at` in the document as a model. Raises BadInput with every problem in it."""
    data = document.data
    for part in at:
        data = data[part]
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        problems: list[str] = []
        for detail in error.errors():
            if isinstance(nested := detail.get("ctx", {}).get("error"), ProblemsElsewhere):
                problems += nested.args
            else:
                place = [part for part in detail["loc"] if not str(part).startswith(("[", "<"))]
                problems.append(f"{document.where([*at, *place])}: {_explain(detail, model)}")
        raise BadInput(*problems) from None


class ProblemsElsewhere(ValueError):
    """Raised by a validator that read another file, with that file's problems as its arguments."""


def _explain(detail: Any, model: type[BaseModel]) -> str:
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key. {suggest(str(detail['loc'][-1]), _keys_at(model, detail['loc'][:-1]))}"
        case "missing":
            return "is missing. Add it."
        case "value_error":
            return str(detail["ctx"]["error"])
        case "model_type" | "dict_type":
            return f"got {detail['input']!r:.80}, but it should be a mapping of `key: value` lines."
    return f"got {detail['input']!r:.80}, but {detail['msg'].replace('Input', 'it', 1)}."


def _keys_at(model: type[BaseModel], place: tuple[str | int, ...]) -> set[str]:
    models = [model]
    for part in place:
        fields = [known.model_fields[part] for known in models if isinstance(part, str) and part in known.model_fields]
        models = [inner for known in fields for inner in _models_in(known.annotation)] or models
    return {known.alias or name for model in models for name, known in model.model_fields.items()}


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for argument in get_args(annotation) for model in _models_in(argument)]
