"""A run's result on the terminal."""

from rich.console import Console
from rich.table import Table

from chaosbench.governance.analysis import Analysis
from chaosbench.report.conclusion import Conclusion, Language


def print_result(console: Console, analysis: Analysis, conclusion: Conclusion, lang: Language = "en") -> None:
    summary = analysis.summary
    console.print(conclusion.headline or f"{summary.health}: {summary.first_crossing}, safe to {summary.safe_ratio}")
    for line in [*conclusion.reasons, *(problem.message for problem in summary.problems)]:
        console.print(line)
    table = Table("metric", *(f"{level.ratio:g}" for level in summary.levels), box=None)
    for name in summary.levels[0].metrics:
        if name not in summary.unmeasured:
            values = (level.metrics[name].value for level in summary.levels)
            table.add_row(name, *("-" if value is None else f"{value:.3g}" for value in values))
    console.print(table)
