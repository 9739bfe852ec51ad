"""The scenario as a whole."""

from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from chaosbench.privacy.credentials import credentials_among
from chaosbench.privacy.redact import MASK, Redactor
from chaosbench.scenario.addresses import expanded
from chaosbench.scenario.agent_context import Given
from chaosbench.scenario.agents import AgentSpec, OutsideAgent, UrlSpec
from chaosbench.scenario.containment import Allowances
from chaosbench.scenario.fields import Function, Text, Texts
from chaosbench.scenario.limits import Limits
from chaosbench.scenario.mcp import McpServer
from chaosbench.scenario.models import Models, check_model_names
from chaosbench.scenario.noise import Noise, Script, default_noise
from chaosbench.scenario.policy import PolicySpec
from chaosbench.scenario.prices import Prices
from chaosbench.scenario.probes import Probes
from chaosbench.scenario.tasks import Task
from chaosbench.scenario.thresholds import Thresholds
from chaosbench.scenario.tools import Tool
from chaosbench.scenario.user import Player
from chaosbench.trace.record import is_model_site, model_at
from chaosbench.trace.text import as_data, as_text, field_values


def _fit_to_store(name: str) -> str:
    """Baselines go by the name, so its masks must not depend on the machine's key."""
    return MASK.sub("[masked]", Redactor().label(name))


class Scenario(Allowances):
    json_schema: str | None = Field(None, alias="$schema", exclude=True)
    name: Annotated[Text, AfterValidator(_fit_to_store)] = "scenario"
    description: Text | None = None
    python_path: Texts = Field([], description="More folders to import from, relative to the scenario.")
    agent: AgentSpec = None
    world: Function = Field(None, description="Called once per episode; mocks and checks get its result.")
    reset: Function = Field(None, description="Clears shared state before each episode. They then run one at a time.")
    agent_context: Given = Field(None, description="The agent's deps or context: fields, or a function.")
    input_state: Given = Field(None, description="What a graph's or a session's state starts with, given likewise.")
    history: Literal["text", "tool_calls"] = Field("text", description="Whether `history` holds tool calls too.")
    simulated_user: Player = Field(None, description="Who plays the user: a model, or a function.")
    tasks: list[Task] = []
    tools: dict[str, Annotated[Tool, BeforeValidator(lambda tool: {} if tool is None else tool)]] = {}
    noise: Noise = Field(default_factory=default_noise)
    script: Script = []
    probes: Probes = Field(default_factory=Probes)
    thresholds: Thresholds = {}
    policy: PolicySpec = None
    models: Models = {}
    prices: Prices = {}
    limits: Limits = Field(default_factory=Limits)

    _folders: list[Path] = PrivateAttr(default_factory=list)
    _code: list[Any] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _remember(self, info: ValidationInfo) -> Self:
        if info.context:
            self._folders, self._code = info.context.folders, info.context.code
        return self

    @model_validator(mode="after")
    def _scripted_models_are_declared(self) -> Self:
        scripts = [*self.script, *(entry for task in self.tasks for entry in task.script)]
        check_model_names(self.models, [model_at(entry.site) for entry in scripts if is_model_site(entry.site)])
        return self

    @property
    def folders(self) -> list[Path]:
        """Where its modules and files are looked for, in order."""
        return self._folders

    def moved_to(self, folders: list[Path]) -> Self:
        """The same scenario, with its files in other folders."""
        moved = self.model_copy()
        moved._folders = folders
        return moved

    @property
    def code(self) -> list[Any]:
        """Every `module:name`, or object, that it names."""
        return self._code

    @property
    def private_fields(self) -> set[str]:
        return {field.lower() for tool in self.tools.values() for field in tool.sensitive + tool.secret}

    @property
    def commands(self) -> list[list[str]]:
        """Of its agent and its MCP servers."""
        return [program.command for program in self._programs if program.command]

    @property
    def credentials(self) -> list[str]:
        """Those that it gives to programs and services, which may say them back."""
        settings = [program.env for program in self._programs]
        settings += [self.agent.headers] if isinstance(self.agent, UrlSpec) else []
        named = [pair for each in settings for pair in expanded(each).items()]
        options = [pair for command in self.commands for pair in pairwise(command) if pair[0].startswith("-")]
        return credentials_among(
            named + [(flag, value) for flag, value in options if "=" not in flag and value[:2] != "--"]
        )

    def redactor(self, key: bytes | None = None) -> Redactor:
        """Masks what the scenario declares private, and the credentials that it holds."""
        fields = self.private_fields
        literals = as_data(as_text([tool.returns for tool in self.tools.values()])) if fields else []
        known = {value: field for field, value in field_values(literals, fields)}
        return Redactor(fields, key, self.credentials, known)

    @property
    def _programs(self) -> list[OutsideAgent | McpServer]:
        servers = [tool.mcp for tool in self.tools.values() if tool.mcp]
        return [*servers, self.agent] if isinstance(self.agent, OutsideAgent) else [*servers]
