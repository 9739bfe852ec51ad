import typer

from chaosbench.cli import options
lazy from chaosbench.api.schema import schema_text


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.START, epilog="Example: chaosbench schema > chaosbench.schema.json")(schema)


def schema() -> None:
    """Print the JSON Schema of scenario files, for an editor's completion."""
    typer.echo(schema_text().encode(), nl=False)
