import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer
from typer.core import TyperCommand

from chaosbench.cli import options, output
lazy from chaosbench.api.proxy.run import proxy as run
lazy from chaosbench.api.proxy.setup import ProxyOptions

_COMMAND = "chaosbench.proxy.command"
_LISTENING = "Where it listens"


class _WithCommand(TyperCommand):
    """Keeps what follows -- apart, so that it is never taken for the scenario."""

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        split = args.index("--") if "--" in args else len(args)
        ctx.meta[_COMMAND] = args[split + 1 :]
        return super().parse_args(ctx, args[:split])


def register(app: typer.Typer) -> None:
    example = "Example: chaosbench proxy --upstream http://127.0.0.1:8000 --port 8700 --ratio 0.2"
    app.command(cls=_WithCommand, rich_help_panel=options.TEST, epilog=example)(proxy)


def proxy(
    context: typer.Context,
    scenario: Annotated[
        str | None, typer.Argument(metavar="SCENARIO", help="Its mocks answer, and its rules and noise apply.")
    ] = None,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="The real service, model API or MCP server.")
    ] = None,
    ratio: Annotated[
        float, typer.Option("--ratio", parser=options.ratio, metavar="RATIO", help="The share of calls to fault.")
    ] = 0.1,
    faults: Annotated[str | None, typer.Option(metavar="A,B", help="Only these, such as timeout,error.")] = None,
    seed: options.SeedOption = 0,
    episode_header: Annotated[
        str, typer.Option(metavar="NAME", help="Requests that share its value form one episode.")
    ] = "X-Chaosbench-Episode",
    idle: Annotated[float, typer.Option(metavar="SECONDS", help="An episode ends after this long unused.")] = 30.0,
    out: options.OutOption = None,
    lang: options.LangOption = options.Lang.en,
    port: Annotated[
        int | None, typer.Option(help="Default: 8700. 0 takes any free one.", rich_help_panel=_LISTENING)
    ] = None,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 lets other machines in.", rich_help_panel=_LISTENING)
    ] = "127.0.0.1",
    stdio: Annotated[
        bool, typer.Option("--stdio", help="Serve the scenario's mocks over MCP stdio.", rich_help_panel=_LISTENING)
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Add to the run in --out.")] = False,
    allow_live_writes: options.LiveWritesOption = False,
) -> None:
    """Inject faults into real HTTP or MCP traffic. For a stdio MCP server, end with: -- COMMAND..."""
    chosen = ProxyOptions(
        scenario=scenario,
        upstream=upstream,
        command=context.meta[_COMMAND],
        stdio=stdio,
        host=host,
        port=port,
        ratio=ratio,
        faults=None if faults is None else faults.replace("，", " ").replace(",", " ").split(),
        seed=seed,
        idle=idle,
        episode_header=episode_header,
        out=out,
        resume=resume,
        allow_live_writes=allow_live_writes,
    )
    result = run(chosen, lang.value, output.progress())
    with redirect_stdout(sys.stderr if chosen.on_streams else sys.stdout):  # there, stdout is the protocol's
        output.finish(result, lang.value)
