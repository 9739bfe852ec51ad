"""Harvested cases in sentences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from chaosbench.api.harvest.result import ALERT, FEEDBACK, SAMPLE, Case, Harvest, Why
from chaosbench.privacy.redact import MASK
from chaosbench.report.terminal.printing import print_command, print_heading, print_line
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.reasons import Reason, Sentences, sentence
from chaosbench.report.words.wording import Language, Wording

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


_HEADINGS = {
    FEEDBACK: ("Negative feedback", "用户差评"),
    ALERT: ("Alerts", "告警"),
    SAMPLE: ("Random sample", "随机抽样"),
}
_WIDTH = 160


def print_cases(console: Console, harvest: Harvest, most: int, lang: Language = "en") -> None:
    say, count, sessions = Wording(lang), len(harvest.cases), harvest.sessions
    headline = say(
        f"Cases that no task covers: {count:,}, from {sessions:,} sessions.",
        f"在 {sessions:,} 个会话中，找到 {count:,} 个尚无任务覆盖的案例。",
    )
    print_line(console, headline, "bold")
    for priority, heading in _HEADINGS.items():
        cases = [case for case in harvest.cases[:most] if case.priority == priority]
        if cases:
            print_heading(console, say(*heading))
        for case in cases:
            alike = say(f" (and {case.alike - 1:,} like it)", f"（另有 {case.alike - 1:,} 个类似会话）")
            print_line(console, one_line(case.trace_id) + (alike if case.alike > 1 else ""), "cyan", indent=2)
            print_line(console, say("User: ", "用户：") + _short(case.instruction), indent=4)
            print_line(console, say("Why: ", "原因：") + _short(why(case, say)), indent=4)
    console.print()
    for line in left_out(harvest, most, say):
        print_line(console, line)


def print_how_to_accept(console: Console, run: Path, case: Case, options: Sequence[str], lang: Language = "en") -> None:
    """`options` name the scenario and tasks that the harvest was given."""
    print_line(console, Wording(lang)("Look at a case, then make it a task:", "先查看案例，再把它加为任务："))
    print_command(console, command("show", run, case.trace_id), indent=2)
    accepting = [*options, "--accept", case.trace_id, "--must-have", "TEXT"]
    print_command(console, command("harvest", run, options=accepting), indent=2)


def print_accepted(console: Console, path: Path, tasks: list[dict[str, Any]], lang: Language = "en") -> None:
    say = Wording(lang)
    print_line(
        console, say(f"Tasks added to {path}: {len(tasks):,}.", f"已向 {path} 添加 {len(tasks):,} 个任务。"), "bold"
    )
    for task in tasks:
        print_line(console, say(": ", "：").join(filter(None, (one_line(task["id"]), to_do(task, say)))), indent=2)


def _short(text: str) -> str:
    line = one_line(" ".join(text.split()))
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"
