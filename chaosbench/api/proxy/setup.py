"""Turns the proxy's options into a scenario, and refuses those that can't work."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from chaosbench.attach.proxy.addresses import EPISODE_HEADER
from chaosbench.errors import BadInput
from chaosbench.faults.catalogue import built_in, make_fault
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import Prepared, prepare
from chaosbench.scenario.addresses import base_url, find_program
from chaosbench.scenario.load import Source
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.noise import Menu, Noise

_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")


@dataclass(frozen=True, kw_only=True)
class ProxyOptions:
    """`command` is an MCP server to stand before on standard streams; `stdio` alone serves the scenario's mocks so."""

    scenario: Source | None = None
    upstream: str | None = None
    command: Sequence[str] = ()
    stdio: bool = False
    host: str = "127.0.0.1"
    port: int | None = None  # None: on standard streams no port, and otherwise DEFAULT_PORT. 0: any free one
    ratio: float = 0.1
    faults: Sequence[str] | None = None
    seed: int = 0
    idle: float = 30.0
    episode_header: str = EPISODE_HEADER
    out: str | Path | None = None
    resume: bool = False
    allow_live_writes: bool = False

    @property
    def on_streams(self) -> bool:
        return self.stdio or bool(self.command)


def set_up(options: ProxyOptions) -> tuple[Prepared, str | None]:
    """The scenario with its noise, and the upstream."""
    problems = _option_problems(options)
    upstream = None
    try:
        upstream = base_url(options.upstream) if options.upstream is not None else None
    except ValueError as problem:
        problems.append(f"--upstream: {problem}")
    try:
        if options.command:
            find_program(options.command[0], Path.cwd())
    except ValueError as problem:
        problems.append(f"The command after --: {problem}")
    if problems:
        raise BadInput(*problems)
    has_server = bool(upstream or options.command)
    bare = options.scenario is None and has_server
    prepared = prepare({"name": "proxy"} if bare else options.scenario, to_run=False)
    scenario = prepared.scenario
    if not has_server:
        _check_answered(scenario)
    Execution(allow_live_writes=options.allow_live_writes).check(scenario)
    if options.faults is not None:
        scenario = scenario.model_copy(update={"noise": _noise_of(options.faults, scenario.noise)})
    elif "noise" not in scenario.model_fields_set:
        # In front of a model API, a ratio must not come to nothing.
        models = {name: {"weight": 1} for name in built_in("model")}
        scenario = scenario.model_copy(update={"noise": Noise(tool=scenario.noise.tool, model=models)})
    return replace(prepared, scenario=scenario), upstream


def _option_problems(options: ProxyOptions) -> list[str]:
    rules = {
        f"--ratio {options.ratio:g}: use a number from 0 to 1.": 0 <= options.ratio <= 1,
        f"--idle {options.idle:g}: use a number of seconds above 0.": options.idle > 0,
        f"--port {options.port}: use 1 to 65535, or 0 for any free one.": 0 <= (options.port or 0) <= 65535,
        "--host is empty. Use 127.0.0.1, or 0.0.0.0 to take requests from other machines.": options.host.strip(),
        f"--episode-header '{options.episode_header}': give a header's name, such as X-Session-Id.": (
            _HEADER_NAME.fullmatch(options.episode_header)
        ),
        "--upstream is for HTTP, and a command or --stdio for standard streams. Give one.": (
            not (options.upstream and options.on_streams)
        ),
        "--resume needs the run folder. Name it with --out.": options.out or not options.resume,
    }
    return [problem for problem, holds in rules.items() if not holds]


def _check_answered(scenario: Scenario) -> None:
    if not scenario.tools:
        raise BadInput(
            "Nothing to stand in front of. Pass --upstream URL, an MCP server's command after --, "
            "or a scenario whose tools have mocks."
        )
    unanswered = [name for name, tool in scenario.tools.items() if not (tool.is_mocked or tool.live or tool.forbidden)]
    if unanswered:
        raise BadInput(
            f"tools: nothing answers {', '.join(unanswered)}. Add a mock or `live: true`, or pass --upstream."
        )


def _noise_of(faults: Sequence[str], declared: Noise) -> Noise:
    """Each fault goes on the channels that have it, with any settings that the scenario gives it."""
    menus: dict[str, Menu] = {"tool": {}, "model": {}}
    problems = [] if faults else ["--faults is empty. Name some, as in --faults timeout,error."]
    for name in faults:
        channels = [channel for channel in menus if name in built_in(channel)] or ["tool"]
        try:
            make_fault(channels[0], name, {})
        except ValueError as problem:
            problems.append(f"--faults: {problem}")
        for channel in channels:
            menus[channel][name] = getattr(declared, channel).get(name, {"weight": 1})
    if problems:
        raise BadInput(*problems)
    return Noise(tool=menus["tool"], model=menus["model"])
