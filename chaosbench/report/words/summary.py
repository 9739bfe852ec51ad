"""A run's answer in sentences, which the terminal, the plot and the page share."""

from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Crossing, LevelSummary, Problem, Summary
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import VERDICT_TONES, Wording, amount, percent, ratio_text
from chaosbench.scenario.task_formats.assertions import uncheckable
from chaosbench.scenario.thresholds import GRADES
from chaosbench.trace.folder import Run, RunInfo, RunKind
from chaosbench.trace.usage import reuse_in

_MOST_LEVELS = 21
_AGES = ((86400, "days", "天"), (3600, "hours", "小时"), (60, "minutes", "分钟"), (1, "s", "秒"))


def standing(summary: Summary, conclusion: Conclusion) -> tuple[str, str]:
    """The tone of the headline, and the key of the word for it. A gate's verdict outranks the run's health."""
    gate_verdict = str(conclusion.fields.get("verdict"))
    return (
        (VERDICT_TONES[gate_verdict], gate_verdict)
        if gate_verdict in VERDICT_TONES
        else (summary.health, summary.health)
    )


def first_sentence(summary: Summary, say: Wording) -> str:
    """What breaks first, at what ratio, and the safe ratio, in one sentence."""
    if not any(level.episodes for level in summary.levels):
        return say("No episode was recorded, so there is nothing to judge.", "没有记录到任何回合，无从判断。")
    first = summary.first_crossing
    breaks = _breaks_first(summary, first, say) if first else _nothing_breaks(summary, say)
    if not first and summary.probes and summary.probes.verdict == "failed":
        breaks = say(
            "An aimed fault breaks the agent, though random ones crossed no threshold",
            "定向故障能击垮智能体，尽管随机故障未使指标越过阈值",
        )
    return say(f"{breaks}; {safe_text(summary, say)}.", f"{breaks}；{safe_text(summary, say)}。")


def _breaks_first(summary: Summary, metric: str, say: Wording) -> str:
    crossing, threshold = summary.crossings[metric], summary.thresholds[metric]
    name, wanted, at = say.name(metric), say.threshold(metric, threshold), ratio_text(crossing.ratio or 0)
    if crossing.status == "fails_clean":
        level = next((level for level in summary.levels if level.ratio == crossing.ratio), summary.levels[0])
        value = amount(metric, level.metrics[metric].value, digits=3)
        where = say(f"already at noise ratio {at}", f"噪声比例 {at} 时")
        if not crossing.ratio:
            where = say("with no noise added", "未加任何噪声时")
        return say(f"{name} ({wanted}) fails {where}, at {value}", f"{where}，{name}（{wanted}）已不达标，为 {value}")
    if threshold.veto:
        return say(
            f"First to break: {name.lower()}, a red line seen at noise ratio {at} (it may begin lower)",
            f"最先失守的是红线“{name}”，出现在噪声比例 {at}（更低的比例下也可能发生）",
        )
    interval = interval_text(crossing, say)
    return say(
        f"First to break: {name.lower()} ({wanted}), at noise ratio {at} (95% interval {interval})",
        f"最先失守的是{name}（{wanted}），在噪声比例 {at} 处越过阈值（95% 区间 {interval}）",
    )


def _nothing_breaks(summary: Summary, say: Wording) -> str:
    top = ratio_text(max(level.ratio for level in summary.levels if level.episodes))
    return say(f"No measured threshold is crossed up to noise ratio {top}", f"直到噪声比例 {top}，已测指标都未越过阈值")


def safe_text(summary: Summary, say: Wording) -> str:
    if summary.safe_ratio:
        safe = ratio_text(summary.safe_ratio)
        return say(f"safe up to {safe}", f"安全比例为 {safe}")
    if summary.safe_ratio == 0:
        return say("the safe ratio is 0", "安全比例为 0")
    if any(crossing.status == "fails_clean" for crossing in summary.crossings.values()):
        return say("no ratio is safe", "不存在安全比例")
    if summary.problems:
        return say("no safe ratio, as the run has problems", "本次运行有问题，无法给出安全比例")
    for metric, threshold in summary.thresholds.items():
        if summary.crossings[metric].status == "unknown" and (metric == "success_rate" or threshold.set_by_user):
            return say(f"no safe ratio, as {metric} was not measured", f"{metric} 未测量，无法给出安全比例")
    return say("too few episodes to call any ratio safe", "回合太少，无法确认任何比例是安全的")


