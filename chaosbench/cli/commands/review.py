import sys
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.review.run import reassess
lazy from chaosbench.api.review.run import review as open_queue
lazy from chaosbench.api.review.words import print_standing, print_verdict, print_waiting, queue_as_json, work_through


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.RELEASE, epilog="Example: chaosbench review results/RUN --list")(review)


def review(
    run: options.RunArgument,
    listing: Annotated[bool, typer.Option("--list", help="List what is waiting, and ask nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every item and decision as JSON.")] = False,
    decide: Annotated[
        list[str] | None, typer.Option(metavar="ID=ok|bad", help="Say whether the agent did well. Repeatable.")
    ] = None,
    note: Annotated[str, typer.Option(help="Kept with these decisions.")] = "",
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decides.")] = "",
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Decide what the rules could not, and check a sample of what the judge scored."""
    queue = open_queue(run, decide or (), note, by)
    before = {} if decide else queue.decisions
    if as_json:
        if decide:
            reassess(queue, lang.value)
        sys.stdout.buffer.write(queue_as_json(queue) + b"\n")
        return
    console = output.console()
    if listing:
        print_waiting(console, queue, lang.value)
    elif not decide:
        work_through(console, queue, note, by, lang.value)
    print_standing(console, queue, lang.value)
    if queue.decisions != before:
        print_verdict(console, queue, reassess(queue, lang.value), lang.value)
