from typing import Annotated

import typer

from chaosbench.cli import options, output


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=options.TEST, epilog="Example: chaosbench sweep scenario.yaml --from 0.1")(sweep)


def sweep(
    scenario: options.ScenarioArgument = None,
    start: Annotated[
        float, typer.Option("--from", parser=options.ratio, metavar="RATIO", help="The first ratio after 0.")
    ] = 0.1,
    stop: Annotated[float, typer.Option("--to", parser=options.ratio, metavar="RATIO", help="The last ratio.")] = 0.9,
    step: Annotated[float, typer.Option(parser=options.ratio, metavar="RATIO", help="Between levels.")] = 0.1,
    episodes: options.EpisodesOption = 200,
    seed: options.SeedOption = 0,
    agent: options.AgentOption = None,
    dataset: options.DatasetOption = None,
    out: options.OutOption = None,
    lang: options.LangOption = options.Lang.en,
    concurrency: options.ConcurrencyOption = 64,
    workers: options.WorkersOption = None,
    cluster: options.ClusterOption = None,
    resume: options.ResumeOption = False,
    allow_live_writes: options.LiveWritesOption = False,
    yes: options.YesOption = False,
) -> None:
    """Raise the noise step by step, and find where each metric crosses its threshold."""
    from chaosbench.api.sweep import sweep as run

    result = run(
        scenario,
        agent=agent,
        dataset=dataset,
        start=start,
        stop=stop,
        step=step,
        episodes=episodes,
        seed=seed,
        concurrency=concurrency,
        workers=workers,
        cluster=cluster,
        out=out,
        resume=resume,
        allow_live_writes=allow_live_writes,
        yes=yes,
        lang=lang.value,
        progress=output.progress(),
    )
    output.finish(result, lang.value)
