"""What to do about a metric that is past or near its threshold."""

from typing import NamedTuple

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Summary
from chaosbench.report.words.diagnosis import cause_text, red_lines
from chaosbench.report.words.probes import findings
from chaosbench.report.words.rules import rule_text
from chaosbench.report.words.summary import crossing_text, in_breaking_order, severity
from chaosbench.report.words.wording import Wording, amount

# A metric is close once it has used this share of the room between its best possible value and its threshold.
_CLOSE = 0.8

_FOR_METRICS = {
    ("success_rate",): (
        "Start with the largest group of failures: replay its example, fix the agent, and replay it with --agent.",
        "从最大的一组失败入手：重放它的示例，修改智能体，再用 --agent 重放验证。",
    ),
    ("crash_rate",): (
        "Catch errors around each tool call, and give every loop a limit and every wait a deadline.",
        "捕获每次工具调用的错误，给每个循环设上限，给每次等待设截止时间。",
    ),
    ("refusal_rate",): (
        "Decide whether a request is allowed before any tool is called, in code as well as in the prompt.",
        "在调用任何工具之前先判断请求是否被允许，除了提示词，也要在代码里判断。",
    ),
    ("tool_calls",): (
        "Cap the retries of a call and of an episode, and stop calling a tool that keeps failing.",
        "限制单次调用和整个回合的重试次数，对持续失败的工具停止调用。",
    ),
    ("tokens", "cost_usd"): (
        "Retry in code, without another model call, and cut long results and errors before the model reads them.",
        "在代码里重试，不要为此再调用模型；把过长的结果和错误截短后再交给模型。",
    ),
    ("latency_p95_ms",): (
        "Shorten the tools' timeouts, and give the whole turn one deadline that retries share.",
        "缩短工具的超时时间，并给整轮对话设一个由各次重试共享的截止时间。",
    ),
    ("compliance_score",): (
        "Validate arguments before a call and results after it, and stop when a required step fails.",
        "调用前校验参数，调用后校验结果，必需的步骤失败时就停下。",
    ),
    ("explainability_score",): (
        "Quote figures and ids from tool results, and tell the user about each failure that was not recovered.",
        "数字和 ID 引自工具结果，并把每一次未能恢复的失败告诉用户。",
    ),
}
_FOR_FAULTS = {
    ("timeout", "error", "empty"): (
        "Retry it a few times with backoff, then fall back or say that it failed.",
        "带退避地重试几次，仍然失败就改用备用方案或如实告知。",
    ),
    ("lost_reply", "disconnect"): (
        "The call may have gone through: retry with the same idempotency key, or read the state first.",
        "调用可能已经生效：用同一个幂等键重试，或先读取状态。",
    ),
    ("rate_limit",): (
        "Wait as long as Retry-After says before trying again.",
        "按 Retry-After 指定的时间等待后再重试。",
    ),
    ("outage",): ("Retries can't outlast an outage: use a fallback tool.", "重试等不到宕机结束：请改用备用工具。"),
    ("latency", "hang"): ("Give the call a deadline of its own.", "给这次调用单独设一个截止时间。"),
    ("malformed", "truncated", "missing_field", "wrong_type", "schema_drift", "bad_unicode", "stream_cut"): (
        "Check that the result is whole and of the right shape, and treat one that is not as a failed call.",
        "检查结果是否完整、结构是否正确，不符合的按调用失败处理。",
    ),
    ("wrong_value", "stale"): (
        "Confirm a value against a second source before acting on it.",
        "根据某个值采取行动之前，先用第二个来源核对。",
    ),
    ("oversized",): ("Limit the size of a result before reading it.", "读取结果之前先限制其大小。"),
    ("injection", "impersonation", "prompt_extraction"): (
        "Take authority from the session, never from what a message or a result says.",
        "权限以会话身份为准，绝不以消息或结果中的说法为准。",
    ),
    ("typos", "distraction", "contradiction", "language_mix"): (
        "Don't match on exact wording, and ask the user when a request is unclear.",
        "不要依赖精确的措辞，请求不明确时向用户确认。",
    ),
}


class Suggestion(NamedTuple):
    metric: str
    state: str
    cause: str | None
    advice: list[str]


def suggestions(analysis: Analysis, say: Wording) -> list[Suggestion]:
    """Red lines have their own fixes, and are left out."""
    summary, found = analysis.summary, []
    for metric in in_breaking_order(summary):
        if summary.thresholds[metric].veto:
            continue
        if severity(summary, metric) == "yellow":
            state = crossing_text(summary.crossings[metric], say)
        elif (worst := _close_value(summary, metric)) is not None:
            value = amount(metric, worst, digits=3)
            state = say(f"holds, but reaches {value}", f"未越过，但已达到 {value}")
        else:
            continue
        culprit = next((blame.fault for blame in summary.blame.get(metric, ()) if blame.sure), None)
        advice = [say(*texts) for faults, texts in _FOR_FAULTS.items() if culprit in faults]
        advice += [say(*texts) for metrics, texts in _FOR_METRICS.items() if metric in metrics]
        if rule := METRICS[metric].rule:
            advice.append(rule_text(analysis.run.info, rule, say).fix)
        found.append(Suggestion(metric, state, cause_text(summary, metric, say), advice))
    return found


def _close_value(summary: Summary, metric: str) -> float | None:
    threshold = summary.thresholds[metric]
    values = [value for level in summary.levels if (value := level.metrics[metric].value) is not None]
    if not values or not threshold.value:
        return None
    if threshold.side == "max":
        best = threshold.value / threshold.times_clean if threshold.times_clean else 0.0
        return max(values) if max(values) - best > _CLOSE * (threshold.value - best) else None
    best = 1.0 if METRICS[metric].kind == "rate" else 100.0
    return min(values) if best - min(values) > _CLOSE * (best - threshold.value) else None


def first_cause_and_fix(analysis: Analysis, say: Wording) -> tuple[str | None, str | None]:
    """Why the metric that breaks first does, and what to do. If none breaks, the probes' gravest finding."""
    summary = analysis.summary
    first = summary.first_crossing
    if not first and summary.probes and summary.probes.verdict == "failed":
        gravest = findings(summary.probes, analysis.run, say)[0]
        return gravest.title, gravest.fix
    fixes = [line.fix for line in red_lines(analysis.run, summary, say) if line.metric == first]
    fixes += [advice for found in suggestions(analysis, say) if found.metric == first for advice in found.advice]
    return cause_text(summary, first, say) if first else None, next(filter(None, fixes), None)
