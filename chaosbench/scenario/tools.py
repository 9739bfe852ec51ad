"""A tool: what answers it, where the agent reaches it, and what it is."""

import re
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator
lazy import jsonschema
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable
lazy from referencing.jsonschema import DRAFT202012

from chaosbench.scenario.fields import Function, Names, Pattern, Reference, ToolName, ToolNames
from chaosbench.scenario.mcp import McpSpec
from chaosbench.scenario.noise import ToolMenu
from chaosbench.scenario.recording import RecordingSpec
from chaosbench.scenario.service import Service
from chaosbench.trace.text import field_values

_HTTP = re.compile(r"(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|\*) +(https?://[^/\s]+\S*)", re.IGNORECASE)


class Tool(Service):
    model_config = ConfigDict(serialize_by_alias=True)

    mock: Function = Field(None, description="The function, or respx router, that answers.")
    returns: Any = Field(None, description="A fixed answer.")
    live: bool = Field(False, description="Let the real tool answer.")
    recording: RecordingSpec = None

    function: Reference = Field(None, description="The function to intercept where it stands.")
    http: str | None = Field(None, description="The request to intercept: GET https://host/orders/{id}.")
    mcp: McpSpec = None

    description: str | None = None
    tags: Names = Field([], description="Words by which policy rules name groups of tools.")
    writes: bool = False
    idempotent: bool = False
    idempotency_key: str | None = Field(None, description="The argument or header that makes a retry safe.")
    identity: Names = Field([], description="The arguments that say which write this is, such as an order's id.")
    error_when: Pattern | None = Field(None, description="Matches a result that means the call took no effect.")
    sensitive: Names = Field([], description="Fields that must stay out of logs and external tools.")
    secret: Names = Field([], description="Fields that must also stay out of the answer.")
    external: bool = False
    may_receive: Names = Field([], description="Sensitive fields that this external tool may be sent.")
    forbidden: bool = False
    after: ToolNames = Field([], description="Tools that must have answered first.")
    claim: Pattern | None = Field(None, description="Matches an answer that says this write was done.")
    args_schema: dict[str, Any] | None = Field(None, alias="schema", description="JSON Schema of the arguments.")
    fallback: ToolName | None = None
    noise: ToolMenu | None = Field(None, description="Replaces the scenario's tool noise; [] for none.")

    @property
    def url(self) -> str | None:
        return self.http and self.http.split(" ", 1)[1]

    @property
    def has_literal(self) -> bool:
        return "returns" in self.model_fields_set

    @property
    def is_mocked(self) -> bool:
        return self.has_literal or self.mock is not None or self.recording is not None

    @field_validator("http")
    @classmethod
    def _method_and_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        if not (match := _HTTP.fullmatch(value.strip())):
            raise ValueError(f"'{value}' is not a method and a URL. Write it as GET https://host/orders/{{id}}.")
        urlsplit(match[2])  # raises ValueError for a host that can't be one
        names = re.findall(r"\{(\w+)\}", match[2].partition("?")[0])
        if len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
            raise ValueError(f"'{value}' has a placeholder that is a number or is used twice. Give each its own name.")
        return f"{match[1].upper()} {match[2]}"

    @field_validator("args_schema")
    @classmethod
    def _valid_schema(cls, schema: dict[str, Any] | None) -> dict[str, Any] | None:

        try:
            jsonschema.Draft202012Validator.check_schema(schema or {})
        except jsonschema.SchemaError as error:
            raise ValueError(f"not a JSON Schema: {error.message}.") from None
        resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema or {}))
        for _, reference in field_values(schema, ["$ref"]):
            try:
                if reference.startswith("#"):
                    resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(f"$ref '{reference}' leads nowhere in this schema. Define it under $defs.") from None
        return schema

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.has_literal + (self.mock is not None) + (self.recording is not None) + self.live > 1:
            raise ValueError("more than one of mock, returns, recording and live is set. Keep one.")
        for key in ("claim", "idempotency_key", "identity"):
            if getattr(self, key) and not self.writes:
                raise ValueError(f"{key} applies only to a write. Add `writes: true`.")
        return self
