"""The probes on the terminal: the matrix, and what happened in each bad cell."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from chaosbench.analysis.analyse import Analysis
from chaosbench.report.terminal.printing import print_command, print_heading, print_line
from chaosbench.report.words import probes as words
from chaosbench.report.words.diagnosis import command
from chaosbench.report.words.printable import one_line
from chaosbench.report.words.wording import Wording
from chaosbench.trace.folder import RunKind

_MOST_FINDINGS, _MOST_FINDINGS_ALONE = 4, 12
_MOST_ROWS = 12
_STYLES = {"red": "bold red", "yellow": "yellow", "green": "green", "none": "dim"}


def print_matrix(console: Console, analysis: Analysis, say: Wording, *, brief: bool = False) -> None:
    """`brief` keeps to the gravest findings, and to the bad cells unless the probes are all that the run is."""
    if (matrix := analysis.summary.probes) is None:
        return
    run = analysis.run
    stands_alone = run.info.kind is RunKind.PROBE
    print_heading(console, say("Probes", "探针"))
    print_line(console, words.tally_text(matrix, say), indent=2)
    cells = matrix.cells
    if brief and not stands_alone:
        bad = [cell for cell in cells if words.is_bad(cell)]
        gravest = [cell for weakness in matrix.weaknesses for cell in weakness.cells] + bad
        rows = list(dict.fromkeys((cell.fault, cell.form) for cell in gravest))[:_MOST_ROWS]
        sites = {cell.site for cell in bad}
        cells = [cell for cell in cells if cell.site in sites and (cell.fault, cell.form) in rows]
    for grid in words.grids(cells, run.info, say):
        _print_grid(console, grid, say)
    if cells:
        print_line(console, words.legend(cells, say), "dim", indent=2)
    findings = words.findings(matrix, run, say)
    most = len(findings) if not brief else _MOST_FINDINGS_ALONE if stands_alone else _MOST_FINDINGS
    for finding in findings[:most]:
        console.print()
        print_line(console, one_line(finding.title), _STYLES[finding.tone], indent=2)
        print_line(console, one_line(finding.happened), indent=4)
        if finding.fix:
            print_line(console, Text.assemble((say("Fix: ", "修复："), "dim"), one_line(finding.fix)), indent=4)
        print_command(console, finding.command, indent=4)
    if (more := len(findings) - most) > 0:
        show = command("show", run.path)
        print_line(console, one_line(say(f"... and {more} more: {show}", f"另有 {more} 项：{show}")), indent=2)
    for remark in words.remarks(matrix, say):
        print_line(console, one_line(remark), indent=2)


def _print_grid(console: Console, grid: words.Grid, say: Wording) -> None:
    """Sites that don't fit across the terminal go into further blocks."""
    labels = ["", *(one_line(label) for label, _ in grid.rows)]
    label_width = max(map(cell_len, labels))
    blocks: list[list[list[Text]]] = [[]]
    for place, site in enumerate(grid.sites):
        column = [Text(one_line(say.site(site)), "bold")]
        for cell in (cells[place] for _, cells in grid.rows):
            column.append(
                Text(words.cell_text(cell, say), _STYLES[words.cell_tone(cell)]) if cell else Text("·", "dim")
            )
        width = max(text.cell_len for text in column)
        for text in column:
            text.align("left", width)
        if blocks[-1] and 2 + label_width + sum(2 + it[0].cell_len for it in (*blocks[-1], column)) > console.width:
            blocks.append([])
        blocks[-1].append(column)
    for block in blocks:
        console.print()
        for label, *texts in zip(labels, *block, strict=True):
            start = Text(f"  {label}")
            start.align("left", 2 + label_width)
            line = Text("  ").join([start, *texts])
            line.rstrip()
            console.print(line, soft_wrap=True)
