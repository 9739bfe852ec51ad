"""Harvested cases in sentences."""

from typing import Any

from chaosbench.governance.reasons import Reason
from chaosbench.production.harvest import Case, Harvest, Why
from chaosbench.report.words.reasons import Sentences, sentence
from chaosbench.report.words.wording import Wording
from chaosbench.trace.redact import MASK

_CHECKS = {"must_have_any", "must_not_have", "expected_tool_sequence", "check"}
SENTENCES: Sentences[Why] = {
    "disliked": ("negative feedback", "用户差评"),
    "complaint": ("negative feedback: {comment}", "用户差评：{comment}"),
    "tool_failure": ("tool failure: {failures}", "工具失败：{failures}"),
    "crashed": ("crashed: {error}", "崩溃：{error}"),
    "failed": ("the task failed", "任务失败"),
    "wordy": (
        "{tokens:,} tokens, against a median of {median:,.0f}",
        "用了 {tokens:,} 个 token，而中位数为 {median:,.0f}",
    ),
    "slow": ("slow: {seconds:,.1f} s", "响应慢：{seconds:,.1f} 秒"),
    "flagged": ("flagged: {rules}", "触发规则：{rules}"),
    "doubted": ("for review: {rules}", "待复核：{rules}"),
    "sampled": ("random sample", "随机抽样"),
}


def why(case: Case, say: Wording) -> str:
    return say("; ", "；").join(_reason_text(reason, say) for reason in case.reasons)


def task_notes(case: Case, run_id: str) -> str:
    """Always English, so that a shared task file does not depend on who added to it."""
    return f"From session {case.trace_id} of {run_id}. Why: {why(case, Wording('en'))}"


def left_out(harvest: Harvest, most: int, say: Wording) -> list[str]:
    lines = []
    if (more := len(harvest.cases) - most) > 0:
        lines.append(
            say(
                f"{more:,} more are not shown. Raise --top to see them.",
                f"还有 {more:,} 个未显示，调大 --top 即可查看。",
            )
        )
    if count := harvest.covered:
        lines.append(
            say(
                f"Left out because a task already covers them: {count:,}.", f"有 {count:,} 个已被现有任务覆盖，未列出。"
            )
        )
    if count := harvest.wordless:
        lines.append(
            say(
                f"Left out because the trace lacks the user's words: {count:,}.",
                f"有 {count:,} 个的轨迹缺少用户原话，未列出。",
            )
        )
    return lines


def to_do(task: dict[str, Any], say: Wording) -> str:
    """What a new task still needs from its owner."""
    turns = [task["instruction"], *task.get("turns", ())]
    advice = {
        say("give it a check, or its success is unmeasured", "请加上检查，否则无法测量成功率"): not task.keys()
        & _CHECKS,
        say("put test data in place of its masked values", "请把脱敏的值换成测试数据"): any(map(MASK.search, turns)),
        say("finish the text that was cut", "请补全被截断的文本"): any(turn.endswith("…") for turn in turns),
    }
    return say("; ", "；").join(words for words, applies in advice.items() if applies)


def _reason_text(reason: Reason[Why], say: Wording) -> str:
    failures = [
        say(f"{tool} ({fault or 'declined'})", f"{tool}（{fault or '请求被拒'}）")
        for tool, fault in reason.facts.get("failures", ())
    ]
    return sentence(reason, SENTENCES, say, failures=say.listing(failures))