def interval_text(crossing: Crossing, say: Wording) -> str:
    low = ratio_text(crossing.low or 0)
    if crossing.high is None:
        return say(f"{low} or more", f"{low} 及以上")
    return say(f"{low} to {ratio_text(crossing.high)}", f"{low} 至 {ratio_text(crossing.high)}")


def crossing_text(crossing: Crossing, say: Wording) -> str:
    if crossing.status == "unknown" and not crossing.probed:
        return say("not judged", "未判定")
    at = ratio_text(crossing.ratio or 0)
    if crossing.status == "fails_clean":
        if not crossing.ratio:
            return say("fails with no noise added", "未加噪声时已不达标")
        return say(f"fails at {at}", f"{at} 时已不达标")
    if crossing.probed and not crossing.witness:
        return say("seen in a probe", "探针中出现")
    if crossing.witness:
        return say(f"seen at {at}", f"出现于 {at}")
    if crossing.status == "crossed":
        return say(
            f"crosses at {at} ({interval_text(crossing, say)})", f"交叉点 {at}（{interval_text(crossing, say)}）"
        )
    if crossing.near:
        low = ratio_text(crossing.low or 0)
        return say(f"near: may cross from {low}", f"接近阈值：可能从 {low} 起越过")
    if crossing.clean_bound is not None:
        bound = percent(crossing.clean_bound)
        return say(f"not seen (under {bound})", f"未出现（低于 {bound}）")
    return say("holds", "未越过")


def severity(summary: Summary, metric: str) -> str:
    """One metric's health: red, yellow, green, or none where it was not judged."""
    crossing = summary.crossings.get(metric)
    if crossing is None or (crossing.status == "unknown" and not crossing.probed):
        return "none"
    if crossing.witness or crossing.probed:
        return "red"
    return "yellow" if crossing.ratio is not None or crossing.near else "green"


def worst_severity(summary: Summary, metrics: list[str]) -> str:
    found = {severity(summary, metric) for metric in metrics}
    return next((tone for tone in ("red", "yellow", "green") if tone in found), "none")


def in_breaking_order(summary: Summary) -> list[str]:
    """The judged metrics: those crossed, earliest first, then the near ones, then the rest."""

    def place(metric: str) -> tuple[float, bool, bool]:
        crossing = summary.crossings[metric]
        return (2.0 if crossing.ratio is None else crossing.ratio), not crossing.witness, not crossing.near

    return sorted((metric for metric in summary.crossings if severity(summary, metric) != "none"), key=place)


def measured(summary: Summary) -> list[str]:
    return [metric for metric in METRICS if metric not in summary.unmeasured]


def levels_shown(summary: Summary) -> list[int]:
    """The levels that get a column in a table, a sweep's by rising ratio: all, or the fullest, evenly spread."""
    levels = summary.levels
    order = [index for index, level in enumerate(levels) if level.episodes or level.planned or not index]
    if summary.kind is RunKind.SWEEP:
        order.sort(key=lambda index: levels[index].ratio)
    if len(order) <= _MOST_LEVELS:
        return order
    spread = {order[round(place * (len(order) - 1) / (_MOST_LEVELS - 1))] for place in range(_MOST_LEVELS)}
    fullest = sorted(order[1:-1], key=lambda index: (-levels[index].episodes, index not in spread))
    kept = {order[0], order[-1], *fullest[: _MOST_LEVELS - 2]}
    return [index for index in order if index in kept]


def steady_text(summary: Summary, metric: str, say: Wording) -> str:
    """For a metric with the one value wherever it was measured."""
    value = amount(metric, next(level.metrics[metric].value for level in summary.levels if level.metrics[metric].n))
    return say(f"{value} throughout", f"始终为 {value}") if len(summary.levels) > 1 else value


