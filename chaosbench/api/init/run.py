"""Writes a first scenario: a small working one, or a draft for the user's own agent."""

import inspect
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_origin

from chaosbench.api.init.tool_search import FoundTool, find_tools
from chaosbench.api.init.words import parameters_of
from chaosbench.api.schema import schema_text
from chaosbench.attach.frameworks.discovery import adapter_for
from chaosbench.errors import BadInput
from chaosbench.privacy.redact import Redactor
from chaosbench.report.words.printable import one_line
from chaosbench.runner.prepare import DEFAULT_SCENARIO, prepare
from chaosbench.scenario.code import resolve
from chaosbench.trace.files import replace_file

SCHEMA_FILE = "chaosbench.schema.json"

_STARTER = Path(__file__).with_name("starter")
_HEADER = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"
_READS = re.compile(r"get|list|find|search|look|read|fetch|query|check|show|describe|count|calc", re.IGNORECASE)
_PLAIN = re.compile(r"[^\W\d][\w./-]*(:[\w.]+)?").fullmatch
_SAMPLES: dict[Any, Any] = {str: "ok", int: 1, float: 1.0, bool: True, list: ["ok"]}


@dataclass(frozen=True)
class Scaffold:
    files: list[Path]
    tools: list[FoundTool] = field(default_factory=list)


def init(folder: Path = Path(), agent: str | None = None, dataset: Path | None = None) -> Scaffold:
    """It writes nothing at all if that would replace one of the user's files."""
    tools: list[FoundTool] = []
    if agent is None:
        if dataset is not None:
            raise BadInput("--dataset: the starter brings its own tasks. Pass --agent too.")
        names = (DEFAULT_SCENARIO.name, "agent.py", "mocks.py", "tasks.yaml")
        texts = {name: (_STARTER / name).read_text(encoding="utf-8") for name in names}
    else:
        named = resolve(prepare({}, agent, dataset, to_run=False).scenario.agent)
        if not (callable(named) or adapter_for(named)):
            raise BadInput(f"--agent {agent}: that is neither a function nor a framework's agent. Name one.")
        tools = find_tools(named)
        texts = {DEFAULT_SCENARIO.name: _draft(agent, tools, folder, dataset)}
    texts[DEFAULT_SCENARIO.name] = _HEADER + texts[DEFAULT_SCENARIO.name]
    if taken := [str(folder / name) for name in texts if os.path.lexists(folder / name)]:
        own = " For your own agent, pass --agent module:name." if agent is None else ""
        raise BadInput(f"{', '.join(taken)}: already there, so nothing was written. Name another folder.{own}")
    if not os.path.lexists(folder / SCHEMA_FILE):
        texts[SCHEMA_FILE] = schema_text()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            replace_file(folder / name, text.encode())
    except OSError as error:
        raise BadInput(f"{folder}: can't write there ({error.strerror}). Name another folder.") from None
    return Scaffold([folder / name for name in texts], tools)


def _draft(agent: str, tools: list[FoundTool], folder: Path, dataset: Path | None) -> str:
    lines = [f"agent: {_scalar(agent)}"]
    if folder.resolve() != Path.cwd().resolve():
        lines.append(f"python_path: [{_scalar(_relative(Path(), folder))}]")
    lines += [
        "",
        "# No real tool runs unless you write `live: true`. Replace each `returns` with a realistic answer,",
        "# or with `mock: module:function` where the answer depends on the arguments.",
        "tools:",
        *(line for tool in tools for line in _declaration(tool)),
    ]
    if not tools:
        lines += ["  # get_order:", "  #   http: GET https://shop.example/orders/{id}", "  #   returns: {status: sent}"]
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
        lines += ["  - id: first", "    instruction: Hello, what can you do?", "    # must_have_any: [a phrase]"]
    return "\n".join([*lines, ""])


def _declaration(tool: FoundTool) -> list[str]:
    about = _masked(f"{parameters_of(tool)} {tool.summary}".strip())
    head = f"{_scalar(tool.name)}:" + (f" # {about}" if about else "")
    if tool.is_hosted:
        return [f"  # {head} # the provider runs it, unseen: take it off the agent, or allow it", "  #   live: true"]
    lines = [head]
    if tool.function:
        lines.append(f"  function: {_scalar(tool.function)}")
    lines.append(f"  returns: {json.dumps(_sample(tool.signature))}")
    if not _READS.match(tool.name):
        lines.append("  # writes: true # if it changes anything")
    return [f"  {'# ' * tool.is_guess}{line}" for line in lines]


def _sample(signature: inspect.Signature | None) -> Any:
    returned = signature.return_annotation if signature else None
    kind = get_origin(returned) or returned
    return next((sample for known, sample in _SAMPLES.items() if kind is known), {"status": "ok"})


def _masked(text: str) -> str:
    return one_line(Redactor().text(text))


def _scalar(text: str) -> str:
    is_plain = _PLAIN(text) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
