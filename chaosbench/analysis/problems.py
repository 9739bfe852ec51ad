"""Why a run is not a whole answer."""

from collections.abc import Sequence

from chaosbench.analysis.probes.matrix import Matrix
from chaosbench.analysis.summary import Problem
from chaosbench.analysis.tally import LevelTally, Tally
from chaosbench.trace.folder import RunInfo, RunKind

_MOST_NAMED = 10
_FEWEST_WITHOUT_A_CALL = 6


def problems_of(info: RunInfo, tally: Tally, probes: Matrix | None) -> list[Problem]:
    problems = [Problem("harness_error", *seen) for seen in tally.harness_errors.most_common()]
    problems += [Problem("setup", *seen) for seen in (*tally.setup_problems.most_common(), *info.notes.items())]
    ran = sum(level.episodes for level in tally.levels.values())
    missing = sum(max(0, level.episodes - tally.levels[index].episodes) for index, level in enumerate(info.levels))
    advice = "" if info.notes else " Finish with --resume."  # a resumed run would keep its notes, and could not pass
    if missing and info.kind.is_production:
        problems.append(Problem("incomplete", "The import was cut off. Import again, into a new folder."))
    elif missing:
        problems.append(Problem("incomplete", f"{missing:,} episodes have not run.{advice}", missing))
    elif probes and not probes.finished:
        problems.append(Problem("incomplete", f"The probes have not all run.{advice}"))
    elif not ran:
        problems.append(Problem("incomplete", "The run holds no episode."))
    noisy = [tally.levels[index] for index, level in enumerate(info.levels) if level.ratio]
    noisy = [level for level in noisy if level.episodes > level.harness_errors]
    if ran and info.scenario.get("tools") and not tally.intercepted:
        message = (
            "Tools are declared, but no call was intercepted. Give the agent a `tools` parameter, "
            "or say where it reaches each tool with `function`, `http` or `mcp`."
        )
        problems.append(Problem("nothing_intercepted", message))
    elif info.shares and info.kind is RunKind.SWEEP and noisy and not any(level.opportunities for level in noisy):
        message = (
            "Nothing that `noise` names ever happened, so no fault could be drawn and no ratio was tested. "
            "Give noise to a channel or a tool that the agent uses."
        )
        problems.append(Problem("setup", message))
    clean = [tally.levels[index] for index, level in enumerate(info.levels) if not level.ratio]
    if probes and probes.bypassed:
        problems.append(_shared_state(probes.bypassed))
    elif info.kind in (RunKind.SWEEP, RunKind.GATE) and _calls_stopped(clean, noisy):
        problems.append(_shared_state([]))
    checked = {task for level in clean for task in level.tasks.keys() - level.unchecked}
    if lost := sorted(checked & {task for level in noisy for task in level.unchecked}):
        named = tuple(lost[:_MOST_NAMED])
        message = (
            f"Under noise these tasks could not be checked: {', '.join(named)}{', ...' * (len(lost) > len(named))}. "
            "Calls that the agent reports itself count only at ratio 0, so declare its tools in a scenario, "
            "or run ratio 0 alone (a gate's --at 0)."
        )
        problems.append(Problem("unchecked", message, len(lost), named))
    return problems


def _calls_stopped(clean: Sequence[LevelTally], noisy: Sequence[LevelTally]) -> bool:
    """Whether the tools were called without noise, and never with it."""
    enough = sum(level.episodes for level in noisy) >= _FEWEST_WITHOUT_A_CALL
    return enough and any(level.intercepted for level in clean) and not any(level.intercepted for level in noisy)


def _shared_state(sites: Sequence[str]) -> Problem:
    english, chinese = ", ".join(sites) or "its tools", "、".join(sites) or "工具"
    return Problem(
        "setup",
        f"The agent called {english} at first and then stopped, so no fault got through. Episodes seem to share "
        "state, such as a cache or an open circuit breaker. Clear it in a function, and name that in the scenario: "
        "`reset: module:function`.",
        shared_state=True,
        zh=f"智能体起初调用了 {chinese}，之后不再调用，故障因此无法送达。"
        "各回合似乎共享状态（例如缓存或已打开的熔断器）。"
        "请写一个函数清除该状态，并在场景中声明：`reset: module:function`。",
    )
