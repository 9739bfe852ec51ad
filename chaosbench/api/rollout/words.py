"""A rollout's decision in sentences and a table."""

from rich.console import Console

from chaosbench.analysis.summary import Estimate
from chaosbench.api.baseline.words import why_not_passed_text
from chaosbench.api.rollout.canary import SIGNALS
from chaosbench.api.rollout.result import Decision, Why
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.reasons import Reason, Sentences, sentence
from chaosbench.report.words.wording import Language, Wording

_SIGNALS = {
    "tool_failure_rate": ("tool failures", "工具失败率"),
    "negative_feedback_rate": ("negative feedback", "差评率"),
    "failure_rate": ("failed sessions", "会话失败率"),
    "latency_p95_ms": ("p95 latency", "P95 延迟"),
    "tokens": ("tokens a session", "每会话 Token 用量"),
    "cost_usd": ("cost a session", "每会话费用"),
    "refusal_rate": ("correct refusals", "正确拒绝率"),
}
_SIDES = {"stable": ("Stable", "稳定版"), "canary": ("The canary", "灰度版")}
_ACTIONS = {
    "advance": ("ok", "通过"),
    "hold": ("hold", "暂缓"),
    "roll_back": ("roll back", "回滚"),
    None: ("too few", "样本不足"),
}
SENTENCES: Sentences[Why] = {
    "unlike": (
        "{signal}: measured for stable but not for the canary. Record both alike.",
        "{signal}：稳定版有数据，灰度版却没有。请用同样的方式记录两个版本。",
    ),
    "unmeasured": ("{signal}: not measured, though it has a limit.", "{signal}：设有阈值，但未测量。"),
    "worse": (
        "{signal}: {now} against stable's {before}, worse by {errors} standard errors.",
        "{signal}：灰度版为 {now}，稳定版为 {before}，劣化了 {errors} 个标准误。",
    ),
    "breaks_limit": (
        "{signal}: {now} breaks the limit of {limit}, which stable keeps at {before}.",
        "{signal}：灰度版为 {now}，不满足阈值 {limit}；稳定版为 {before}，满足阈值。",
    ),
    "both_break_limit": (
        "{signal}: {now} breaks the limit of {limit}, but so does stable at {before}, "
        "so rolling back would not cure it.",
        "{signal}：灰度版为 {now}，不满足阈值 {limit}；但稳定版（{before}）同样不满足，回滚解决不了问题。",
    ),
    "unsettled": (
        "{signal}: {now}, and its interval does not yet show that it keeps the limit of {limit}. Gather more sessions.",
        "{signal}：灰度版为 {now}，从置信区间还无法确认它满足阈值 {limit}。请再积累一些会话。",
    ),
    "veto": ("Safety veto: {rule}, in session {session}.", "一票否决：{rule}，见会话 {session}。"),
    "vetoes_dropped": (
        "Vetoes measured for stable but not for the canary: {rules}. Import both with one --scenario.",
        "这些一票否决项只在稳定版上测量过：{rules}。请用同一个 --scenario 导入两个版本。",
    ),
    "too_few_sessions": (
        "{side} has {sessions:,} of the {needed:,} sessions needed (--min-sessions).",
        "{side}只有 {sessions:,} 个会话，至少需要 {needed:,} 个（--min-sessions）。",
    ),
    "rule_broke": (
        "{side} has {sessions:,} sessions in which a rule broke. See its report.",
        "{side}有 {sessions:,} 个会话在执行规则时出错，请查看它的报告。",
    ),
    "untimed": (
        "The canary's traces have no times, so how long it ran is unknown. Record them, or pass --min-hours 0.",
        "灰度版的轨迹没有时间戳，无法得知它运行了多久。请记录时间，或使用 --min-hours 0。",
    ),
    "too_short": (
        "The canary's sessions span {hours:.2f} of the {needed:g} hours needed (--min-hours).",
        "灰度版的会话只覆盖了 {hours:.2f} 小时，至少需要 {needed:g} 小时（--min-hours）。",
    ),
    "incomplete": ("{run} is incomplete. Make it again.", "{run} 不完整，请重新导入。"),
    "mixed_versions": (
        "The canary's run mixes {versions} versions. Import one with --agent-version.",
        "灰度版的运行中混有 {versions} 个版本。请用 --agent-version 只导入其中一个。",
    ),
    "no_first_gate": (
        "The first stage needs a passed gate. Run `chaosbench gate`, and name its run with --gate.",
        "第一阶段要求先通过门禁。请运行 `chaosbench gate`，再用 --gate 指定那次运行。",
    ),
    "no_last_gate": (
        "The last stage pins this version's gate run as the baseline. Name that run with --gate.",
        "最后一个阶段会把该版本的门禁运行设为基线。请用 --gate 指定那次运行。",
    ),
    "gate_not_passed": ("{run} is not a passed gate: {why}.", "{run} 不能算作通过了门禁：{why}。"),
}


