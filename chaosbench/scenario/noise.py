"""Which faults may be drawn on each channel, and which are scripted."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, ValidationInfo, WithJsonSchema, model_validator

from chaosbench.scenario.fields import Declared, ToolName, as_list
from chaosbench.trace.record import MODEL_SITE, USER_SITE

Channel = Literal["tool", "user", "model"]
# Each fault's name with its `weight` and its own settings.
Menu = dict[str, dict[str, Any]]
_SITES = {"user": USER_SITE, "model": MODEL_SITE}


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


class Noise(Declared):
    tool: ToolMenu = Field({}, description="Faults of tool calls: names, or a mapping to weights and settings.")
    user: Annotated[Menu, _menu_of("user"), _SCHEMA] = Field({}, description="Faults of the user's turns.")
    model: Annotated[Menu, _menu_of("model"), _SCHEMA] = Field({}, description="Faults of model calls.")
    production_ratio: float | None = Field(None, ge=0, le=1, description="Production's own ratio, marked on the plot.")


def default_noise() -> Noise:
    failing = ["timeout", "lost_reply", "error", "rate_limit"]
    dirty = ["empty", "malformed", "missing_field", "wrong_type", "injection"]
    return Noise.model_validate({"tool": failing + dirty, "user": ["typos", "distraction", "injection"]})


class ScriptedFault(Declared):
    """Forces a fault on the given calls, whatever the ratio."""

    fault: str
    tool: ToolName | None = None
    channel: Channel = "tool"
    calls: Annotated[list[PositiveInt], BeforeValidator(as_list)] = Field([1], description="Counted from 1.")

    @model_validator(mode="after")
    def _check(self, info: ValidationInfo) -> Self:
        if (self.tool is None) == (self.channel == "tool"):
            raise ValueError("give either `tool: NAME`, or `channel: user` or `channel: model`.")
        if info.context:
            info.context.check_fault(self.channel, self.fault, {})
        return self

    @property
    def site(self) -> str:
        return self.tool or _SITES[self.channel]


Script = Annotated[list[ScriptedFault], BeforeValidator(as_list)]


def script_entry(site: str, fault: str, calls: list[int]) -> dict[str, Any]:
    """As a user would write it."""
    channel = next((channel for channel, its_site in _SITES.items() if its_site == site), None)
    return ({"channel": channel} if channel else {"tool": site}) | {"fault": fault, "calls": calls}
