"""Checks a set-up before anything is spent on it: the plan, one clean episode, and the tools that it reached."""

from collections import Counter
from dataclasses import dataclass

from chaosbench.api.active_run import even_over_tasks
from chaosbench.api.sweep import sweep_ratios
from chaosbench.api.workers import Bench, Execution
from chaosbench.attach.functions import function_tools
from chaosbench.engine.messages import Job
from chaosbench.errors import BadInput, Exit, suggest
from chaosbench.faults.schedule import trace_id_of
from chaosbench.governance.thresholds import thresholds_in_force
from chaosbench.report.conclusion import Table
from chaosbench.report.words.wording import Wording
from chaosbench.rules.catalogue import rules_for
from chaosbench.scenario.agents import CommandSpec, UrlSpec
from chaosbench.scenario.code import name_of
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tasks import Task
from chaosbench.scenario.thresholds import stored
from chaosbench.scenario.tools import Tool
from chaosbench.trace.record import BROKE_OFF, Episode
from chaosbench.trace.redact import Redactor

_DEFAULT_EPISODES = 200


@dataclass(frozen=True)
class Trial:
    episode: Episode
    exit_code: Exit
    verdict: str
    problems: list[str]  # beyond those that the episode itself holds


def check_rules(scenario: Scenario) -> None:
    """Raises BadInput for a rule or a judge that can't be set up."""
    rules_for(scenario)
    if scenario.policy and scenario.policy.judge:
        scenario.policy.judge.key()


def plan_of(scenario: Scenario, say: Wording) -> Table:
    categories = Counter(task.category for task in scenario.tasks)
    levels, each = len(sweep_ratios(0.1, 0.9, 0.1)), even_over_tasks(_DEFAULT_EPISODES, scenario)
    in_force = thresholds_in_force(stored(scenario.thresholds))
    thresholds = [
        f"{name} {say.threshold(name, threshold)}" for name, threshold in in_force.items() if not threshold.veto
    ]
    limits = scenario.limits.model_dump(exclude_none=True)
    rows = [
        [say("agent", "智能体"), _agent_text(scenario)],
        [say("tasks", "任务"), say.listing([f"{count:,} {category}" for category, count in categories.items()])],
        *(
            [f"noise.{channel}", say.listing(list(getattr(scenario.noise, channel))) or say("none", "无")]
            for channel in ("tool", "user", "model")
        ),
        [say("thresholds", "阈值"), say.listing(thresholds)],
        [say("vetoes", "一票否决"), say.listing([name for name, threshold in in_force.items() if threshold.veto])],
        [say("limits", "上限"), say.listing([f"{name} {value:g}" for name, value in limits.items()])],
        [
            say("default sweep", "默认扫描"),
            say(f"{levels} levels of {each:,}: ", f"{levels} 档，每档 {each:,} 个：") + say.episodes(levels * each),
        ],
    ]
    if unchecked := sum(not task.is_checked for task in scenario.tasks):
        remark = say(f"{unchecked:,}, so their success is not measured", f"{unchecked:,} 个，其成功率无法测量")
        rows.insert(2, [say("with no check", "没有检查项"), remark])
    return _masked(Table(say(f"Plan for {scenario.name}", f"{scenario.name} 的计划"), ["", ""], rows))


def tools_table(scenario: Scenario, episode: Episode | None, say: Wording) -> Table:
    """Without an episode, it leaves out whether each tool was reached."""
    calls = Counter(step.tool_name for step in (episode.steps if episode else ()) if step.step_type == "tool_call")
    functions = {name: name_of(targets[0].function) for name, targets in function_tools(scenario).items()}
    rows = []
    for name in dict.fromkeys([*scenario.tools, *functions, *map(str, calls)]):
        tool = scenario.tools.get(name)
        handed = say("the `tools` argument", "`tools` 参数")
        where = functions.get(name) or (tool and (tool.http or (tool.mcp and "MCP"))) or handed
        reached = say(f"yes, {calls[name]}×", f"是，{calls[name]} 次") if calls[name] else say("no", "否")
        rows.append([name, _answerer(tool, say), where, *([reached] if episode else [])])
    header = [say("tool", "工具"), say("answered by", "应答方式"), say("intercepted at", "拦截位置")]
    return _masked(Table(say("Tools", "工具"), [*header, *([say("reached", "已调用")] if episode else [])], rows))


def clean_episode(scenario: Scenario, task_id: str | None, allow_live_writes: bool, say: Wording) -> Trial:
    """By default of the task that should reach the most tools."""
    task = max(scenario.tasks, key=_promise) if task_id is None else task_named(scenario, task_id)
    job = Job(trace_id_of(0, 0.0, task.id, 0), scenario.tasks.index(task), 0, 0.0, only=())
    with Bench(scenario, Execution(allow_live_writes=allow_live_writes)) as bench:
        [episode] = bench.run([job])
    problems = list(bench.notes)
    has_crashed = episode.outcome in BROKE_OFF
    if scenario.tools and not episode.intercepted and not has_crashed and task.expected_tool_sequence != []:
        problems.append(
            say(
                "No tool call was intercepted. Try a --task that needs a tool, give the agent a `tools` parameter, "
                "or say where it reaches each tool with `function`, `http` or `mcp`.",
                "没有拦截到任何工具调用。请用 --task 选择需要工具的任务，给智能体加上 `tools` 参数，"
                "或用 `function`、`http`、`mcp` 指明各工具的位置。",
            )
        )
    if problems or episode.setup_problems or episode.outcome == "harness_error":
        code, verdict = Exit.COULD_NOT_TELL, say("Not ready: the set-up has a problem.", "尚未就绪：配置有问题。")
    elif has_crashed:
        code, verdict = Exit.FAIL, say("Not ready: the agent breaks with no noise.", "尚未就绪：智能体无噪声即崩溃。")
    elif episode.success is False:
        code, verdict = Exit.DONE, say("The set-up works, but the agent failed this task.", "配置可用，但该任务失败。")
    else:
        code, verdict = Exit.DONE, say("The set-up works.", "配置可用。")
    return Trial(episode, code, verdict, problems)


def task_named(scenario: Scenario, task_id: str) -> Task:
    tasks = {task.id: task for task in scenario.tasks}
    if task_id not in tasks:
        raise BadInput(f"No task has the id '{task_id}'. {suggest(task_id, list(tasks)[:200])}")
    return tasks[task_id]


def _promise(task: Task) -> tuple[int, bool]:
    return len(set(task.expected_tool_sequence or ())), task.category == "normal" and task.expected_tool_sequence != []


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


def _masked(table: Table) -> Table:
    redactor = Redactor()
    return Table(table.title, table.header, [[redactor.text(cell) for cell in row] for row in table.rows])
