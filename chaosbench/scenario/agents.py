"""How the agent under test is named: as Python code, as a command, or as a running service."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, ValidationInfo, model_validator

from chaosbench.scenario.addresses import BaseUrl, Command, Settings, WebUrl, expanded, find_program
from chaosbench.scenario.fields import Declared, Reference, Text


class OutsideAgent(Declared):
    """An agent in another process, which reaches its tools and its model through the proxy."""

    base_urls: dict[str, BaseUrl] = Field({}, description="The variables that hold its base URLs, with the real ones.")
    real_waits: bool = Field(False, description="Stall for the whole of a timeout, rather than answer 504 at once.")


class CommandSpec(OutsideAgent):
    command: Command = Field(description="Run once a turn, in the scenario's folder.")
    env: Settings = Field({}, description="Added to its environment.")
    format: Literal["text", "json"] = Field("text", description="What it reads on standard input.")

    @model_validator(mode="after")
    def _runnable(self, info: ValidationInfo) -> Self:
        if info.context and info.context.folders:
            find_program(self.command[0], info.context.folders[0], expanded(self.env).get("PATH"))
        return self


class UrlSpec(OutsideAgent):
    url: WebUrl = Field(description="Each turn is posted here.")
    format: Literal["json", "openai"] | None = Field(None, description="Default: openai for .../chat/completions.")
    model: Text = Field("agent", description="The model's name in an OpenAI-compatible request.")
    headers: Settings = Field({}, description="Sent with each turn. ${NAME} is read from the environment.")
    body: dict[str, Any] | None = Field(None, description="The JSON to post: {instruction}, {history}, {episode}.")
    answer: Text | None = Field(None, description="Where the answer is in the reply, such as data.0.text.")
    proxy_port: int | None = Field(None, ge=1, le=65535, description="For a service set up with one proxy address.")
    proxy_host: str = Field("127.0.0.1", description="The address at which the service reaches this machine.")

    @property
    def speaks_openai(self) -> bool:
        return self.format == "openai" if self.format else self.url.partition("?")[0].endswith("/chat/completions")


def _kind(agent: Any) -> str:
    if isinstance(agent, dict):
        is_service = "command" not in agent and agent.keys() - CommandSpec.model_fields.keys() & {*UrlSpec.model_fields}
        return "<url>" if is_service else "<command>"
    return "<url>" if isinstance(agent, UrlSpec) else "<command>" if isinstance(agent, CommandSpec) else "<code>"


AgentSpec = Annotated[
    Annotated[Reference, Tag("<code>")] | Annotated[CommandSpec, Tag("<command>")] | Annotated[UrlSpec, Tag("<url>")],
    Discriminator(_kind),
]
