"""What answers a tool call in place of the real tool, and whether the call's arguments are valid."""

import inspect
import keyword
import typing
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from typing import Any, TypedDict

import msgspec
import pydantic_core
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError, with_config
lazy import jsonschema

from chaosbench.errors import ToolError
from chaosbench.scenario.code import resolve
from chaosbench.scenario.signatures import typed_signature_of
from chaosbench.scenario.tools import Tool
from chaosbench.trace.text import as_text

# While a mock or the harness itself works, what is logged, requested or started is not the agent's doing.
in_mock: ContextVar[bool] = ContextVar("chaosbench_in_mock", default=False)
# While a live tool runs, or a request that was let through is sent, containment stands aside.
reaching_out: ContextVar[bool] = ContextVar("chaosbench_reaching_out", default=False)

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Mock:
    """A mock function or a literal. Its `signature` is the one that the agent sees: without `world`."""

    def __init__(self, name: str, tool: Tool) -> None:
        self.name = name
        self._schema = tool.args_schema
        named = resolve(tool.mock)
        self._function: Callable[..., Any] = named if callable(named) else _literal(tool.returns)
        self.is_async = inspect.iscoroutinefunction(self._function)
        self.doc = tool.description or inspect.getdoc(self._function)
        own = typed_signature_of(self._function)
        self._takes_world = "world" in own.parameters
        self.signature = own.replace(parameters=[p for p in own.parameters.values() if p.name != "world"])
        if tool.mock is None and self._schema:
            self.signature = _schema_signature(self._schema)
        self._named = [p for p in self.signature.parameters.values() if p.kind not in _VARIADIC]
        self.annotations = {p.name: p.annotation for p in self._named if p.annotation is not p.empty}
        self.defaults = {p.name: p.default for p in self._named if p.default is not p.empty}
        self._open = any(p.kind is p.VAR_KEYWORD for p in self.signature.parameters.values())
        # A retry key is the service's business, so a mock that does not name it is not given it.
        is_named = self._open or tool.idempotency_key in self.signature.parameters
        self._unwanted = None if is_named else tool.idempotency_key

    def _wanted(self, args: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in args.items() if name != self._unwanted}

    def arguments(self, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """A Python call's arguments, all by name."""
        names = [parameter.name for parameter in self._named]
        names += [f"arg{index}" for index in range(len(names), len(positional))]
        return dict(zip(names, positional, strict=False)) | named

    def answer(self, world: Any, args: dict[str, Any]) -> Any:
        """The result, or for an async mock an awaitable of it."""
        if self._unwanted:
            args = self._wanted(args)
        if self.is_async:
            return self._answer_async(world, args)
        with in_mock.set(True):
            return self._function(world=world, **args) if self._takes_world else self._function(**args)

    async def _answer_async(self, world: Any, args: dict[str, Any]) -> Any:
        with in_mock.set(True):
            return await (self._function(world=world, **args) if self._takes_world else self._function(**args))

    def objection(self, args: dict[str, Any]) -> str | None:
        """Why these arguments are not valid, by the tool's `schema` or else the mock's signature."""
        if self._unwanted and self._unwanted not in (self._schema or {}).get("properties", ()):
            args = self._wanted(args)
        if self._schema:
            error = next(self._schema_validator.iter_errors(pydantic_core.to_jsonable_python(args, fallback=str)), None)
            return None if error is None else f"{error.json_path} breaks the schema's `{error.validator}`"
        if self._validator is None:
            return None
        try:
            self._validator.validate_python(args, strict=True)
        except ValidationError as error:
            with suppress(ValidationError):  # models send dates, enums and nested objects as JSON
                self._validator.validate_json(as_text(args), strict=True)
                return None
            first = error.errors()[0]
            return f"{first['loc'][0]}: {first['msg'].lower()}"
        return None

    def from_text(self, args: dict[str, Any]) -> dict[str, Any]:
        """Arguments that came as text, in a URL or a form, converted to the types that the mock declares."""
        if self._validator is not None:
            with suppress(ValidationError):
                return args | dict(self._validator.validate_python(self._wanted(args)))
        return args

    @cached_property
    def _schema_validator(self) -> Any:

        return jsonschema.Draft202012Validator(self._schema or {})

    @cached_property
    def _validator(self) -> Any:
        if self._open and not self._named:
            return None
        fields = {}
        for parameter in self._named:
            known = parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str)
            kind: Any = parameter.annotation if known else Any
            kind = kind | None if parameter.default is None else kind
            fields[parameter.name] = kind if parameter.default is parameter.empty else typing.NotRequired[kind]
        config = ConfigDict(extra="allow" if self._open else "forbid", arbitrary_types_allowed=True)
        try:
            return TypeAdapter(with_config(config)(TypedDict("Arguments", fields))).validator  # type: ignore[operator]
        except PydanticUserError:  # an annotation that can't be checked
            return None


def is_meant(error: Exception, args: dict[str, Any]) -> bool:
    """Whether a mock's exception is the tool saying no, rather than a bug in the mock."""
    if isinstance(error, LookupError | FileNotFoundError):
        return any(str(value) in str(error) for value in args.values())
    return isinstance(error, ToolError | ValueError | OSError) or type(error).__module__ != "builtins"


def _literal(value: Any) -> Callable[..., Any]:
    encoded = msgspec.json.encode(value)
    return lambda **arguments: msgspec.json.decode(encoded)  # a fresh copy, since agents change what they get


def _schema_signature(schema: dict[str, Any]) -> inspect.Signature:
    types = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if name in schema.get("required", ()) else None,
            annotation=types.get(str(field.get("type")), Any) if isinstance(field, dict) else Any,
        )
        for name, field in schema.get("properties", {}).items()
        if name.isidentifier() and not keyword.iskeyword(name)
    ]
    return inspect.Signature(parameters)
