"""The gate: may this version ship?"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import msgspec

from chaosbench.analysis.analyse import analyse
from chaosbench.analysis.baseline import copy_without_steps, pinned_baseline
from chaosbench.analysis.comparison import check_comparable
from chaosbench.analysis.probes.trials import progress_of
from chaosbench.api.gate.conclusion import gate_conclusion
from chaosbench.api.gate.deliveries import Deliveries
from chaosbench.api.gate.result import (
    BASELINE_COPY,
    FIRST_LOOK,
    LAST_LOOK,
    GateSettings,
    assess_gate,
    next_look,
    plan_looks,
)
from chaosbench.api.gate.sensitivity import earlier_runs, most_sensitive
from chaosbench.api.gate.subject import agent_name, version_of
from chaosbench.errors import BadInput, RunStopped
from chaosbench.runner.active_run import ActiveRun, even_over_tasks
from chaosbench.runner.options import RunKeywords, RunOptions
from chaosbench.runner.prepare import Prepared, describe_run, prepare
from chaosbench.runner.probing import run_probes
from chaosbench.runner.publish import Result, publish
from chaosbench.runner.python_api import awaitable, naming_keywords
from chaosbench.scenario.load import Dataset, Source
from chaosbench.trace.folder import Level, Run, RunKind, StoredThreshold
from chaosbench.trace.writer import writing_to

_PLAIN_EPISODES = 200


@naming_keywords({"--against": "baseline"})
def gate(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    at: float | Sequence[float] = 0.1,
    episodes: int | None = None,
    max_episodes: int | None = None,
    probes: bool = True,
    threshold: float | None = None,
    confidence: float = 0.95,
    task_floor: float | None = None,
    warn_only: bool = False,
    baseline: bool | str | Path = False,
    allow_changes: bool = False,
    quick: int | None = None,
    agent_version: str | None = None,
    junit: str | Path | None = None,
    markdown: str | Path | None = None,
    webhook: str | None = None,
    seed: int = 0,
    **options: Unpack[RunKeywords],
) -> Result:
    """Run ratio 0, the probes and `at`, judge them, and write the run folder. The result's `exit_code` is 0 for a pass.

    Without `episodes` it stops as soon as the verdict is settled, and goes on to `max_episodes` while it is not.
    `baseline` is True for the pinned run, or a run folder. `options` are those of RunOptions.
    """
    running = RunOptions(**options)
    ratios = sorted({0.0, *(round(float(ratio), 9) for ratio in (at if isinstance(at, Sequence) else [at]))})
    _check_options(ratios, episodes, max_episodes, threshold, confidence, task_floor, quick)
    deliveries = Deliveries(junit, markdown, webhook)
    deliveries.check()
    prepared, skipped = _only_sensitive(prepare(scenario, agent, dataset), quick)
    old = _baseline_run(baseline, prepared.scenario.name)
    most = max_episodes or episodes or LAST_LOOK
    # Plain rates allow for no chance, so a first look at a few episodes would settle on luck.
    first = episodes if episodes is not None else min(FIRST_LOOK if confidence else _PLAIN_EPISODES, most)
    looks = plan_looks(*(even_over_tasks(size, prepared.scenario) for size in (first, most)))
    settings = GateSettings(
        looks=looks,
        confidence=confidence,
        task_floor=task_floor,
        warn_only=warn_only,
        baseline=old.info.run_id if old else None,
        allow_changes=allow_changes,
        skipped_tasks=skipped,
        stale_calibration=_stale_calibration(prepared),
        with_probes=probes and any(ratios),
    )
    info = describe_run(prepared, RunKind.GATE, [Level(ratio, looks[0]) for ratio in ratios], seed)
    settings.agent = agent_name(info)
    version = agent_version or version_of(prepared.scenario, info)
    settings.version = version and prepared.scenario.redactor().label(version)
    info.settings = msgspec.to_builtins(settings)
    if threshold is not None:
        info.thresholds["success_rate"] = StoredThreshold(min=threshold)
    # Changing any of these after seeing some episodes would void the error rates.
    fixed = {
        "--at": ratios,
        "--episodes or --max-episodes": looks,
        "--threshold": threshold,
        "--confidence": confidence,
        "--task-floor": task_floor,
        "--baseline": settings.baseline,
        **({} if probes else {"--no-probes": True}),
    }
    info.fingerprint |= {option: str(value) for option, value in fixed.items()}
    if old:
        check_comparable(old.info, info)
    run = ActiveRun(prepared.scenario, info, running)
    stopped, is_set_up = None, False
    try:
        with run:
            judged = {key: run.info.settings[key] for key in ("agent", "version") if key in run.info.settings}
            run.info.settings |= info.settings | judged
            if old and old.path.resolve() != (run.path / BASELINE_COPY).resolve():
                copy_without_steps(old, run.path / BASELINE_COPY)
            is_set_up = True
            _run_until_settled(run, settings, stops_early=episodes is None and not warn_only)
    except RunStopped as stop:  # what did run still gets its verdict, which may be a veto
        if not is_set_up:
            raise
        stopped = "\n".join(stop.problems)
    with writing_to(run.path):
        result = publish(run.path, gate_conclusion, running.lang)
    result.conclusion.reasons += stopped.splitlines() if stopped else []
    deliveries.send(result)
    return result


agate = awaitable(gate)


def _run_until_settled(run: ActiveRun, settings: GateSettings, stops_early: bool) -> None:
    """The first look and the probes, and then further looks at whatever is still open."""
    if stops_early and _stops_before_noise(run, settings.with_probes):
        run.replan([level if not level.ratio else Level(level.ratio, 0) for level in run.info.levels])
        return
    run.run_plan()
    if settings.with_probes:
        run_probes(run)
    while len(settings.looks) > 1:
        levels = next_look(assess_gate(analyse(Run(run.path))), run.info.levels)
        if levels == run.info.levels:
            return
        run.progress.say(f"Not settled yet: going on to {max(level.episodes for level in levels):,} episodes.")
        run.replan(levels)
        run.run_plan()


def _stops_before_noise(run: ActiveRun, with_probes: bool) -> bool:
    """Run the clean level and the probes, unless the gate is lost sooner. A resumed run skips the steps it is past."""
    if not all(level.episodes for level in run.info.levels):
        return True
    if any(head.level for head in Run(run.path).heads()):
        return False
    run.run_clean()
    if progress_of(Run(run.path)) is None and _is_lost(run, before_probes=with_probes):
        return True
    if with_probes:
        run_probes(run, stop_at_failure=True)
    return with_probes and _is_lost(run, before_probes=False)


def _is_lost(run: ActiveRun, before_probes: bool) -> bool:
    """Whether the gate can't pass, whatever the rest of the run shows."""
    analysis = analyse(Run(run.path))
    if any(problem.kind != "incomplete" for problem in analysis.summary.problems):
        return True
    gate = assess_gate(analysis, with_baseline=False)
    # Only the probes can tell a false claim from the memory of another episode's write.
    is_moot = before_probes and any(check.metric == "false_success_rate" and check.witness for check in gate.checks)
    return gate.own_verdict == "failed" and not is_moot


