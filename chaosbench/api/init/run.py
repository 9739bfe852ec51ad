"""Writes a first scenario: a small working one, or a draft for the user's own agent."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from chaosbench.api.init.draft import FIRST_INSTRUCTION, draft
from chaosbench.api.init.tool_search import FoundTool, find_tools
from chaosbench.api.schema import schema_text
from chaosbench.attach.frameworks.context import needs_of
from chaosbench.attach.frameworks.discovery import runner_for
from chaosbench.errors import BadInput
from chaosbench.runner.prepare import DEFAULT_SCENARIO, prepare
from chaosbench.scenario.code import resolve
from chaosbench.trace.files import replace_file

SCHEMA_FILE = "chaosbench.schema.json"

_STARTER = Path(__file__).with_name("starter")
_HEADER = f"# yaml-language-server: $schema={SCHEMA_FILE}\n"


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
        _refuse_to_replace(folder, names, " For your own agent, pass --agent module:name.")
        texts = {name: (_STARTER / name).read_text(encoding="utf-8") for name in names}
    else:
        scenario = prepare({}, agent, dataset, to_run=False).scenario
        named = resolve(scenario.agent)
        if not (callable(named) or runner_for(named)):
            raise BadInput(f"--agent {agent}: that is neither a function nor a framework's agent. Name one.")
        _refuse_to_replace(folder, [DEFAULT_SCENARIO.name])  # before the agent is run
        tools = find_tools(agent, scenario.tasks[0].instruction if scenario.tasks else FIRST_INSTRUCTION)
        needs = [line for need in needs_of(named) for line in need.draft]
        texts = {DEFAULT_SCENARIO.name: draft(agent, needs, tools, folder, dataset)}
    texts[DEFAULT_SCENARIO.name] = _HEADER + texts[DEFAULT_SCENARIO.name]
    if not os.path.lexists(folder / SCHEMA_FILE):
        texts[SCHEMA_FILE] = schema_text()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            replace_file(folder / name, text.encode())
    except OSError as error:
        raise BadInput(f"{folder}: can't write there ({error.strerror}). Name another folder.") from None
    return Scaffold([folder / name for name in texts], tools)


def _refuse_to_replace(folder: Path, names: Iterable[str], advice: str = "") -> None:
    if taken := [str(folder / name) for name in names if os.path.lexists(folder / name)]:
        raise BadInput(f"{', '.join(taken)}: already there, so nothing was written. Name another folder.{advice}")
