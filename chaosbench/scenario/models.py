"""A model that the scenario names: its own faults, its service under load, and what answers for it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from chaosbench.errors import suggest
from chaosbench.scenario.fields import Declared, Function, Text, as_list
from chaosbench.scenario.noise import ModelMenu
from chaosbench.scenario.service import Service


class MockedCall(Declared):
    name: Text
    arguments: dict[str, Any] = {}


class MockedReply(Declared):
    text: Text = ""
    tool_calls: Annotated[list[MockedCall], BeforeValidator(as_list)] = []

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return given if isinstance(given, dict | MockedReply) else {"text": given}


class Model(Service):
    returns: Annotated[
        list[MockedReply], BeforeValidator(as_list), WithJsonSchema({"type": ["string", "object", "array"]})
    ] = Field([], description="A fixed reply, or an episode's replies in turn: text, or {text, tool_calls}.")
    mock: Function = Field(None, description="The function that answers. It may take `request` and `world`.")
    reuse: bool = Field(False, description="Ask the real model each request once, and reuse its reply in any episode.")
    fallback: Text | None = Field(None, description="The model that the agent is to turn to when this one fails.")
    noise: ModelMenu | None = Field(None, description="Replaces the scenario's model noise; [] for none.")

    @property
    def is_mocked(self) -> bool:
        return bool(self.returns) or self.mock is not None

    @model_validator(mode="after")
    def _one_answerer(self) -> Self:
        if bool(self.returns) + (self.mock is not None) + self.reuse > 1:
            raise ValueError("more than one of returns, mock and reuse is set. Keep one.")
        return self


Models = Annotated[
    dict[Text, Annotated[Model, BeforeValidator(lambda model: {} if model is None else model)]],
    Field(description="By the name that the agent asks for: a model's own faults, service and mock."),
]


def check_model_names(models: Mapping[str, Model], scripted: Iterable[str | None]) -> None:
    """Raise ValueError unless each fallback, and the model of each scripted model fault, is declared."""
    for name in (*scripted, *(model.fallback for model in models.values() if model.fallback)):
        if name is None and models:
            raise ValueError(f"script: in place of `channel: model`, say which, as in `model: {next(iter(models))}`.")
        if name is not None and name not in models:
            advice = suggest(name, models) if models else f"Add `models: {{{name}: {{}}}}`."
            raise ValueError(f"'{name}' is not under models. {advice}")
