"""Harvested cases on the terminal."""

from pathlib import Path
from typing import Any

from rich.console import Console

from chaosbench.production.harvest import PRIORITIES, Harvest
from chaosbench.report.terminal.printing import print_heading, print_line
from chaosbench.report.words.printable import one_line
from chaosbench.trace.redact import MASK

_HEADINGS = dict(zip(PRIORITIES, ("Negative feedback", "Alerts", "Random sample"), strict=True))
_CHECKS = {"must_have_any", "must_not_have", "expected_tool_sequence", "check"}
_WIDTH = 160


def print_cases(console: Console, harvest: Harvest, most: int) -> None:
    print_line(
        console, f"Cases that no task covers: {len(harvest.cases):,}, from {harvest.sessions:,} sessions.", "bold"
    )
    for priority, heading in _HEADINGS.items():
        cases = [case for case in harvest.cases[:most] if case.priority == priority]
        if cases:
            print_heading(console, heading)
        for case in cases:
            alike = f" (and {case.alike - 1:,} like it)" if case.alike > 1 else ""
            print_line(console, one_line(case.trace_id) + alike, "cyan", indent=2)
            print_line(console, f"User: {_short(case.instruction)}", indent=4)
            print_line(console, f"Why: {_short('; '.join(case.reasons))}", indent=4)
    console.print()
    if len(harvest.cases) > most:
        print_line(console, f"{len(harvest.cases) - most:,} more are not shown. Raise --top to see them.")
    if harvest.covered:
        print_line(console, f"Left out because a task already covers them: {harvest.covered:,}.")
    if harvest.wordless:
        print_line(console, f"Left out because the trace lacks the user's words: {harvest.wordless:,}.")


def print_accepted(console: Console, path: Path, tasks: list[dict[str, Any]]) -> None:
    print_line(console, f"Tasks added to {path}: {len(tasks):,}.", "bold")
    for task in tasks:
        turns = [task["instruction"], *task.get("turns", ())]
        advice = {
            "give it a check, or its success is unmeasured": not task.keys() & _CHECKS,
            "put test data in place of its masked values": any(map(MASK.search, turns)),
            "finish the text that was cut": any(turn.endswith("…") for turn in turns),
        }
        to_do = "; ".join(words for words, applies in advice.items() if applies)
        print_line(console, one_line(task["id"]) + (f": {to_do}" if to_do else ""), indent=2)


def _short(text: str) -> str:
    line = one_line(" ".join(text.split()))
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"