def _check_options(
    ratios: list[float],
    episodes: int | None,
    most: int | None,
    threshold: float | None,
    confidence: float,
    floor: float | None,
    quick: int | None,
) -> None:
    shares = [*(("--at", ratio) for ratio in ratios), ("--threshold", threshold), ("--task-floor", floor)]
    problems = [
        f"{option} {value:g}: use a share from 0 to 1, such as 0.9."
        for option, value in shares
        if value is not None and not 0 <= value <= 1
    ]
    if confidence and not 0.5 <= confidence < 1:
        problems.append(
            f"--confidence {confidence:g}: use 0.5 or more and under 1, such as 0.95, or 0 for plain rates."
        )
    if most is not None and most < (episodes or 1):
        problems.append(
            f"--max-episodes {most}: that is under --episodes {episodes or 1}. Raise it, or lower --episodes."
        )
    if quick is not None and quick < 1:
        problems.append(f"--quick {quick}: give the number of tasks to run, such as 20.")
    if problems:
        raise BadInput(*problems)


def _only_sensitive(prepared: Prepared, quick: int | None) -> tuple[Prepared, list[str]]:
    """The scenario with the tasks to run, and the ids of the others."""
    scenario = prepared.scenario
    ids = [task.id for task in scenario.tasks]
    if quick is None or quick >= len(ids):
        return prepared, []
    if not (runs := earlier_runs(scenario.name)):
        raise BadInput(
            f"--quick {quick}: '{scenario.name}' has no earlier run in results/ and no baseline to choose tasks by. "
            "Run once without --quick."
        )
    chosen = set(most_sensitive(ids, runs, quick))
    subset = scenario.model_copy(update={"tasks": [task for task in scenario.tasks if task.id in chosen]})
    return replace(prepared, scenario=subset), [task for task in ids if task not in chosen]


def _baseline_run(baseline: bool | str | Path, name: str) -> Run | None:
    if baseline is False:
        return None
    if (path := pinned_baseline(name) if baseline is True else baseline) is None:
        raise BadInput(f"--baseline: none is pinned for '{name}'. Pin a run that passed: chaosbench baseline RUN")
    return Run(path)


def _stale_calibration(prepared: Prepared) -> str | None:
    calibration = prepared.scenario.policy.calibration if prepared.scenario.policy else None
    return calibration.date.isoformat() if calibration and calibration.is_stale(date.today()) else None
