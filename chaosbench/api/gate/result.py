"""A gate's verdict, from its run folder alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from msgspec import Struct

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.checks import Check, CheckStatus, Rigor, check_level, verdict_of, vetoes_in_force
from chaosbench.analysis.comparison import Comparison, compare_runs
from chaosbench.analysis.probes.changes import newly_bad
from chaosbench.analysis.probes.matrix import Matrix, Weakness
from chaosbench.analysis.summary import Estimate
from chaosbench.analysis.task_results import Share, TaskResult, task_results
from chaosbench.analysis.thresholds import Threshold
from chaosbench.analysis.verdicts import Verdict, overall
from chaosbench.stats.evidence import Sample, p_below, size_to_settle
from chaosbench.trace.folder import Level, Run

BASELINE_COPY = "baseline"  # the folder, inside a gate's own, with the run that it is compared to
# The default looks. The first is the least with which an agent that never fails meets the default thresholds.
FIRST_LOOK, LAST_LOOK = 45, 720


class GateSettings(Struct, kw_only=True):
    """What a gate keeps in run.json."""

    looks: list[int]  # the episodes at a level at each point where it may be judged
    confidence: float = 0.95
    task_floor: float | None = None
    warn_only: bool = False
    baseline: str | None = None  # its run id
    allow_changes: bool = False
    skipped_tasks: list[str] = []  # by --quick
    stale_calibration: str | None = None  # its date, if over a quarter before the run
    agent: str | None = None  # what was judged
    version: str | None = None
    with_probes: bool = False


@dataclass(frozen=True)
class GateAssessment:
    run: Run
    settings: GateSettings
    checks: list[Check]
    tasks: dict[str, TaskResult]
    noiseless: list[float]  # ratios at which nothing could be faulted
    flawed: bool  # the run is incomplete, or has harness or set-up problems
    comparison: Comparison | None
    probes: Matrix | None
    newly_bad: list[Weakness]  # against the baseline's probes
    unclear: int  # episodes that may cross a red line, by an answer that could not be read
    not_run: list[float]  # ratios left out, as the verdict was settled before them
    is_draft: bool  # nobody has confirmed the scenario that `init` wrote

    @property
    def measured_all(self) -> bool:
        """Whether the run measured what it set out to. If not, more episodes won't help."""
        owed = any(check.blocks and check.status == "unmeasured" for check in self.checks)
        return not (self.flawed or self.noiseless or self.not_run or owed)

    @property
    def own_verdict(self) -> Verdict:
        """By the thresholds and the probes, leaving any baseline aside."""
        verdict = overall([verdict_of(self.checks), self.probes.verdict if self.probes else "passed"])
        lacks_probes = self.settings.with_probes and not self.probes
        is_open = not self.measured_all or lacks_probes or self.unclear or self.is_draft
        return "inconclusive" if verdict == "passed" and is_open else verdict

    @property
    def verdict(self) -> Verdict:
        return overall([self.own_verdict, self.comparison.verdict if self.comparison else "passed"])

    @property
    def shown_comparison(self) -> Comparison | None:
        """A run that was cut short has too few pairs for a reason of its own, so only a new veto is news."""
        is_news = self.comparison and (self.comparison.verdict == "failed" or not (self.not_run or self.flawed))
        return self.comparison if is_news else None

    @property
    def failed_tasks(self) -> list[str]:
        """Those with a veto, or with success under the threshold or the floor at some ratio."""
        thresholds = [check.threshold for check in self.checks if check.metric == "success_rate"]
        threshold = Threshold("min", max((threshold.value or 0.0 for threshold in thresholds), default=0.0))
        return [
            name
            for name, task in self.tasks.items()
            if task.vetoes or (task.worst is not None and threshold.broken_by(task.worst))
        ]

    def score(self, name: str) -> float | None:
        """The share of episodes that were right in their result, their process or their guardrails."""
        shares = [task.scores[name] for task in self.tasks.values()]
        return Share(sum(share.hits for share in shares), sum(share.n for share in shares)).value

    @property
    def needs_review(self) -> bool:
        return self.own_verdict == "passed" and self.comparison is not None and self.comparison.needs_review

    @property
    def undecided(self) -> list[Check]:
        """The checks that more episodes could settle, if that could change the verdict."""
        if self.own_verdict != "inconclusive" or not self.measured_all:
            return []
        return [check for check in self.checks if check.status == "undecided"]

    @property
    def needed(self) -> int | None:
        """The --episodes that would probably settle it. None where nothing is open, or no number is in sight."""
        sizes = [check.needed for check in self.undecided if check.needed]
        if not sizes or len(sizes) < len(self.undecided):
            return None
        return ceil(max(sizes) / len(self.tasks)) * len(self.tasks)


