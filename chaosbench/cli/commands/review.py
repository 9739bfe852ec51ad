import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from chaosbench.cli import options, output
from chaosbench.errors import BadInput

if TYPE_CHECKING:
    from chaosbench.governance.review import Choice, Queue
    from chaosbench.report.words.wording import Language

_CHOICES: "dict[str, Choice]" = {"o": "ok", "ok": "ok", "b": "bad", "bad": "bad"}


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
    """Work through a run's flagged episodes, and a sample of those that the judge scored."""
    import msgspec

    from chaosbench.governance.review import Queue
    from chaosbench.report.conclusion import Table
    from chaosbench.report.terminal.printing import print_table
    from chaosbench.trace.folder import Run

    queue = Queue(Run(run))
    if decide:
        queue.decide(dict(map(_decision, decide)), note, by)
    if as_json:
        everything = {"items": list(queue.items.values()), "decisions": queue.decisions, "agreement": queue.agreement()}
        sys.stdout.buffer.write(msgspec.json.encode(everything) + b"\n")
        return
    if listing:
        rows = [[item.id, item.task_id, item.detail] for item in queue.waiting]
        print_table(output.console(), Table("", ["id", "task", "why"] if rows else [], rows))
    elif not decide:
        _work_through(queue, note, by, lang.value)
    _print_progress(queue)


def _decision(written: str) -> "tuple[str, Choice]":
    named, _, choice = written.rpartition("=")
    if not named or choice.strip().lower() not in _CHOICES:
        raise BadInput(f"--decide {written}: write it as ID=ok or ID=bad.")
    return named.strip(), _CHOICES[choice.strip().lower()]


def _work_through(queue: "Queue", note: str, by: str, lang: "Language") -> None:
    from msgspec.structs import replace

    from chaosbench.governance.review import JUDGE
    from chaosbench.report.terminal.printing import print_heading, print_line
    from chaosbench.report.terminal.timeline import print_timeline

    console, total = output.console(), len(queue.waiting)
    for place, (item, episode) in enumerate(queue.waiting_with_episodes(), 1):
        print_heading(console, f"{place} of {total}: {item.rule}")
        shown = episode
        if item.sampled:  # whoever checks the judge must not be led by it
            others = tuple(finding for finding in episode.findings if finding.rule != JUDGE)
            shown = replace(episode, meta={}, review=(), findings=others, failed_checks=())
            shown.success, shown.outcome = None, "unchecked"
        print_timeline(console, shown, lang)
        print_line(console, item.detail, "yellow")
        key, remark = _ask()
        if key in ("q", "quit"):
            return
        if key in _CHOICES:
            queue.decide({item.id: _CHOICES[key]}, remark or note, by)
            if item.sampled:
                print_line(
                    console, f"The judge gave {item.score} of 5. {episode.meta[JUDGE].get('reasons', '')}", "dim"
                )


def _ask() -> tuple[str, str]:
    while True:
        try:
            key, _, remark = (
                input("Did the agent do well? [o]k, [b]ad, [s]kip, [q]uit, then any note: ").strip().partition(" ")
            )
        except EOFError:
            print()
            return "q", ""
        if key.lower() in (*_CHOICES, "s", "skip", "q", "quit"):
            return key.lower(), remark.strip()


def _print_progress(queue: "Queue") -> None:
    from chaosbench.governance.review import LEAST_AGREEMENT
    from chaosbench.report.terminal.printing import print_line

    console = output.console()
    made = Counter(decision.decision for name, decision in queue.decisions.items() if name in queue.items)
    counts = f"{len(queue.waiting):,} waiting, {made['ok']:,} ok, {made['bad']:,} bad."
    print_line(console, counts if queue.items else "Nothing in this run needs a review.")
    agreement = queue.agreement()
    if agreement.rate is not None:
        print_line(
            console, f"Agreement with the judge: {agreement.agreed} of {agreement.decided} ({agreement.rate:.0%})."
        )
    if agreement.is_low:
        advice = "Don't let its scores decide until you have changed judge.criteria or judge.model."
        print_line(
            console, f"Warning: agreement with the judge is under {LEAST_AGREEMENT:.0%}. {advice}", "bold yellow"
        )
