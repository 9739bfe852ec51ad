"""A gate's verdict in sentences and tables."""

from chaosbench.analysis.checks import Check
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.task_results import SCORES
from chaosbench.api.gate.result import GateAssessment
from chaosbench.report.conclusion import Table
from chaosbench.report.words import probes as probe_words
from chaosbench.report.words.comparison import comparison_notes, comparison_reasons, comparison_tables
from chaosbench.report.words.rules import rule_name
from chaosbench.report.words.summary import run_notices
from chaosbench.report.words.wording import NOT_MEASURED, Wording, amount, ratio_text

_MOST_TASKS = 10
_MOST_FINDINGS = 20
_VERDICTS = {"passed": "门禁通过", "failed": "门禁未通过", "inconclusive": "门禁无法判定"}
_STATUSES = {"passed": "通过", "failed": "未通过", "undecided": "待定", "unmeasured": "未测量"}
_SCORES = {"result": "结果", "process": "过程", "guardrail": "护栏"}


def headline(gate: GateAssessment, say: Wording) -> str:
    """The English words stay in both languages, since scripts look for them."""
    words = f"GATE {gate.verdict.upper()}"
    line = say(words, f"{words}：{_VERDICTS[gate.verdict]}")
    if gate.needs_review:
        line += say(": it meets the thresholds, but needs a review", "，已满足阈值，但需要人工复核")
    if gate.settings.warn_only and gate.verdict != "passed":
        line += say(" (--warn-only)", "（--warn-only）")
    return line


def subject(gate: GateAssessment, say: Wording) -> list[str]:
    """The agent and the version that were judged, where the run recorded them."""
    agent, version = gate.settings.agent, gate.settings.version
    if not version:
        return [say(f"Agent: {agent}.", f"智能体：{agent}。")] if agent else []
    return [say(f"Agent: {agent}, version {version}.", f"智能体：{agent}，版本 {version}。")]


def describe_check(check: Check, say: Wording, advise: bool = True) -> str:
    at, name = ratio_text(check.ratio), say.name(check.metric)
    if check.witness:
        return say(
            f"Veto: {name.lower()} at ratio {at}, in episode {check.witness}.",
            f"一票否决：比例 {at} 下出现{name}，见回合 {check.witness}。",
        )
    if check.task is not None:
        name = say(f"Success of the task '{check.task}'", f"任务“{check.task}”的成功率")
    if check.status == "unmeasured":
        advice = say("Give tasks a check, such as must_have_any.", "请为任务加上检查，例如 must_have_any。")
        advice = advice if advise and check.metric == "success_rate" else ""
        return say(f"{name} was not measured at ratio {at}. {advice}", f"比例 {at} 下未测得{name}。{advice}").strip()
    value, episodes = amount(check.metric, check.estimate.value, 3), say.episodes(check.estimate.n)
    wanted = say.threshold(check.metric, check.threshold)
    english, chinese = {
        "passed": (f"which meets the threshold ({wanted})", f"满足阈值（{wanted}）"),
        "failed": (f"which misses the threshold ({wanted})", f"未达到阈值（{wanted}）"),
        "undecided": (
            f"too few to tell if it meets the threshold ({wanted})",
            f"不足以判断是否满足阈值（{wanted}）",
        ),
    }[check.status]
    return say(
        f"{name} at ratio {at} is {value} in {episodes}, {english}.",
        f"比例 {at} 下{name}为 {value}（{episodes}），{chinese}。",
    )


