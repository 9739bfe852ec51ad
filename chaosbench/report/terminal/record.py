"""A recording of the real tools on the terminal."""

from rich.console import Console

from chaosbench.governance.recorded import RecordResult
from chaosbench.report.terminal.printing import print_line
from chaosbench.report.words.record import recorded_lines
from chaosbench.report.words.wording import Language, Wording

_MOST_PROBLEMS = 20


def print_recorded(console: Console, errors: Console, result: RecordResult, lang: Language = "en") -> None:
    for line in recorded_lines(result, Wording(lang)):
        print_line(console, line)
    for problem in result.problems[:_MOST_PROBLEMS]:
        print_line(errors, problem)
