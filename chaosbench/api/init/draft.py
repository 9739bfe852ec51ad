"""The text of a draft scenario for the user's own agent."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from chaosbench.api.init.tool_search import FoundTool
from chaosbench.api.init.words import parameters_of
from chaosbench.privacy.redact import Redactor
from chaosbench.report.words.printable import one_line
from chaosbench.scenario.tools import Tool

FIRST_INSTRUCTION = "Hello, what can you do?"

_PLAIN = re.compile(r"[^\W\d][\w./-]*(:[\w.]+)?").fullmatch
_PROSE = ("description", "title", "default", "examples")


def draft(agent: str, needs: Sequence[str], tools: list[FoundTool], folder: Path, dataset: Path | None) -> str:
    """`needs` are the lines that give a framework's agent its context."""
    lines = [
        "# Confirm which tools write, and what the tasks expect. Then remove this line: no gate passes with it.",
        "draft: true",
        "",
        f"agent: {_scalar(agent)}",
    ]
    if folder.resolve() != Path.cwd().resolve():
        lines.append(f"python_path: [{_scalar(_relative(Path(), folder))}]")
    lines += [
        *needs,
        "",
        "# None of these really runs unless you write `live: true`. Replace each `returns` with a realistic answer,",
        "# or with `mock: module:function` where the answer depends on the arguments. Any other connection, child",
        "# process or database file stops the run. Plain files that the agent writes are not watched.",
        "tools:",
        *(line for tool in tools if not tool.is_hosted for line in _declaration(tool)),
    ]
    if not tools:
        lines += ["  # get_order:", "  #   http: GET https://shop.example/orders/{id}", "  #   returns: {status: sent}"]
    if hosted := [_scalar(tool.name) for tool in tools if tool.is_hosted]:
        lines += ["", "# The provider runs these, unseen. Take them off the agent, or allow them:"]
        lines.append(f"# allow_tools: [{', '.join(hosted)}]")
    if dataset is not None:
        return "\n".join([*lines, "", f"tasks: {_scalar(_relative(dataset, folder))}", ""])
    lines += ["", "# Replace these with what your users really ask.", "tasks:"]
    usable = [tool for tool in tools if not (tool.is_hosted or tool.is_guess)]
    for tool in usable:
        lines += [
            f"  - id: {_scalar(tool.name)}",
            f"    instruction: {_scalar(f'Please use {tool.name}. {_masked(tool.summary)}'.strip())}",
            f"    expected_tool_sequence: [{_scalar(tool.name)}]",
        ]
    if not usable:
        lines += ["  - id: first", f"    instruction: {FIRST_INSTRUCTION}", "    # must_have_any: [a phrase]"]
    return "\n".join([*lines, ""])


def _declaration(tool: FoundTool) -> list[str]:
    about = _masked(f"{parameters_of(tool)} {tool.summary}".strip())
    lines = [f"{_scalar(tool.name)}:" + (f" # {about}" if about else "")]
    lines += [f"  {key}: {'true' if value is True else _scalar(value)}" for key, value in tool.route.items()]
    if tool.lacks_route:
        lines.append("  # function: module:name # say which function the agent runs for it")
    if schema := _usable_schema(tool.schema):
        lines.append(f"  schema: {json.dumps(schema, ensure_ascii=False)}")
    lines.append(f"  returns: {json.dumps(tool.sample)}")
    if tool.writes:
        lines.append(f"  writes: true # confirm: {tool.writes}")
    elif not tool.only_reads:
        lines.append("  # writes: true # if it changes anything")
    return [f"  {'# ' * tool.is_guess}{line}" for line in lines]


def _usable_schema(schema: dict[str, Any] | None) -> Any:
    if not (schema and schema.get("properties")):
        return None
    try:
        return Tool.model_validate({"schema": _without_prose(schema)}).args_schema
    except ValidationError:  # a provider's own dialect
        return None


def _without_prose(schema: Any, holds_names: bool = False) -> Any:
    """Descriptions and defaults check nothing, and may hold what should stay out of a file."""
    if isinstance(schema, list):
        return list(map(_without_prose, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_prose(value, not holds_names and key in ("properties", "$defs"))
        for key, value in schema.items()
        if holds_names or key not in _PROSE
    }


def _masked(text: str) -> str:
    return one_line(Redactor().text(text))


def _scalar(text: str) -> str:
    is_plain = _PLAIN(text) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
