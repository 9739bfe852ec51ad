from pathlib import Path
from typing import Annotated

import typer

from chaosbench.cli import options, output
lazy from chaosbench.api.export.run import export_spans
lazy from chaosbench.api.export.words import exported_text
lazy from chaosbench.report.terminal.printing import print_line
lazy from chaosbench.report.words.wording import Wording


def register(app: typer.Typer) -> None:
    epilog = "Example: chaosbench export results/monday --endpoint http://localhost:4318"
    app.command(rich_help_panel=options.PRODUCTION, epilog=epilog)(export)


def export(
    run: options.RunArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An OTLP JSON file. Default: spans.otlp.jsonl in the run.")
    ] = None,
    endpoint: Annotated[str | None, typer.Option(metavar="URL", help="Send to this OTLP/HTTP collector.")] = None,
    lang: options.LangOption = options.Lang.en,
) -> None:
    """Export any run as OpenTelemetry spans that follow the GenAI conventions."""
    count, where = export_spans(run, out=out, endpoint=endpoint)
    print_line(output.console(), exported_text(count, where, Wording(lang.value)))
