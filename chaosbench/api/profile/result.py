"""The noise that production really has: which tools fail, how, and how often."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from chaosbench.live.failures import failing_fault, status_of
from chaosbench.trace.folder import Run
from chaosbench.trace.record import Step
from chaosbench.trace.text import as_data

_MOST_WAITS = 1000
_LONGEST_WAIT = 600.0


@dataclass
class ToolNoise:
    calls: int = 0
    declined: int = 0  # errors that answer a wrong request
    failures: Counter[str] = field(default_factory=Counter)
    shapes: Counter[str] = field(default_factory=Counter)  # of the answers that were no error
    statuses: Counter[int] = field(default_factory=Counter)
    waits: list[float] = field(default_factory=list)  # seconds until a timeout

    @property
    def faults(self) -> Counter[str]:
        """An empty or unreadable answer is a fault only in a tool that nearly always gives JSON."""
        gives_json = self.shapes["json"] > 0.8 * self.shapes.total()
        dirty = {shape: self.shapes[shape] for shape in ("empty", "malformed") if gives_json}
        return self.failures + Counter(dirty)

    def add(self, step: Step) -> None:
        self.calls += 1
        fault = failing_fault(step)
        if step.ok:
            self.shapes[_shape(step.output_digest or "")] += 1
        elif fault is None:
            self.declined += 1
        else:
            self.failures[fault] += 1
        if fault == "error" and (status := status_of(step)) and status < 600:
            self.statuses[status] += 1
        if fault == "timeout" and step.latency_ms and len(self.waits) < _MOST_WAITS:
            self.waits.append(step.latency_ms / 1000)

    def menu(self) -> dict[str, Any]:
        """Its faults as a scenario's `noise`, weighted by how often each was seen."""
        menu: dict[str, Any] = dict(self.faults.most_common())
        if self.statuses:
            menu["error"] = {"weight": menu["error"], "status": self.statuses.most_common(1)[0][0]}
        if self.waits and (seconds := round(min(median(self.waits), _LONGEST_WAIT), 2)):
            menu["timeout"] = {"weight": menu["timeout"], "seconds": seconds}
        return menu


def _shape(digest: str) -> str:
    text = digest.strip()
    if text in ("", "{}", "null"):  # [] is a search that found nothing
        return "empty"
    if text[0] in "{[":
        # A digest that was cut or masked no longer parses, though the answer did.
        return "json" if text.endswith(("…", "}", "]")) or as_data(text) is not text else "malformed"
    return "malformed" if text[0] == "<" else "text"


@dataclass
class Profile:
    tools: dict[str, ToolNoise]

    @property
    def faults(self) -> Counter[str]:
        return sum((tool.faults for tool in self.tools.values()), Counter[str]())

    @property
    def opportunities(self) -> int:
        """The calls of the tools that fail at all, since a sweep on this profile faults only those."""
        return sum(tool.calls for tool in self.tools.values() if tool.faults)

    @property
    def ratio(self) -> float:
        return self.faults.total() / max(self.opportunities, 1)

    def applied_to(self, scenario: dict[str, Any]) -> dict[str, Any]:
        """The scenario with this noise in place of its own. A tool that was never called gets the overall mix."""
        declared = scenario.get("tools") or dict.fromkeys(self.tools)
        tools = {}
        for name, keys in declared.items():
            tools[name] = {key: value for key, value in (keys or {}).items() if key != "noise"}
            if name in self.tools:
                tools[name]["noise"] = self.tools[name].menu() or []
        noise = {"production_ratio": float(f"{self.ratio:.3g}"), "tool": dict(self.faults.most_common())}
        return scenario | {"tools": tools, "noise": noise}


def profile_of(run: Run) -> Profile:
    tools: defaultdict[str, ToolNoise] = defaultdict(ToolNoise)
    for episode in run.episodes():
        for step in episode.steps:
            if step.step_type == "tool_call" and step.tool_name and step.ok is not None:
                tools[step.tool_name].add(step)
    return Profile(dict(sorted(tools.items(), key=lambda item: (-item[1].faults.total(), item[0]))))
