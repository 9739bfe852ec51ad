"""A run's cost on the terminal."""

from pathlib import Path

from rich.console import Console

from chaosbench.production.cost import Costs
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.cost import gaps, headline, table
from chaosbench.report.words.wording import Language, Wording


def print_costs(console: Console, costs: Costs, csv: Path | None = None, lang: Language = "en") -> None:
    say = Wording(lang)
    print_line(console, headline(costs.total, say), "bold" if costs.total.calls else "")
    if costs.total.calls:
        for grouping in costs.groups:
            print_table(console, table(costs, grouping, say))
        console.print()
        remark = say(
            "Input includes the cached tokens, and output the reasoning ones.",
            "用量以 token 计；输入含缓存部分，输出含推理部分。",
        )
        print_line(console, remark, "dim")
        for gap in gaps(costs, say):
            print_line(console, gap)
    if csv:
        print_line(console, say(f"Wrote {csv}", f"已写入 {csv}"))