def headline(decision: Decision, say: Wording) -> str:
    """The English words stay in both languages, since scripts look for them."""
    stage, onward = decision.stage, decision.next_stage
    if decision.action == "hold":
        return say(f"HOLD at {stage}%", f"HOLD：暂缓放量，保持在 {stage}%")
    if decision.action == "roll_back":
        return say(f"ROLL BACK from {stage}%", f"ROLL BACK：应在 {stage}% 阶段回滚")
    if onward:
        return say(f"ADVANCE from {stage}% to {onward}%", f"ADVANCE：可从 {stage}% 放量到 {onward}%")
    return say(
        f"ADVANCE from {stage}% to done: the canary is the new stable",
        f"ADVANCE：{stage}% 阶段通过，发布完成，灰度版成为新的稳定版",
    )


def reasons(decision: Decision, say: Wording) -> list[str]:
    return [sentence(reason, SENTENCES, say, **_worded(reason, decision, say)) for reason in decision.reasons]


def signals_table(decision: Decision, say: Wording) -> Table:
    rows = [
        [
            say(*_SIGNALS[name]),
            _with_interval(name, weighed.stable),
            _with_interval(name, weighed.canary),
            _shown(name, weighed.limit),
            say(*_ACTIONS[weighed.action]),
        ]
        for name, weighed in decision.metrics.items()
        if weighed.is_measured
    ]
    title = say(
        "{stable:,} stable and {canary:,} canary sessions, with 95% intervals",
        "稳定版 {stable:,} 个会话，灰度版 {canary:,} 个会话（括号内为 95% 置信区间）",
    )
    return Table(
        title.format_map(decision.sessions), say.columns("|stable|canary|limit|", "|稳定版|灰度版|阈值|"), rows
    )


def unmeasured_signals(decision: Decision, say: Wording) -> list[str]:
    return [say(*_SIGNALS[name]) for name, weighed in decision.metrics.items() if not weighed.is_measured]


def _worded(reason: Reason[Why], decision: Decision, say: Wording) -> dict[str, str]:
    if side := reason.facts.get("side"):
        return {"side": say(*_SIDES[side])}
    if why := reason.facts.get("why"):
        return {"why": why_not_passed_text(why, say)}
    if name := reason.facts.get("signal"):
        weighed, (english, chinese) = decision.metrics[name], _SIGNALS[name]
        return {
            "signal": say(english.capitalize().replace("P95", "p95"), chinese),
            "now": _shown(name, weighed.canary.value),
            "before": _shown(name, weighed.stable.value),
            "limit": _shown(name, weighed.limit),
            "errors": f"{weighed.worse_by or 0:.1f}",
        }
    return {}


def _with_interval(name: str, estimate: Estimate) -> str:
    if estimate.value is None:
        return "-"
    ends = ("?" if end is None else _shown(name, end).strip("$% ms") for end in (estimate.low, estimate.high))
    return f"{_shown(name, estimate.value)} ({'–'.join(ends)})"


def _shown(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if SIGNALS[name].kind == "rate":
        return f"{round(value * 100, 2):g}%"
    return f"${value:.3g}" if name == "cost_usd" else f"{value:,.0f}" + (" ms" if name.endswith("_ms") else "")


_STYLES = {"advance": "bold green", "hold": "bold yellow", "roll_back": "bold red"}


def print_decision(console: Console, decision: Decision, lang: Language = "en") -> None:
    say = Wording(lang)
    print_line(console, headline(decision, say), _STYLES[decision.action])
    for reason in reasons(decision, say):
        print_line(console, reason, indent=2)
    if home := decision.baseline:
        gate = decision.gate
        print_line(
            console, say(f"{gate} is now the baseline, in {home}.", f"已将 {gate} 设为基线，保存在 {home}。"), indent=2
        )
    print_table(console, signals_table(decision, say))
    if signals := say.listing(unmeasured_signals(decision, say)):
        console.print()
        print_line(console, say("Not measured: ", "未测量：") + signals, "dim")
    if vetoes := say.listing(decision.unmeasured_vetoes):
        print_line(console, say("Vetoes that were not measured: ", "未测量的一票否决项：") + vetoes, "dim")
