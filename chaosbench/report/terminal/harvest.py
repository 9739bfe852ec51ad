"""Harvested cases on the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from chaosbench.production.harvest import ALERT, FEEDBACK, SAMPLE, Case, Harvest
from chaosbench.report.terminal.printing import print_command, print_heading, print_line
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.harvest import left_out, to_do, why
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.wording import Language, Wording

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
