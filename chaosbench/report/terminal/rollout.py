"""A rollout's decision on the terminal."""

from rich.console import Console

from chaosbench.production.rollout import Decision
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.rollout import headline, reasons, signals_table, unmeasured_signals
from chaosbench.report.words.wording import Language, Wording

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