def assess_gate(analysis: Analysis, *, with_baseline: bool = True) -> GateAssessment:
    run, levels = analysis.run, analysis.summary.levels
    settings = run.settings(GateSettings)
    probes = analysis.summary.probes
    tasks = task_results(run, vetoes_in_force(analysis), probes.bypassed if probes else ())
    share = len(tasks) / (len(tasks) + len(settings.skipped_tasks)) if tasks else 1.0
    rigor = Rigor(settings.confidence, len(settings.looks), share)
    checks: list[Check] = []
    for index, level in enumerate(levels):
        if level.planned:
            checks += check_level(analysis, index, rigor, sum(task.unjudged[level.ratio] for task in tasks.values()))
    if settings.task_floor:
        checks += _under_floor(tasks, settings.task_floor, rigor, len(levels))
    if any(problem.shared_state for problem in analysis.summary.problems):
        for check in checks:
            if check.ratio and not check.witness:
                check.status = "unmeasured"
    comparison, newly = None, []
    if settings.baseline and with_baseline:
        old = Run(run.path / BASELINE_COPY)
        newly = newly_bad(old, probes)
        comparison = compare_runs(
            old, analysis, allow_changes=settings.allow_changes, plain=not settings.confidence, looks=settings.looks
        )
    return GateAssessment(
        run,
        settings,
        checks,
        tasks,
        noiseless=[level.ratio for level in levels if level.ratio and level.episodes and not level.opportunities],
        flawed=bool(analysis.summary.problems),
        comparison=comparison,
        probes=probes,
        newly_bad=newly,
        unclear=analysis.summary.unclear,
        not_run=[level.ratio for level in levels if not level.planned],
        is_draft=bool(run.info.scenario.get("draft")),
    )


def plan_looks(first: int, most: int) -> list[int]:
    """The sample doubles from look to look."""
    looks = [first]
    while looks[-1] < most:
        looks.append(min(2 * looks[-1], most))
    return looks


def next_look(gate: GateAssessment, levels: Sequence[Level]) -> list[Level]:
    """The plan with each unsettled level grown to its next look. Unchanged when the gate is over."""
    unsettled = {check.ratio for check in gate.undecided}
    if gate.comparison and gate.verdict != "failed" and gate.measured_all:
        unsettled.update(gate.comparison.unsettled)

    def grown(level: Level) -> Level:
        return Level(level.ratio, next((n for n in gate.settings.looks if n > level.episodes), level.episodes))

    return [grown(level) if level.ratio in unsettled else level for level in levels]


def _under_floor(tasks: Mapping[str, TaskResult], floor: float, rigor: Rigor, levels: int) -> Iterator[Check]:
    """Few suites run each task often enough to prove it good, so a task holds unless there is cause to doubt it."""
    alpha = rigor.alpha / 2 / (len(tasks) * levels)

    def surely_under(sample: Sample) -> bool:
        return not rigor.confidence or p_below(sample, floor, 1.0) <= alpha

    threshold = Threshold("min", floor, set_by_user=True)
    for name, task in tasks.items():
        for ratio, share in sorted(task.success.items()):
            sample = Sample.of_rate(share.hits, share.n)
            if not threshold.broken_by(sample.mean):
                continue
            status: CheckStatus = "failed" if surely_under(sample) else "undecided"
            if status == "failed" or not share.hits or p_below(sample, floor, 1.0) <= 1 - rigor.confidence:
                trials = size_to_settle(sample, floor, surely_under) if status == "undecided" else None
                yield Check(
                    metric="success_rate",
                    ratio=ratio,
                    threshold=threshold,
                    estimate=Estimate.of_rate(sample.mean, share.n, share.n),
                    status=status,
                    blocks=True,
                    needed=trials and trials * len(tasks),
                    task=name,
                )
