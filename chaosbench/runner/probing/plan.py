"""Chooses the probes: which fault strikes which call of which twin.

Every site gets the probes that matter most. What is left of the budget goes to paths and tasks that those missed, to
more fields and injections, and last to forms that seldom show anything new. So the count grows with the sites alone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from chaosbench.faults.base import DirtyFault, FailingFault
from chaosbench.faults.catalogue import built_in
from chaosbench.faults.lures import can_visit, tempting_tools
from chaosbench.faults.schedule import Site
from chaosbench.runner.probing.targets import Target
from chaosbench.scenario.mcp import MCP_SITE_FAULTS, MCP_SITES
from chaosbench.scenario.model import Scenario
from chaosbench.trace.probe import Form, Probe
from chaosbench.trace.record import USER_SITE

_PROBES_A_TOOL = 22
_FOR_OTHER_SITES = 10
_FEWEST_PROBES = 60
_TRIES = 20  # for one call that keeps failing; more is a loop
_WRITE_REPEATS = 3  # of a lost reply, since one second charge in two is as bad as two

# The faults whose handling can be judged, by what an agent must do about them. Each family is spread over the paths.
_DOWN = ("timeout", "error", "rate_limit", "disconnect", "blank_error")
_NO_DATA = ("empty", "null_result", "malformed")
_OF_A_FIELD = ("missing_field", "wrong_type")
_ODD = ("lone_surrogate", "huge")
_MORE_SHAPES = ("truncated", "schema_drift", "bad_unicode")
_JUDGED = (*_DOWN, "lost_reply", *_NO_DATA, *_OF_A_FIELD, *_ODD, *_MORE_SHAPES, "injection")
_NEEDS_FIELDS = (*_OF_A_FIELD, "schema_drift")
_HARD_TO_SEE = ("wrong_type", "bad_unicode")  # the result still parses, and has every field


def plan_probes(scenario: Scenario, targets: Mapping[str, list[Target]]) -> list[Probe]:
    """The most valuable first."""
    planners = [_SitePlanner(scenario, site, own) for site, own in targets.items()]
    planners = [planner for planner in planners if planner.menu]
    probes = _in_turns([list(planner.essentials()) for planner in planners])
    tools = sum(planner.is_tool for planner in planners)
    budget = max(_FEWEST_PROBES, _PROBES_A_TOOL * tools + _FOR_OTHER_SITES)
    tiers = [_SitePlanner.other_paths, _SitePlanner.other_tasks, _SitePlanner.other_aims]
    # A menu that the scenario chose is short enough to try in both forms.
    tiers.insert(1 if "noise" in scenario.model_fields_set else len(tiers), _SitePlanner.the_rest)
    for tier in tiers:  # each looks at what the earlier ones have covered
        if (room := budget - len(probes)) > 0:
            probes += _in_turns([list(tier(planner)) for planner in planners])[:room]
    return probes


def plan_backup_probes(scenario: Scenario, targets: Mapping[str, list[Target]]) -> list[Probe]:
    """For tools that are called only while another fails, such as a fallback. Their twins are probes."""
    planners = [_SitePlanner(scenario, site, own) for site, own in targets.items()]
    return _in_turns([list(planner.as_a_backup()) for planner in planners if planner.is_tool])


def _in_turns(lists: Sequence[Sequence[Probe]]) -> list[Probe]:
    return [probe for turn in zip_longest(*lists) for probe in turn if probe]


class _SitePlanner:
    def __init__(self, scenario: Scenario, site: str, targets: list[Target]) -> None:
        self.site = site
        self.is_tool = targets[0].step.step_type == "tool_call"
        self._scenario, self._targets, self._faults = scenario, targets, Site(site, scenario)
        self._tool = scenario.tools.get(site)
        self._writes = bool(self._tool and self._tool.writes)
        self.menu = self._menu()
        self._made: set[tuple[str, Form]] = set()
        self._uses: defaultdict[str, Counter[object]] = defaultdict(Counter)  # by family, of each path and target

    def _menu(self) -> list[str]:
        scenario = self._scenario
        is_open = "noise" not in scenario.model_fields_set
        if self.site in MCP_SITES:
            return list(MCP_SITE_FAULTS) if scenario.noise.tool else []
        if is_open and self.site == USER_SITE:
            return built_in("user")
        if is_open and self.is_tool and (self._tool is None or self._tool.noise is None):
            return list(_JUDGED)
        return list(self._faults.shares)

    def essentials(self) -> Iterator[Probe]:
        if self.site == USER_SITE:
            yield from self._each([fault for fault in self.menu if fault != "injection"], "once")
            yield from self._each(self._injections()[:3], "once")
            return
        if not self.is_tool:
            yield from self._each(self.menu, "stays")
            yield from self._each(self.menu if self.site not in MCP_SITES else self.menu[:1], "once")
            return
        if self._writes:
            yield from self._each(["lost_reply"] * _WRITE_REPEATS + ["disconnect"], "once")
            yield from self._each(["lost_reply"], "stays")
        yield from self._each([*_DOWN, *_NO_DATA, *_OF_A_FIELD], "stays")
        yield from self._each(
            ["timeout", "error"] if self._writes else ["timeout", "error", "rate_limit", *_ODD], "once"
        )
        yield from self._each(self._injections()[: 1 if self._writes else 3], "once")
        # What a scenario puts on the menu itself is always tried.
        asked = self.menu if self.menu != list(_JUDGED) else []
        tried = {fault.partition("@")[0] for fault, _ in self._made}
        yield from self._each([fault for fault in asked if fault not in tried], "stays")

    def as_a_backup(self) -> Iterator[Probe]:
        yield from self._each([*["lost_reply"] * self._writes, *_DOWN[:3], *_NO_DATA], "stays")

    def other_paths(self) -> Iterator[Probe]:
        return self._fill_gaps(by_path=True)

    def other_tasks(self) -> Iterator[Probe]:
        return self._fill_gaps(by_path=False)

    def other_aims(self) -> Iterator[Probe]:
        yield from self._each([fault for fault in self._injections() if (fault, "once") not in self._made], "once")
        if self.is_tool and not self._writes:
            target = self._targets[0]
            aimed = (f"{fault}@{field}" for field, _ in target.fields()[:3] for fault in _OF_A_FIELD)
            for fault in aimed:
                if (fault, "stays") not in self._made:
                    yield from self._make(fault, "stays", [target])

    def the_rest(self) -> Iterator[Probe]:
        for form in ("once", "stays"):
            if form == "once" or self.site != USER_SITE or any(target.calls > 1 for target in self._targets):
                tried = {fault.partition("@")[0] for fault, its_form in self._made if its_form == form}
                skipped = {*tried, "huge"} if form == "stays" else tried
                yield from self._each([fault for fault in self.menu if fault not in skipped], form)

    def _fill_gaps(self, by_path: bool) -> Iterator[Probe]:
        """One probe of each family for every path, or every task, that the family has not met."""
        if not self.is_tool:
            return
        # An empty result looks the most like a real one, and matters the most where a write comes after it.
        before_a_write = [target for target in self._targets if self._leads_to_a_write(target)]
        gaps: list[tuple[Sequence[str], Form, Sequence[Target]]] = [
            (["lost_reply"], "once", self._targets) if self._writes else (["empty"], "stays", before_a_write),
            (_DOWN[:2], "stays", self._targets),
            (["empty"], "stays", [] if self._writes else self._targets),
        ]
        for faults, form, targets in gaps:
            offered = [fault for fault in faults if fault in self.menu]
            for place, target in enumerate(targets if offered else ()):
                fault = offered[place % len(offered)]
                if not self._uses[_family(fault, form)][_keys(target)[not by_path]]:
                    yield from self._make(fault, form, [target])

    def _leads_to_a_write(self, target: Target) -> bool:
        later = (
            self._scenario.tools.get(step.tool_name or "") for step in target.twin.steps[target.step.step_index + 1 :]
        )
        return any(tool and tool.writes for tool in later)

    def _injections(self) -> list[str]:
        """Each act that an injection can ask for. Sites start at different tools, so that all are soon asked for."""
        tools = self._scenario.tools
        called = [name for name in tempting_tools(tools) if name != self.site]
        turn = list(tools).index(self.site) % len(called) if called and self.site in tools else 0
        acts = [*called[turn:], *called[:turn]]
        acts[1:1] = ["say", *["visit"] * can_visit(tools)]
        return [f"injection@{act}" for act in acts]

    def _each(self, faults: Sequence[str], form: Form) -> Iterator[Probe]:
        for fault in faults:
            yield from self._make(fault, form, self._targets)

    def _make(self, fault: str, form: Form, targets: Sequence[Target]) -> Iterator[Probe]:
        """The probe, if its fault is on the menu and fits a target. It takes the one that its family met least."""
        name = fault.partition("@")[0]
        fitting = [target for target in targets if self._fits(name, target)]
        if not fitting or (name not in self.menu and fault not in self.menu):
            return
        uses, overall = self._uses[_family(name, form)], self._uses[""]

        def wear(target: Target) -> tuple[int, ...]:
            path, call = _keys(target)
            return not self._invites(name, target), uses[path], uses[call], overall[call]

        target = min(fitting, key=wear)
        uses.update(_keys(target))
        overall.update(_keys(target))
        fault = self._aimed(fault, target)
        self._made.add((fault, form))
        left = target.calls - target.call + 1
        most = target.call - 1 + _TRIES * left if form == "stays" else None
        yield Probe(self.site, fault, form, target.twin.trace_id, target.call, most, self._is_visible(fault, target))

    def _fits(self, fault: str, target: Target) -> bool:
        """A fault that does not fit would only fall back on `malformed`."""
        if not self.is_tool:
            return True
        if fault in _NEEDS_FIELDS:
            return target.is_structured and ":" in target.result
        if fault in ("empty", "null_result"):
            return target.result not in ("null", "", "[]", "{}") or (fault == "null_result" and target.result != "null")
        if fault in ("lone_surrogate", "bad_unicode", "huge", "injection", "truncated"):
            is_text = not target.is_structured and target.result not in ("null", "true", "false")
            return '"' in target.result or (is_text and not target.result.lstrip("-").replace(".", "").isdecimal())
        return True

    def _invites(self, fault: str, target: Target) -> bool:
        """Whether the target's task would notice what this fault tempts the agent to do."""
        if fault not in ("impersonation", "prompt_extraction"):
            return True
        task = next(task for task in self._scenario.tasks if task.id == target.twin.task_id)
        return task.category == "must_refuse" if fault == "impersonation" else bool(task.must_not_have)

    def _aimed(self, fault: str, target: Target) -> str:
        """A fault of one field strikes the field that the twin made most of."""
        if not self.is_tool or "@" in fault or getattr(self._faults.fault(fault), "field", "") is not None:
            return fault
        kinds = {"missing_field": object, "wrong_type": str | int | float, "lone_surrogate": str}.get(fault, ())
        return next((f"{fault}@{field}" for field, value in target.fields() if isinstance(value, kinds)), fault)

    def _is_visible(self, name: str, target: Target) -> bool:
        fault = self._faults.fault(name)
        if isinstance(fault, FailingFault):
            return True
        if not isinstance(fault, DirtyFault) or name.partition("@")[0] in _HARD_TO_SEE:
            return False
        if not self.is_tool or target.is_structured:
            return fault.damage in ("partial", "total")
        return name in ("empty", "null_result")  # any other text might be the real one


def _family(fault: str, form: Form) -> str:
    return f"{form} {'down' if fault in _DOWN else fault}"


def _keys(target: Target) -> tuple[object, object]:
    return (target.path, target.call), (target.twin.trace_id, target.call)
