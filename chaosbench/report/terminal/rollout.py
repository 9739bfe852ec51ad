"""A rollout's decision on the terminal."""

from rich.console import Console

from chaosbench.governance.summary import Estimate
from chaosbench.production.canary import SIGNALS
from chaosbench.production.rollout import Decision, shown
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table

_STYLES = {"advance": "bold green", "hold": "bold yellow", "roll_back": "bold red"}
_FINDINGS = {"advance": "ok", "hold": "hold", "roll_back": "roll back", None: "too few"}


def print_decision(console: Console, decision: Decision) -> None:
    onward = f"to {decision.next_stage}%" if decision.next_stage else "to done: the canary is the new stable"
    headline = {"advance": f"ADVANCE from {decision.stage}% {onward}", "hold": f"HOLD at {decision.stage}%"}
    print_line(console, headline.get(decision.action, f"ROLL BACK from {decision.stage}%"), _STYLES[decision.action])
    for reason in decision.reasons:
        print_line(console, reason, indent=2)
    if decision.baseline:
        print_line(console, f"{decision.gate} is now the baseline, in {decision.baseline}.", indent=2)
    measured = {name: weighed for name, weighed in decision.metrics.items() if weighed.stable.n or weighed.canary.n}
    rows = [
        [
            SIGNALS[name].label,
            _with_interval(name, weighed.stable),
            _with_interval(name, weighed.canary),
            shown(name, weighed.limit),
            _FINDINGS[weighed.action],
        ]
        for name, weighed in measured.items()
    ]
    title = "{stable:,} stable and {canary:,} canary sessions, with 95% intervals".format(**decision.sessions)
    print_table(console, Table(title, ["", "stable", "canary", "limit", ""], rows))
    if unmeasured := [signal.label for name, signal in SIGNALS.items() if name not in measured]:
        console.print()
        print_line(console, f"Not measured: {', '.join(unmeasured)}", "dim")
    if decision.unmeasured_vetoes:
        print_line(console, f"Vetoes that were not measured: {', '.join(decision.unmeasured_vetoes)}", "dim")


def _with_interval(name: str, estimate: Estimate) -> str:
    if estimate.value is None:
        return "-"
    ends = ("?" if end is None else shown(name, end).strip("$% ms") for end in (estimate.low, estimate.high))
    return f"{shown(name, estimate.value)} ({'–'.join(ends)})"
