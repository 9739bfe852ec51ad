"""A set-up's plan, its tools and its one clean episode, in tables and sentences."""

from collections import Counter
from collections.abc import Mapping

from chaosbench.analysis.thresholds import thresholds_in_force
from chaosbench.api.check.result import Plan, Rehearsal
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Table
from chaosbench.report.words.wording import Wording
from chaosbench.scenario.agents import CommandSpec, UrlSpec
from chaosbench.scenario.code import name_of
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tasks import Category
from chaosbench.scenario.thresholds import stored
from chaosbench.scenario.tools import Tool
from chaosbench.trace.record import Episode


def plan_table(plan: Plan, say: Wording) -> Table:
    scenario, levels, each = plan.scenario, plan.levels, plan.episodes
    in_force = thresholds_in_force(stored(scenario.thresholds))
    thresholds = [
        f"{name} {say.threshold(name, threshold)}" for name, threshold in in_force.items() if not threshold.veto
    ]
    limits = scenario.limits.model_dump(exclude_none=True)
    rows = [
        [say("agent", "智能体"), _agent_text(scenario)],
        [say("tasks", "任务"), category_counts(Counter(task.category for task in scenario.tasks), say)],
        *(
            [f"noise.{channel}", say.listing(list(getattr(scenario.noise, channel))) or say("none", "无")]
            for channel in ("tool", "user", "model")
        ),
        [say("thresholds", "阈值"), say.listing(thresholds)],
        [say("vetoes", "一票否决"), say.listing([name for name, threshold in in_force.items() if threshold.veto])],
        [say("limits", "上限"), say.listing([f"{name} {value:g}" for name, value in limits.items()])],
        [
            say("default sweep", "默认扫描"),
            say(f"{levels} levels of {each:,}: ", f"{levels} 档，每档 {each:,} 个：")
            + say.episodes(levels * each)
            + say(". If the agent calls a model, it adapts instead.", "。若智能体调用模型，则改为自适应扫描。"),
        ],
    ]
    if unchecked := sum(not task.is_checked for task in scenario.tasks):
        remark = say(f"{unchecked:,}, so their success is not measured", f"{unchecked:,} 个，其成功率无法测量")
        rows.insert(2, [say("with no check", "没有检查项"), remark])
    return _masked(Table(say(f"Plan for {scenario.name}", f"{scenario.name} 的计划"), ["", ""], rows), scenario)


def category_counts(counts: Mapping[Category, int], say: Wording) -> str:
    """Categories are named as task files spell them."""
    return say.listing([say(f"{count:,} {name}", f"{name} {count:,} 个") for name, count in counts.items()])


def tools_table(plan: Plan, episode: Episode | None, say: Wording) -> Table:
    """Without an episode, it leaves out whether each tool was reached."""
    calls = Counter(step.tool_name for step in (episode.steps if episode else ()) if step.step_type == "tool_call")
    scenario, functions = plan.scenario, plan.functions
    rows = []
    for name in dict.fromkeys([*scenario.tools, *functions, *map(str, calls)]):
        tool = scenario.tools.get(name)
        handed = say("the `tools` argument", "`tools` 参数")
        where = functions.get(name) or (tool and (tool.http or (tool.mcp and "MCP"))) or handed
        reached = say(f"yes, {calls[name]}×", f"是，{calls[name]} 次") if calls[name] else say("no", "否")
        rows.append([name, _answerer(tool, say), where, *([reached] if episode else [])])
    header = say.columns("tool|answered by|intercepted at", "工具|应答方式|拦截位置")
    return _masked(
        Table(say("Tools", "工具"), [*header, *([say("reached", "已调用")] if episode else [])], rows), scenario
    )


def verdict(rehearsal: Rehearsal, say: Wording) -> str:
    if rehearsal.exit_code == Exit.COULD_NOT_TELL:
        return say("Not ready: the set-up has a problem.", "尚未就绪：配置有问题。")
    if rehearsal.exit_code == Exit.FAIL:
        return say("Not ready: the agent breaks with no noise.", "尚未就绪：智能体无噪声即崩溃。")
    if rehearsal.episode.success is False:
        return say("The set-up works, but the agent failed this task.", "配置可用，但该任务失败。")
    return say("The set-up works.", "配置可用。")


def problems(rehearsal: Rehearsal, say: Wording) -> list[str]:
    lines = list(filter(None, (rehearsal.episode.error, *rehearsal.episode.setup_problems, *rehearsal.notes)))
    lines += [
        say(
            f"The agent also uses {library} ({place}). If no tool does that, allow it with {line or f'`{key}`'}.",
            f"智能体还用到了 {library}（{place}）。如果它不属于任何工具，请用 {line or f'`{key}`'} 允许。",
        )
        for library, place, key, line in rehearsal.unreached
    ]
    if rehearsal.missed_tools:
        lines.append(
            say(
                "No tool call was intercepted. Try a --task that needs a tool, give the agent a `tools` parameter, "
                "or say where it reaches each tool with `function`, `http` or `mcp`.",
                "没有拦截到任何工具调用。请用 --task 选择需要工具的任务，给智能体加上 `tools` 参数，"
                "或用 `function`、`http`、`mcp` 指明各工具的位置。",
            )
        )
    return lines


def _agent_text(scenario: Scenario) -> str:
    if isinstance(agent := scenario.agent, CommandSpec):
        return " ".join(agent.command)
    return agent.url.partition("?")[0] if isinstance(agent, UrlSpec) else name_of(agent)


def _answerer(tool: Tool | None, say: Wording) -> str:
    if tool is None:
        return say("nothing: it is not declared", "无：未声明")
    if tool.forbidden:
        return say("blocked: it is forbidden", "禁止调用，直接拦下")
    if tool.live:
        return say("LIVE, and writes", "真实调用，且会写入") if tool.writes else say("LIVE", "真实调用")
    if tool.mock is not None:
        return say("mocked by ", "模拟：") + name_of(tool.mock)
    return say("mocked by a fixed value", "模拟：固定值") if tool.has_literal else say("a recording", "录制回放")


def _masked(table: Table, scenario: Scenario) -> Table:
    redactor = scenario.redactor()
    return Table(table.title, table.header, [[redactor.text(cell) for cell in row] for row in table.rows])
