"""How the agent under test is named: as Python code, as a command, or as a running service."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, ValidationInfo, model_validator

from chaosbench.scenario.addresses import BaseUrl, Command, Settings, expanded, find_program, web_url
from chaosbench.scenario.fields import Declared, Reference, Text

PORT = "{port}"


def _service_url(url: str) -> str:
    if f":{PORT}" not in url:
        return web_url(url)
    return web_url(url.replace(f":{PORT}", ":65535", 1)).replace(":65535", f":{PORT}", 1)


class OutsideAgent(Declared):
    """An agent in another process, which reaches its tools and its model through the proxy."""

    command: Command | None = Field(None, description="Starts the service, in the scenario's folder.")
    env: Settings = Field({}, description="Added to its command's environment.")
    base_urls: dict[str, BaseUrl] = Field({}, description="The variables that hold its base URLs, with the real ones.")
    real_waits: bool = Field(False, description="Stall for the whole of a timeout, rather than answer 504 at once.")

    @model_validator(mode="after")
    def _runnable(self, info: ValidationInfo) -> Self:
        if self.command and info.context and info.context.folders:
            find_program(self.command[0], info.context.folders[0], expanded(self.env).get("PATH"))
        return self


class CommandSpec(OutsideAgent):
    command: Command = Field(description="Run once a turn, in the scenario's folder.")
    format: Literal["text", "json"] = Field("text", description="What it reads on standard input.")


class UrlSpec(OutsideAgent):
    url: Annotated[str, AfterValidator(_service_url)] = Field(description="Each turn is posted here.")
    copies: int = Field(4, ge=1, description="With `command` and {port}: the most copies that a worker starts.")
    format: Literal["json", "openai"] | None = Field(None, description="Default: openai for .../chat/completions.")
    model: Text = Field("agent", description="The model's name in an OpenAI-compatible request.")
    headers: Settings = Field({}, description="Sent with each turn. ${NAME} is read from the environment.")
    body: dict[str, Any] | None = Field(None, description="The JSON to post: {instruction}, {history}, {episode}.")
    answer: Text | None = Field(None, description="Where the answer is in the reply, such as data.0.text.")
    proxy_port: int | None = Field(None, ge=1, le=65535, description="For a service set up with one proxy address.")
    proxy_host: str = Field("127.0.0.1", description="The address at which the service reaches this machine.")

    @model_validator(mode="after")
    def _started_if_it_must_be(self) -> Self:
        if not self.command and (self.env or not self.has_fixed_port):
            raise ValueError(f"{'env' if self.env else PORT} is for a service that the run starts. Add its `command`.")
        return self

    @property
    def has_fixed_port(self) -> bool:
        return PORT not in self.url

    @property
    def needs_one_worker(self) -> bool:
        """Whether the run listens on a fixed port, or starts a service that does."""
        return self.proxy_port is not None or bool(self.command and self.has_fixed_port)

    @property
    def speaks_openai(self) -> bool:
        return self.format == "openai" if self.format else self.url.partition("?")[0].endswith("/chat/completions")


def _kind(agent: Any) -> str:
    if isinstance(agent, dict):
        is_service = "url" in agent or (
            "command" not in agent and agent.keys() - CommandSpec.model_fields.keys() & {*UrlSpec.model_fields}
        )
        return "<url>" if is_service else "<command>"
    return "<url>" if isinstance(agent, UrlSpec) else "<command>" if isinstance(agent, CommandSpec) else "<code>"


AgentSpec = Annotated[
    Annotated[Reference, Tag("<code>")] | Annotated[CommandSpec, Tag("<command>")] | Annotated[UrlSpec, Tag("<url>")],
    Discriminator(_kind),
]