def lowest_grade(summary: Summary) -> str | None:
    scores = [score for level in summary.levels if (score := level.metrics["explainability_score"].value) is not None]
    return next(grade for grade, floor in GRADES.items() if min(scores) >= floor) if scores else None


def is_past(summary: Summary, metric: str, level: LevelSummary) -> bool:
    threshold, value = summary.thresholds.get(metric), level.metrics[metric].value
    return threshold is not None and value is not None and threshold.broken_by(value)


def delivered(level: LevelSummary) -> float | None:
    """The share of opportunities that were faulted, to hold against the ratio asked for."""
    return level.faults / level.opportunities if level.opportunities else None


def problem_text(problem: Problem, say: Wording) -> str:
    if problem.zh:
        return say(problem.message, problem.zh)
    match problem.kind:
        case "harness_error":
            episodes = say.episodes(problem.count)
            return say(f"Harness error in {episodes}: ", f"{episodes}的测试设施出错：") + problem.message
        case "setup":
            return say(f"Set-up ({problem.count:,}×): ", f"配置问题（{problem.count:,} 次）：") + problem.message
        case "incomplete":
            return say(problem.message, f"运行未完成：{problem.message}")
        case "unchecked":
            return say(
                problem.message,
                f"有 {problem.count:,} 个任务在噪声下无法检查，包括：{say.listing(list(problem.tasks))}。"
                "智能体自报的工具调用只在比例 0 下有效，请在场景中声明工具，或只运行比例 0（门禁用 --at 0）。",
            )
    return say(
        problem.message,
        "声明了工具，却没有拦截到任何调用。请给智能体加上 `tools` 参数，或用 `function`、`http`、`mcp` 指明工具。",
    )


def repeat_notice(info: RunInfo, say: Wording) -> list[str]:
    """Keeps an old result from passing for a new one."""
    notice = say(
        f"Nothing ran: --resume found this run finished, so this is the result of {info.created_at}. "
        "To test the agent as it is now, leave --resume out.",
        f"本次没有运行任何回合：--resume 发现该运行早已完成，以下是 {info.created_at} 的结果。"
        "要测试智能体的现状，请去掉 --resume。",
    )
    return [notice] if info.nothing_ran else []


def run_notices(run: Run, say: Wording) -> list[str]:
    """What in this result is not new, and what it could not check."""
    reuse = _reuse_notice(run, say) if run.info.replies else []
    return [*repeat_notice(run.info, say), *reuse, *_unchecked_notice(run.info, say)]


def _unchecked_notice(info: RunInfo, say: Wording) -> list[str]:
    has_judge = bool((info.scenario.get("policy") or {}).get("judge"))
    names = say.some(uncheckable(info.scenario.get("tasks", ()), has_judge))
    notice = say(
        f"These expectations can't be checked, so their tasks never count as passed: {names}. "
        "A rubric needs a judge in the policy.",
        f"这些期望无法检查，相应任务不会计为通过：{names}。评分标准（rubric）需要在策略中配置评审模型。",
    )
    return [notice] if names else []


def _reuse_notice(run: Run, say: Wording) -> list[str]:
    reuse, total = reuse_in(run.heads(probes=True)), sum(head.model_calls for head in run.heads(probes=True))
    if not reuse.replies:
        return []
    age = next(
        say(f"{count:,.0f} {english}", f"{count:,.0f} {chinese}")
        for seconds, english, chinese in _AGES
        if (count := reuse.oldest_seconds / seconds) >= 2 or seconds == 1
    )
    return [
        say(
            f"{reuse.replies:,} of {total:,} model replies were reused, the oldest from {age} ago. "
            "A change at the provider since then is not seen.",
            f"{total:,} 条模型回复中有 {reuse.replies:,} 条是复用的，最早的一条来自 {age}前。"
            "此后服务商的变化不会被发现。",
        )
    ]