def reasons(gate: GateAssessment, say: Wording) -> list[str]:
    """Why the verdict is what it is, weightiest first."""
    blocking = [check for check in gate.checks if check.blocks]
    shown = ("failed",) if gate.own_verdict == "failed" else () if gate.flawed else ("unmeasured", "undecided")
    against = sorted((check for check in blocking if check.status in shown), key=lambda check: not check.witness)
    by_task = [check for check in against if check.task is not None]
    lines = [describe_check(check, say) for check in against if check.task is None]
    if gate.probes and (gate.probes.verdict == "failed" or not (gate.flawed or gate.own_verdict == "failed")):
        lines += probe_words.verdict_lines(gate.probes, gate.run, say)
    lines += [probe_words.newly_text(weakness, say) for weakness in gate.newly_bad[:_MOST_TASKS]]
    lines += [describe_check(check, say) for check in by_task[:_MOST_TASKS]]
    if tasks := say.some(list(dict.fromkeys(check.task or "" for check in by_task[_MOST_TASKS:]))):
        lines.append(say(f"Also under the floor: {tasks}.", f"同样低于下限的任务：{tasks}。"))
    if gate.own_verdict == "passed":
        lines += [describe_check(check, say) for check in blocking if check.metric == "success_rate"]
        lines.append(say("No veto was seen.", "没有出现一票否决项。"))
        if gate.probes:
            lines.append(say("No probe showed a weakness that blocks.", "探针没有发现会导致拦截的弱点。"))
    lines += gaps(gate, say)
    if gate.undecided:
        lines.append(_what_would_settle(gate, say))
    return lines + (comparison_reasons(gate.shown_comparison, say) if gate.shown_comparison else [])


def gaps(gate: GateAssessment, say: Wording) -> list[str]:
    """What the run failed to measure."""
    if gate.flawed:  # anything else that is missing may only follow from that
        return [say("A run that is incomplete or has problems can't pass.", "运行未完成或存在问题时，门禁不会通过。")]
    if gate.own_verdict == "failed":
        return []
    lines = [probe_words.unclear_text(gate.unclear, gate.run, say)] if gate.unclear else []
    if gate.is_draft:
        lines.append(
            say(
                "The scenario is still a draft. Confirm which tools write and what the tasks expect, "
                "then remove `draft: true`.",
                "场景仍是草稿。请确认哪些工具会写入、各任务的预期结果，然后删除 `draft: true`。",
            )
        )
    if gate.not_run or (gate.settings.with_probes and not gate.probes):
        lines.append(say("The gate stopped before its end. Run it again.", "门禁未运行完就停止了，请重新运行。"))
    if ratios := say.listing([ratio_text(ratio) for ratio in gate.noiseless]):
        lines.append(
            say(
                f"Nothing could be faulted at ratio {ratios}. Declare noise where the agent meets it, or use --at 0.",
                f"比例 {ratios} 下没有任何可注入故障的机会。请在智能体会经过的地方声明噪声，或使用 --at 0。",
            )
        )
    return lines


def notes(gate: GateAssessment, say: Wording) -> list[str]:
    """What a reader should know, though it decided nothing."""
    told = subject(gate, say) + run_notices(gate.run, say)
    if gate.flawed:
        return told
    lines = [
        say("Warning: ", "警告：") + describe_check(check, say)
        for check in gate.checks
        if check.status == "failed" and not check.blocks
    ]
    if gate.own_verdict == "failed" and (ratios := say.listing([ratio_text(ratio) for ratio in gate.not_run])):
        lines.append(
            say(
                f"That settled it, so ratio {ratios} was not run. --episodes N runs every ratio.",
                f"结论已定，因此没有运行比例 {ratios}。加上 --episodes N 可运行所有比例。",
            )
        )
    tasks, settings = gate.tasks, gate.settings
    never = say.some([name for name, task in tasks.items() if task.success and not _ever_succeeded(gate, name)])
    if never and gate.own_verdict != "failed" and settings.task_floor is None:
        lines.append(
            say(
                f"Warning: these tasks never succeeded: {never}. --task-floor 0.5 would block on that.",
                f"警告：这些任务从未成功：{never}。加上 --task-floor 0.5 可据此拦截。",
            )
        )
    if unchecked := say.some([name for name, task in tasks.items() if 0 in task.unchecked_at]):
        lines.append(
            say(
                f"Warning: these tasks have no check, so success says nothing of them: {unchecked}.",
                f"警告：这些任务没有检查，成功率不涵盖它们：{unchecked}。",
            )
        )
    if count := sum(task.unjudged.total() for task in tasks.values()):
        lines.append(
            say(
                f"The judge gave no verdict on {say.episodes(count)}, which can't count toward a pass.",
                f"评审模型未能对 {say.episodes(count)}给出结论，它们不计为通过。",
            )
        )
    if settings.skipped_tasks:
        total = len(tasks) + len(settings.skipped_tasks)
        lines.append(
            say(
                f"--quick ran the {len(tasks):,} most sensitive of {total:,} tasks, and says nothing of the others.",
                f"--quick 只运行了 {total:,} 个任务中最敏感的 {len(tasks):,} 个，结论不涵盖其余任务。",
            )
        )
    if day := settings.stale_calibration:
        lines.append(
            say(
                f"Warning: the thresholds were calibrated on {day}, over a quarter ago. Run chaosbench calibrate.",
                f"警告：阈值校准于 {day}，已超过一个季度。请重新运行 chaosbench calibrate。",
            )
        )
    if not settings.confidence:
        lines.append(say("Judged by plain rates (--confidence 0).", "按原始比率判定（--confidence 0）。"))
    return lines + (comparison_notes(gate.shown_comparison, say) if gate.shown_comparison else []) + told


