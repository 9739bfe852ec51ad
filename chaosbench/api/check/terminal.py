"""The check of a set-up on the terminal."""

from rich.console import Console

from chaosbench.api.check.checklist_words import checklist_table
from chaosbench.api.check.result import Plan, Rehearsal
from chaosbench.api.check.words import plan_table, problems, tools_table, verdict
from chaosbench.report.terminal.printing import print_heading, print_line, print_table
from chaosbench.report.terminal.timeline import print_timeline
from chaosbench.report.words.wording import Language, Wording


def print_plan(console: Console, plan: Plan, lang: Language = "en") -> None:
    print_table(console, plan_table(plan, Wording(lang)))


def print_findings(console: Console, plan: Plan, rehearsal: Rehearsal | None, lang: Language = "en") -> None:
    say = Wording(lang)
    if rehearsal:
        print_heading(console, say("One clean episode", "一个无噪声回合"))
        print_timeline(console, rehearsal.episode, lang)
    if (tools := tools_table(plan, rehearsal.episode if rehearsal else None, say)).rows:
        print_table(console, tools)
    print_table(console, checklist_table(plan.checklist, say))
    if rehearsal is None:
        print_heading(console, say("The scenario is valid. Nothing was run.", "场景有效，未运行任何回合。"))
        return
    print_heading(console, verdict(rehearsal, say), "bold red" if rehearsal.exit_code else "bold")
    for problem in problems(rehearsal, say):
        print_line(console, problem, indent=2)
