"""A run's answer in sentences, which the terminal, the plot and the page share."""

from chaosbench.governance.metrics import METRICS
from chaosbench.governance.summary import Crossing, LevelSummary, Problem, Summary
from chaosbench.report.wording import Wording, amount, percent, ratio_text


def verdict(summary: Summary, say: Wording) -> str:
    """What breaks first, at what ratio, and the safe ratio, in one sentence."""
    if not any(level.episodes for level in summary.levels):
        return say("No episode was recorded, so there is nothing to judge.", "没有记录到任何回合，无从判断。")
    first = summary.first_crossing
    breaks = _breaks_first(summary, first, say) if first else _nothing_breaks(summary, say)
    return say(f"{breaks}; {safe_text(summary, say)}.", f"{breaks}；{safe_text(summary, say)}。")


def _breaks_first(summary: Summary, metric: str, say: Wording) -> str:
    crossing, bar = summary.crossings[metric], summary.thresholds[metric]
    name, threshold, at = say.name(metric), say.threshold(metric, bar), ratio_text(crossing.ratio or 0)
    if crossing.status == "fails_clean":
        level = next((level for level in summary.levels if level.ratio == crossing.ratio), summary.levels[0])
        value = amount(metric, level.metrics[metric].value, digits=3)
        where = say(f"already at noise ratio {at}", f"噪声比例 {at} 时")
        if not crossing.ratio:
            where = say("with no noise added", "未加任何噪声时")
        return say(
            f"{name} ({threshold}) fails {where}, at {value}", f"{where}，{name}（{threshold}）已不达标，为 {value}"
        )
    if bar.veto:
        return say(
            f"First to break: {name.lower()}, a red line seen at noise ratio {at} (it may begin anywhere above 0)",
            f"最先失守的是红线“{name}”，出现在噪声比例 {at}（可能从 0 以上的任意比例开始）",
        )
    interval = interval_text(crossing, say)
    return say(
        f"First to break: {name.lower()} ({threshold}), at noise ratio {at} (95% interval {interval})",
        f"最先失守的是{name}（{threshold}），在噪声比例 {at} 处越过阈值（95% 区间 {interval}）",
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
    for metric, bar in summary.thresholds.items():
        if summary.crossings[metric].status == "unknown" and (metric == "success_rate" or bar.set_by_user):
            return say(f"no safe ratio, as {metric} was not measured", f"{metric} 未测量，无法给出安全比例")
    return say("too few episodes to call any ratio safe", "回合太少，无法确认任何比例是安全的")


def interval_text(crossing: Crossing, say: Wording) -> str:
    low = ratio_text(crossing.low or 0)
    if crossing.high is None:
        return say(f"{low} or more", f"{low} 及以上")
    return say(f"{low} to {ratio_text(crossing.high)}", f"{low} 至 {ratio_text(crossing.high)}")


def crossing_text(crossing: Crossing, say: Wording) -> str:
    if crossing.status == "unknown":
        return say("not judged", "未判定")
    at = ratio_text(crossing.ratio or 0)
    if crossing.status == "fails_clean":
        return say(f"fails at {at}", f"{at} 时已不达标")
    if crossing.witness:
        return say(f"seen at {at}", f"出现于 {at}")
    if crossing.status == "crossed":
        return say(
            f"crosses at {at} ({interval_text(crossing, say)})", f"越过于 {at}（{interval_text(crossing, say)}）"
        )
    if crossing.near:
        low = ratio_text(crossing.low or 0)
        return say(f"near: unsure from {low}", f"接近阈值：{low} 起不确定")
    if crossing.clean_bound is not None:
        bound = percent(crossing.clean_bound)
        return say(f"not seen (under {bound})", f"未出现（低于 {bound}）")
    return say("holds", "未越过")


def severity(summary: Summary, metric: str) -> str:
    """One metric's health: red, yellow, green, or none where it was not judged."""
    crossing = summary.crossings.get(metric)
    if crossing is None or crossing.status == "unknown":
        return "none"
    return "red" if crossing.witness else "yellow" if crossing.ratio is not None or crossing.near else "green"


def in_breaking_order(summary: Summary) -> list[str]:
    """The judged metrics: those crossed, earliest first, then the near ones, then the rest."""

    def place(metric: str) -> tuple[float, bool, bool]:
        crossing = summary.crossings[metric]
        return (2.0 if crossing.ratio is None else crossing.ratio), not crossing.witness, not crossing.near

    return sorted((metric for metric in summary.crossings if severity(summary, metric) != "none"), key=place)


def measured(summary: Summary) -> list[str]:
    return [metric for metric in METRICS if metric not in summary.unmeasured]


def is_past(summary: Summary, metric: str, level: LevelSummary) -> bool:
    bar, value = summary.thresholds.get(metric), level.metrics[metric].value
    return bar is not None and value is not None and bar.broken_by(value)


def delivered(level: LevelSummary) -> float | None:
    """The share of opportunities that were faulted, to hold against the ratio asked for."""
    return level.faults / level.opportunities if level.opportunities else None


def problem_text(problem: Problem, say: Wording) -> str:
    match problem.kind:
        case "harness_error":
            episodes = say.episodes(problem.count)
            return say(f"Harness error in {episodes}: ", f"{episodes}的测试设施出错：") + problem.message
        case "setup":
            return say(f"Set-up ({problem.count:,}×): ", f"配置问题（{problem.count:,} 次）：") + problem.message
        case "incomplete":
            return say(problem.message, f"运行未完成：{problem.message}")
    return say(
        problem.message,
        "声明了工具，却没有拦截到任何调用。请给智能体加上 `tools` 参数，或用 `function`、`http`、`mcp` 指明工具。",
    )


def caveats(summary: Summary, say: Wording) -> list[str]:
    """What a reader must know before trusting the figures."""
    lines = []
    if len(summary.levels) > 1 and any(
        crossing.method == "levels" and not summary.thresholds[metric].veto
        for metric, crossing in summary.crossings.items()
    ):
        lines.append(
            say(
                "Episodes seem to share state, such as a circuit breaker, so crossings are read level by level.",
                "各回合似乎共享状态（例如熔断器），因此交叉点按档位逐级读取。",
            )
        )
    if summary.to_review:
        episodes = say.episodes(summary.to_review)
        lines.append(
            say(
                f"To review: {episodes} with a guess that decided nothing (chaosbench review).",
                f"待复核：{episodes}带有未计入结论的推测（chaosbench review）。",
            )
        )
    return lines
