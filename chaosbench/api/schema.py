"""The scenario's JSON Schema, for editors. It accepts every shorthand that the loader does."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from chaosbench.analysis.metrics import METRICS
from chaosbench.faults.catalogue import built_in
from chaosbench.scenario.fields import as_list, as_names
from chaosbench.scenario.model import Scenario

_SCALAR = {"type": ["string", "number", "boolean", "null"]}


class _AsWritten(GenerateJsonSchema):
    """Describes what a file may hold, rather than the models that it becomes."""

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().function_before_schema(schema)
        if "json_schema_input_schema" in schema or schema["schema"]["type"] in ("model", "model-fields"):
            return described
        one = described.get("items", {}) if schema["function"]["function"] in (as_list, as_names) else _SCALAR
        return {"anyOf": [described, one]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def scenario_schema() -> dict[str, Any]:
    schema = Scenario.model_json_schema(schema_generator=_AsWritten)
    top, models = schema["properties"], schema["$defs"]
    top["tasks"] = {"anyOf": [top["tasks"], {"type": "string"}], "description": "A list, or the name of a task file."}
    top["thresholds"]["propertyNames"] = {"enum": list(METRICS)}
    models["Task"]["additionalProperties"] = True  # kept as metadata
    del models["Task"]["required"]  # `ID` and `Instruction` do as well
    for channel in ("tool", "user", "model"):
        models["Noise"]["properties"][channel] |= _menu(channel)
    for model in (schema, *models.values()):
        for name, field in model.get("properties", {}).items():
            if name not in model.get("required", ()):  # a key with nothing after it is null
                told = {key: field.pop(key) for key in ("description", "default") if key in field}
                model["properties"][name] = {"anyOf": [field, {"type": "null"}], **told}
    return {**schema, "$schema": "http://json-schema.org/draft-07/schema#", "title": "chaosbench scenario"}


def schema_text() -> str:
    return json.dumps(scenario_schema(), indent=2, ensure_ascii=False) + "\n"


def _menu(channel: str) -> dict[str, Any]:
    """Offers the built-in faults, and allows the user's own."""
    names = built_in(channel)
    return {
        "items": {"anyOf": [{"enum": names}, {"type": ["string", "object"]}]},
        "properties": {name: {"type": ["number", "object", "null"]} for name in names},
    }