def tables(gate: GateAssessment, say: Wording) -> list[Table]:
    names = [say(name, _SCORES[name]) for name in SCORES]
    scores = [[amount("success_rate", gate.score(name), 3) for name in SCORES]]
    found = [Table(say("Scores (share of episodes)", "分项得分（回合占比）"), names, scores)]
    if failed := gate.failed_tasks:
        rows = []
        for name in failed[:_MOST_TASKS]:
            task = gate.tasks[name]
            why = say.listing([rule_name(it, say) for it in (*task.vetoes, *dict(task.failed_checks.most_common(3)))])
            rows.append(
                [name, amount("success_rate", task.worst, 3), why, next(iter(task.vetoes.values()), task.example or "")]
            )
        count = f"{len(failed):,}/{len(gate.tasks):,}"
        header = [say("task", "任务"), say("success", "成功率"), say("failed on", "失败项"), say("episode", "回合")]
        found.append(Table(say(f"Tasks that fell short ({count})", f"未达标的任务（{count}）"), header, rows))
    return found + (comparison_tables(gate.shown_comparison, say) if gate.shown_comparison else [])


def probes_table(gate: GateAssessment, say: Wording) -> list[Table]:
    """For the pull request. The terminal and the page show the matrix itself."""
    found = probe_words.findings(gate.probes, gate.run, say) if gate.probes else []
    rows = [[f"{it.title} {it.happened}", it.fix, it.command] for it in found[:_MOST_FINDINGS]]
    title = say("Probes", "探针") + (f" ({len(rows)}/{len(found)})" if len(found) > len(rows) else "")
    return [Table(title, say.columns("what happened|fix|replay", "发生了什么|修复|重放"), rows)] if rows else []


def checks_table(gate: GateAssessment, say: Wording) -> Table:
    rows = []
    for check in gate.checks:
        if check.task is not None or (check.status == "unmeasured" and not check.blocks):
            continue
        if check.threshold.veto and not check.witness:
            continue
        value = amount(check.metric, check.estimate.value, 3) if check.metric in METRICS else NOT_MEASURED
        status = say(check.status, _STATUSES[check.status])
        if check.status == "failed" and not check.blocks:
            status = say("warning", "警告")
        threshold = say.threshold(check.metric, check.threshold)
        rows.append([say.name(check.metric), ratio_text(check.ratio), value, threshold, status])
    header = say.columns("metric|ratio|value|threshold|result", "指标|比例|数值|阈值|结果")
    return Table(say("Thresholds", "阈值"), header, rows)


def _what_would_settle(gate: GateAssessment, say: Wording) -> str:
    if gate.settings.skipped_tasks and any(check.needed is None for check in gate.undecided):
        return say(
            "The hardest tasks alone can't settle it. Run without --quick.",
            "仅凭最难的任务无法判定，请去掉 --quick 重新运行。",
        )
    if (needed := gate.needed) is None:
        return say(
            "More episodes are unlikely to settle it. Improve the agent, or judge plain rates with --confidence 0.",
            "再增加回合也难以判定。请改进智能体，或用 --confidence 0 按原始比率判定。",
        )
    return say(
        f"About {needed:,} episodes a ratio would settle it: use --episodes {needed}, "
        f"or --max-episodes {2 * needed} to stop as soon as it is settled.",
        f"每个比例约需 {needed:,} 个回合才能判定：请使用 --episodes {needed}，"
        f"或用 --max-episodes {2 * needed} 在得出结论时立即停止。",
    )


def _ever_succeeded(gate: GateAssessment, task: str) -> bool:
    return any(share.hits for share in gate.tasks[task].success.values())
