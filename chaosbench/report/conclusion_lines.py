"""A conclusion that belongs to no one run, on the terminal."""

from rich.console import Console

from chaosbench.report.conclusion import Conclusion
from chaosbench.report.printing import print_line, print_table


def print_conclusion(console: Console, conclusion: Conclusion) -> None:
    print_line(console, conclusion.headline or "", "bold")
    for reason in conclusion.reasons:
        print_line(console, reason, indent=2)
    for table in conclusion.tables:
        print_table(console, table)
