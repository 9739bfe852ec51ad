"""Lines and tables on the terminal. Whatever the console's settings, text is never read as markup."""

from rich import table
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from chaosbench.report.conclusion import Conclusion, Table
from chaosbench.report.words.printable import one_line, printable


def print_line(console: Console, text: str | Text, style: str = "", indent: int = 0) -> None:
    """Wrapped between words on a terminal, and left whole for a log, where people search for it."""
    line = Text(printable(text), style) if isinstance(text, str) else text
    if not console.is_terminal:
        console.print(Text(" " * indent) + line, soft_wrap=True)
        return
    for part in line.wrap(console, max(console.width - indent, 20)):
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)


def print_command(console: Console, command: str, indent: int = 0) -> None:
    """Never wrapped, so that it can be copied."""
    console.print(Text(" " * indent + one_line(command), "cyan"), soft_wrap=True)


def print_heading(console: Console, title: str, style: str = "bold") -> None:
    console.print()
    print_line(console, one_line(title), style)


def print_table(console: Console, content: Table) -> None:
    if content.title:
        print_heading(console, content.title)
    grid = table.Table(box=None, pad_edge=False, header_style="dim", show_header=any(content.header))
    for title in content.header:
        grid.add_column(Text(one_line(title)), overflow="fold")
    for row in content.rows:
        grid.add_row(*(Text(one_line(cell)) for cell in row))
    console.print(Padding.indent(grid, 2))


def print_conclusion(console: Console, conclusion: Conclusion) -> None:
    print_line(console, conclusion.headline or "", "bold")
    for reason in conclusion.reasons:
        print_line(console, reason, indent=2)
    for content in conclusion.tables:
        print_table(console, content)
