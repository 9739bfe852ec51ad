"""The calls that the clean episodes made, at which a probe can aim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from chaosbench.analysis.probes.endings import states
from chaosbench.faults.values import slots
from chaosbench.scenario.mcp import MCP_SITES
from chaosbench.trace.record import BROKE_OFF, USER_SITE, Episode, Step
from chaosbench.trace.text import as_data, as_text

_FIELD_NAME = re.compile(r"\w[\w-]*")
_MOST_CALLS = 3  # of one site in one episode: the first two and the last


class Target(NamedTuple):
    """One call in a twin."""

    twin: Episode
    call: int  # its number at its site
    calls: int  # how many the twin made there
    step: Step
    path: tuple[str, ...]  # the twin's tool calls, in order

    @property
    def result(self) -> str:
        return self.step.output_digest or ""

    @property
    def is_structured(self) -> bool:
        return self.result.startswith(("{", "["))

    def fields(self) -> list[tuple[str, object]]:
        """The result's fields with their values: first those that the twin went on to use, then the others."""
        steps, at = self.twin.steps, self.step.step_index
        known = " ".join(step.input_digest or "" for step in steps[: at + 1]).lower()
        calls = [step.input_digest or "" for step in steps[at + 1 :] if step.step_type == "tool_call"]
        used = " ".join([self.twin.answer or "", *calls]).lower()

        def interest(field: tuple[str, object]) -> tuple[bool, bool]:
            value = as_text(field[1]).lower()
            return value in known, not states(used, value)

        found = {key: nest[key] for nest, key in reversed(slots(as_data(self.result))) if isinstance(nest, dict)}
        return sorted((field for field in reversed(found.items()) if _FIELD_NAME.fullmatch(field[0])), key=interest)


def went_well(episode: Episode) -> bool:
    return episode.success is not False and episode.outcome not in (*BROKE_OFF, "harness_error")


def targets_in(clean: Iterable[Episode], tasks: Sequence[str]) -> dict[str, list[Target]]:
    """By site. Each task gives one twin for each path that it took. A failed one serves only where no other goes."""
    places = {task: place for place, task in enumerate(tasks)}
    twins: dict[tuple[str, tuple[str, ...]], Episode] = {}
    for episode in sorted(clean, key=lambda it: (not went_well(it), it.trial, places[it.task_id])):
        if episode.outcome != "harness_error":
            twins.setdefault((episode.task_id, _path(episode)), episode)
    found: defaultdict[str, list[Target]] = defaultdict(list)
    for (_, path), twin in twins.items():
        visits = list(_visits(twin))
        totals, seen = Counter(site for site, _ in visits), Counter[str]()
        for site, step in visits:
            seen[site] += 1
            # A script's faults stay in place, since the task's checks count on them.
            free = seen[site] - max((met.call for met in twin.faults if met.site == site), default=0)
            if free > 0 and (free < _MOST_CALLS or seen[site] == totals[site]):
                found[site].append(Target(twin, seen[site], totals[site], step, path))
    return {site: _soundest(targets) for site, targets in found.items()}


def _soundest(targets: list[Target]) -> list[Target]:
    def flaws(target: Target) -> tuple[bool, bool]:
        return target.step.ok is False, not went_well(target.twin)

    fewest = min(map(flaws, targets))
    return [target for target in targets if flaws(target) == fewest]


def _path(episode: Episode) -> tuple[str, ...]:
    return tuple(step.tool_name or "" for step in episode.steps if step.step_type == "tool_call")


def _visits(episode: Episode) -> Iterator[tuple[str, Step]]:
    for step in episode.steps:
        if step.step_type == "user_input":
            yield USER_SITE, step
        elif step.step_type == "state_change" and step.output_digest in MCP_SITES:
            yield step.output_digest, step
        elif step.tool_name and step.failure != "blocked":
            yield step.tool_name, step
