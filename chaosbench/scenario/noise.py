"""Which faults may be drawn on each channel, and which are scripted."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, ValidationInfo, WithJsonSchema, model_validator

from chaosbench.errors import suggest
from chaosbench.scenario.fields import Declared, Text, ToolName, as_list
from chaosbench.scenario.mcp import MCP_LISTING_SITE, MCP_SITE_FAULTS, MCP_SITES, MCP_START_SITE
from chaosbench.trace.record import EVERY_CALL, MODEL_SITE, USER_SITE, model_at, model_site

Channel = Literal["tool", "user", "model"]
# Each fault's name with its `weight` and its own settings.
Menu = dict[str, dict[str, Any]]
SITES = {
    "user": USER_SITE,
    "model": MODEL_SITE,
    "mcp_start": MCP_START_SITE,
    "mcp_listing": MCP_LISTING_SITE,
}  # by channel


def _menu_of(channel: Channel) -> BeforeValidator:
    def read(given: Any, info: ValidationInfo) -> Menu:
        entries = [
            entry for item in as_list(given) for entry in (item.items() if isinstance(item, dict) else [(item, None)])
        ]
        menu: Menu = {}
        problems = []
        for name, value in entries:
            settings = dict(value) if isinstance(value, dict) else {} if value is None else {"weight": value}
            weight = settings.pop("weight", 1)
            try:
                if str(name) in menu:
                    raise ValueError(f"'{name}' is listed twice. List it once, with a weight.")
                if not isinstance(weight, int | float) or not 0 <= weight < float("inf"):
                    raise ValueError(f"{name} has the weight {weight!r}. Use a number from 0 up.")
                if info.context:
                    info.context.check_fault(channel, str(name), settings)
            except ValueError as problem:
                problems.append(str(problem))
            if weight:
                menu[str(name)] = {"weight": weight, **settings}
        if problems:
            raise ValueError(" ".join(problems))
        return menu

    return BeforeValidator(read)


_SCHEMA = WithJsonSchema({"type": ["array", "object", "string"]})
ToolMenu = Annotated[Menu, _menu_of("tool"), _SCHEMA]


ModelMenu = Annotated[Menu, _menu_of("model"), _SCHEMA]


class Noise(Declared):
    tool: ToolMenu = Field({}, description="Faults of tool calls: names, or a mapping to weights and settings.")
    user: Annotated[Menu, _menu_of("user"), _SCHEMA] = Field({}, description="Faults of the user's turns.")
    model: ModelMenu = Field({}, description="Faults of model calls.")
    production_ratio: float | None = Field(None, ge=0, le=1, description="Production's own ratio, marked on the plot.")


def default_noise() -> Noise:
    failing = ["timeout", "lost_reply", "error", "rate_limit"]
    dirty = ["empty", "malformed", "missing_field", "wrong_type", "injection"]
    return Noise.model_validate({"tool": failing + dirty, "user": ["typos", "distraction", "injection"]})


class AtSite(Declared):
    """A fault at a tool, or on another channel."""

    fault: str
    tool: ToolName | None = None
    model: Text | None = Field(None, description="A name under `models`.")
    channel: Channel | Literal["mcp_start", "mcp_listing"] = "tool"

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        is_elsewhere = self.channel not in (("tool", "model") if self.model else ("tool",))
        if (self.tool is not None) + (self.model is not None) + is_elsewhere != 1:
            raise ValueError("give one of `tool: NAME`, `model: NAME`, `channel: user` and `channel: model`.")
        if self.site in MCP_SITES:
            if self.fault not in MCP_SITE_FAULTS:
                raise ValueError(f"{self.channel} can't meet '{self.fault}'. {suggest(self.fault, MCP_SITE_FAULTS)}")
        elif info.context:
            info.context.check_fault("model" if self.model else self.channel, self.fault, {})
        return self

    @property
    def site(self) -> str:
        return model_site(self.model) if self.model else self.tool or SITES[self.channel]


def _as_calls(given: Any) -> Any:
    calls = as_list(given)
    if wrong := [call for call in calls if call != "every" and not (str(call).isdecimal() and int(call))]:
        raise ValueError(f"{wrong[0]!r} is no call. Give numbers from 1, or `every`.")
    return calls


class ScriptedFault(AtSite):
    """Forces a fault on the given calls, whatever the ratio."""

    calls: Annotated[list[PositiveInt | Literal["every"]], BeforeValidator(_as_calls)] = Field(
        [1], description="Counted from 1, or `every`."
    )

    @property
    def numbers(self) -> list[int]:
        return [EVERY_CALL if call == "every" else call for call in self.calls]


Script = Annotated[list[ScriptedFault], BeforeValidator(as_list)]


def site_entry(site: str) -> dict[str, str]:
    """A site as a user would write it."""
    if model := model_at(site):
        return {"model": model}
    channel = next((channel for channel, its_site in SITES.items() if its_site == site), None)
    return {"channel": channel} if channel else {"tool": site}


def script_entry(site: str, fault: str, calls: list[int]) -> dict[str, Any]:
    """A scripted fault as a user would write it."""
    return site_entry(site) | {"fault": fault, "calls": "every" if EVERY_CALL in calls else calls}


def site_of_entry(entry: Mapping[str, Any]) -> str:
    """The site of a script's or an accepted cell's entry, as run.json keeps it."""
    return AtSite.model_construct(**entry).site
