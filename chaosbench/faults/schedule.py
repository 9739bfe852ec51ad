"""When a fault strikes. Every decision is a hash, so none depends on timing, concurrency or workers."""

from bisect import bisect
from collections.abc import Iterable
from hashlib import blake2b
from itertools import accumulate
from struct import Struct

from chaosbench.faults.base import Fault
from chaosbench.faults.catalogue import make_fault
from chaosbench.scenario.mcp import MCP_SITES
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.noise import Menu, ScriptedFault
from chaosbench.trace.record import USER_SITE, is_model_site, model_at

_two_numbers = Struct("<QQ").unpack
_RANGE = 2**64


def trace_id_of(seed: int | str, ratio: float, task_id: str, trial: int) -> str:
    """Names an episode, and seeds its draws and its world."""
    return blake2b(f"{seed}|{ratio:.9f}|{task_id}|{trial}".encode(), digest_size=8).hexdigest()


class Site:
    """The faults that can be drawn at one tool, at the user's turns or at the model."""

    def __init__(self, name: str, scenario: Scenario) -> None:
        self.name = name
        self._channel, menu = _menu(name, scenario)
        total = sum(settings["weight"] for settings in menu.values())
        self.shares: dict[str, float] = {fault: settings["weight"] / total for fault, settings in menu.items()}
        self._names = list(menu)
        self._edges = [share * _RANGE for share in accumulate(self.shares.values())][:-1]
        self._menu = menu
        self._faults: dict[str, Fault] = {}

    def draw(self, trace_id: str, ordinal: int, ratio: float) -> str | None:
        """The fault for this opportunity, if it comes up. Whether and which are separate numbers."""
        key = f"{trace_id}|{self.name}|{ordinal}".encode(errors="replace")
        whether, which = _two_numbers(blake2b(key, digest_size=16).digest())
        return self._names[bisect(self._edges, which)] if whether < ratio * _RANGE else None

    def fault(self, name: str) -> Fault:
        """With the menu's settings; a scripted fault that is not on the menu has its defaults."""
        if name not in self._faults:
            self._faults[name] = make_fault(
                self._channel, name, self._menu.get(name) or self._menu.get(name.partition("@")[0], {})
            )
        return self._faults[name]


def _menu(site: str, scenario: Scenario) -> tuple[str, Menu]:
    if site == USER_SITE:
        return "user", scenario.noise.user
    if is_model_site(site):
        model = scenario.models.get(model_at(site) or "")
        return "model", scenario.noise.model if model is None or model.noise is None else model.noise
    if site in MCP_SITES:  # only probes and scripts strike there
        return "tool", {}
    tool = scenario.tools.get(site)
    return "tool", scenario.noise.tool if tool is None or tool.noise is None else tool.noise


def scripted(script: Iterable[ScriptedFault]) -> dict[tuple[str, int], str]:
    """The forced fault for each (site, call)."""
    return {(entry.site, call): entry.fault for entry in script for call in entry.numbers}
