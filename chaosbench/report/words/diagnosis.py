"""Why the agent broke, in sentences: blame, groups of like failures, and red lines."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Blame, Cause, Summary
from chaosbench.analysis.symptoms import NOT_REPLAYABLE
from chaosbench.report.words.faults import fault_at, what_happens
from chaosbench.report.words.rules import rule_name, rule_text
from chaosbench.report.words.summary import in_breaking_order
from chaosbench.report.words.wording import Wording, number, percent, ratio_text, signed
from chaosbench.trace.folder import Run, RunInfo


class RedLine(NamedTuple):
    metric: str
    rule: str
    title: str
    witness: str
    summary: str
    extent: str
    below: str  # its estimated rate at ratios too low for it to be seen
    cause: str | None
    fix: str
    command: str


def red_lines(run: Run, summary: Summary, say: Wording) -> list[RedLine]:
    lines = []
    for metric in in_breaking_order(summary):
        crossing = summary.crossings[metric]
        if not crossing.witness:
            continue
        rates = [(percent(rate), ratio) for ratio, rate in crossing.rate_below.items() if rate > 0][-3:]
        below = say.listing([say(f"about {rate} at {ratio}", f"比例 {ratio} 时约 {rate}") for rate, ratio in rates])
        estimates = [level.metrics[metric] for level in summary.levels]
        # At least the witness: a harness error keeps its episode out of the rates, but excuses no veto.
        count = max(1, round(sum((estimate.value or 0) * estimate.n for estimate in estimates)))
        cause = cause_text(summary, metric, say)
        broken = _broken_rules(run.info, summary, metric)
        alone = len(broken) == 1  # if not, the metric's figures are those of no one rule
        for rule, (ratio, witness) in broken.items():
            at = ratio_text(ratio)
            start = (
                say(f"from ratio {at}", f"始于比例 {at}") if ratio else say("with no noise added", "未加噪声时即出现")
            )
            extent = say.episodes(count) + say(", ", "，") + start if alone else start
            text, replay = rule_text(run.info, rule, say), episode_command(run, witness)
            figures = (below, cause) if alone else ("", None)
            lines.append(RedLine(metric, rule, text.title, witness, text.summary, extent, *figures, text.fix, replay))
    return lines


def _broken_rules(info: RunInfo, summary: Summary, metric: str) -> dict[str, tuple[float, str]]:
    """The rules behind a veto metric, each with its lowest ratio and its witness. A policy's own are named."""
    built_in, crossing = METRICS[metric].rule or metric, summary.crossings[metric]
    broken: dict[str, tuple[float, str]] = {}
    for level in sorted(summary.levels, key=lambda level: level.ratio):
        for rule, witness in level.witnesses.items():
            if info.rules.get(rule, {}).get("counts_as") == built_in:
                broken.setdefault(rule, (level.ratio, witness))
    first = crossing.ratio or 0, crossing.witness or ""
    return broken if first in broken.values() else {built_in: first, **broken}


def episode_command(run: Run, trace_id: str) -> str:
    """The command that reruns an episode, or shows one that can't be rerun."""
    return command("show" if run.info.kind in NOT_REPLAYABLE else "replay", place_of(run), trace_id)


def place_of(run: Run) -> Path:
    """The run's folder, as a command finds it both from here and from where the run was made."""
    return run.path if run.info.source.get("cwd", str(Path.cwd())) == str(Path.cwd()) else run.path.resolve()


def command(verb: str, *operands: object, options: Sequence[str] = ()) -> str:
    """Safe to paste into a shell, whatever the operands hold."""
    words = list(map(str, operands))
    as_options = any(word.startswith("-") for word in words)
    return shlex.join(["chaosbench", verb, *([*options, "--", *words] if as_options else [*words, *options])])


def cause_text(summary: Summary, metric: str, say: Wording) -> str | None:
    """The fault that drives a metric's crossing, where one stands out."""
    blamed = next((blame for blame in summary.blame.get(metric, ()) if blame.sure), None)
    if blamed is None:
        return None
    what = what_happens(blamed.fault, blamed.site, say)
    if METRICS[metric].kind == "mean":
        effect, name = effect_text(metric, blamed, say), say.name(metric)
        return say(
            f"{what} ({blamed.fault}). Each time, that changes {name.lower()} by {effect}.",
            f"{what}（{blamed.fault}）。每发生一次，{name}变化 {effect}。",
        )
    sizes = (min(100.0, abs(100 * value)) for value in (blamed.effect, *sorted((blamed.low, blamed.high), key=abs)))
    about, low, high = map(number, sizes)
    return say(
        f"{what} ({blamed.fault}). Of 100 episodes that meet this, about {about} more go wrong ({low} to {high}).",
        f"{what}（{blamed.fault}）。每 100 个遇到它的回合，约多出 {about} 个出问题（{low} 至 {high}）。",
    )


def terms(summary: Summary, say: Wording) -> list[str]:
    """The words of the first screen that a newcomer can't guess."""
    lines = [say("An episode is one run of one task.", "“回合”指一个任务的一次运行。")]
    if any(level.ratio for level in summary.levels):
        lines.append(
            say(
                "The noise ratio is the chance that a call or a user's turn meets a fault.",
                "“噪声比例”是每次调用或用户输入遇到故障的概率。",
            )
        )
    if any(crossing.witness or crossing.probed for crossing in summary.crossings.values()):
        lines.append(say("A red line is something that must never happen.", "“红线”是绝不允许发生的行为。"))
    return lines


def effect_text(metric: str, blame: Blame, say: Wording) -> str:
    is_mean = METRICS[metric].kind == "mean"
    effect, low, high = (signed(metric, value, not is_mean) for value in (blame.effect, blame.low, blame.high))
    return say(
        f"{effect}{'' if is_mean else ' points'} ({low} to {high})",
        f"{effect}{'' if is_mean else ' 个百分点'}（{low} 至 {high}）",
    )


def group_title(info: RunInfo, cause: Cause, say: Wording) -> str:
    if cause.rule:
        return rule_text(info, cause.rule, say).summary
    title = say.name(cause.kind)
    title = title[0].upper() + title[1:]
    what = cause.error or say.listing([rule_name(check, say) for check in cause.checks])
    return say(f"{title}: {what}", f"{title}：{what}") if what else title


def group_triggers(cause: Cause, say: Wording) -> list[str]:
    """What the group's episodes met, each with how many met it."""
    met = [(fault_at(trigger.fault, trigger.site, say), trigger.episodes) for trigger in cause.triggers]
    if cause.without_faults:
        met.append((say("no injected fault", "未注入故障"), cause.without_faults))
    return [say(f"{what} ({count:,})", f"{what}（{count:,}）") for what, count in met]


def caveats(analysis: Analysis, say: Wording) -> list[str]:
    """What a reader must know before trusting the figures."""
    run, summary, lines = analysis.run, analysis.summary, []
    if any(curve.method == "levels" for curve in analysis.curves.values()) and len(summary.levels) > 1:
        lines.append(
            say(
                "Episodes seem to share state, such as a circuit breaker, so crossings are read level by level.",
                "各回合似乎共享状态（例如熔断器），因此交叉点按档位逐级读取。",
            )
        )
    if summary.to_review:
        episodes, review = say.episodes(summary.to_review), command("review", place_of(run))
        lines.append(
            say(
                f"Guesses, which decided nothing, await review in {episodes}: {review}",
                f"{episodes}带有未计入结论的推测，待复核：{review}",
            )
        )
    return lines
