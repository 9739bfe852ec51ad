"""This run beside the baseline and the earlier runs of the same scenario."""

from collections.abc import Iterator
from itertools import product
from typing import Literal, NamedTuple

import msgspec

from chaosbench.analysis.analyse import Analysis, analyse
from chaosbench.analysis.baseline import pinned_baseline
from chaosbench.analysis.summary import Summary
from chaosbench.errors import BadInput
from chaosbench.report.plots.drawing import Drawing
from chaosbench.report.plots.trend import trend_chart
from chaosbench.report.words.wording import Wording, amount, level_label, ratio_text
from chaosbench.trace.folder import Level, Run, written_at

_MOST_EARLIER = 8
_MOST_LOOKED_AT = 100  # of the newest folders beside the run


class Compared(NamedTuple):
    role: Literal["baseline", "earlier", "this"]
    folder: str
    created_at: str
    summary: Summary
    levels: list[Level]

    @property
    def lowest_success(self) -> float | None:
        values = (level.metrics["success_rate"].value for level in self.summary.levels)
        return min((value for value in values if value is not None), default=None)


class Trend(NamedTuple):
    entries: list[Compared]  # the baseline, then from the oldest to this run
    remarks: list[str]

    def chart(self, say: Wording) -> Drawing | None:
        return trend_chart([(entry.role, entry.summary) for entry in self.entries], say)


class _Identity(msgspec.Struct):
    run_id: str
    kind: str
    name: str
    created_at: str
    levels: list[Level]


def trend(analysis: Analysis, say: Wording) -> Trend:
    run, summary = analysis.run, analysis.summary
    earlier = _earlier_runs(run)
    this = Compared("this", run.path.resolve().name, run.info.created_at, summary, run.info.levels)
    baseline, remarks = [], []
    try:
        path = None if run.info.kind.is_under_load else pinned_baseline(run.info.name)
        if path and (pinned := Run(path)).info.run_id != run.info.run_id:
            # Judged by this run's thresholds, so that the two can be compared.
            own = {
                metric: threshold.stored() for metric, threshold in summary.thresholds.items() if threshold.set_by_user
            }
            baseline.append(Compared("baseline", path.name, pinned.info.created_at, analyse(pinned, own).summary, []))
    except BadInput as bad:
        remarks.append(say("The baseline could not be read: ", "无法读取基线：") + str(bad))
    for other in (*baseline, *earlier[-1:]):
        against = say("Against the baseline: ", "与基线相比：") if other.role == "baseline" else None
        is_load = summary.kind.is_under_load
        found = _changes_under_load(other, this, say) if is_load else _changes(other.summary, summary, say)
        changes = say("; ", "；").join(found)
        same = say("no clear change in what breaks, or where", "失守的指标和位置没有明显变化")
        if other.summary.health != summary.health:
            was, now = say.name(other.summary.health).lower(), say.name(summary.health).lower()
            same = say(f"health went from {was} to {now}", f"健康度从{was}变为{now}")
        remarks.append(
            (against or say("Against the last run: ", "与上一次运行相比：")) + (changes or same) + say(".", "。")
        )
    return Trend([*baseline, *earlier, this], remarks)


def _earlier_runs(run: Run) -> list[Compared]:
    home = run.path.resolve()
    beside = sorted(((written_at(file), file.parent) for file in home.parent.glob("*/run.json")), reverse=True)
    now, found = (run.info.created_at, written_at(home / "run.json")), []
    for written, folder in beside[:_MOST_LOOKED_AT]:
        try:
            other = msgspec.json.decode((folder / "run.json").read_bytes(), type=_Identity)
            is_sibling = (other.name, other.kind) == (run.info.name, run.info.kind) and other.run_id != run.info.run_id
            if is_sibling and (other.created_at, written) < now:
                summary = msgspec.json.decode((folder / "summary.json").read_bytes(), type=Summary)
                found.append(Compared("earlier", folder.name, other.created_at, summary, other.levels))
        except OSError, msgspec.DecodeError, UnicodeDecodeError:
            continue  # unfinished, damaged or someone else's: no reason to fail this run's report
        if len(found) == _MOST_EARLIER:
            break
    return found[::-1]


def _changes(old: Summary, new: Summary, say: Wording) -> Iterator[str]:
    """Only what the intervals support, and only within the ratios that both runs reached."""
    reach = min(max((level.ratio for level in summary.levels), default=0) for summary in (old, new))
    appeared, gone = [], []
    for metric, now in new.crossings.items():
        then, threshold, name = old.crossings.get(metric), new.thresholds[metric], say.name(metric)
        if then is None or "unknown" in (then.status, now.status):
            continue
        old_threshold = old.thresholds[metric]
        if (old_threshold.side, old_threshold.times_clean or old_threshold.value) != (
            threshold.side,
            threshold.times_clean or threshold.value,
        ):
            yield say(f"{name.lower()} had another threshold", f"{name}的阈值不同")
        elif threshold.veto:
            if now.witness and not then.witness and (now.ratio or 0) <= reach:
                appeared.append(name.lower())
            elif then.witness and not now.witness and (then.ratio or 0) <= reach:
                gone.append(name.lower())
        elif now.high is not None and then.holds_to is not None and now.high <= then.holds_to:
            at = ratio_text(now.ratio or 0)
            yield say(f"{name.lower()} crossed sooner, at {at}", f"{name}更早失守，在 {at}")
        elif then.high is not None and now.holds_to is not None and then.high <= now.holds_to:
            at = ratio_text(then.ratio or 0)
            yield say(f"{name.lower()} no longer crossed at {at}", f"{name}在原先失守的 {at} 处已能守住")
    if appeared:
        yield say(f"new red lines ({say.listing(appeared)})", f"新增红线（{say.listing(appeared)}）")
    if gone:
        yield say(f"red lines no longer seen ({say.listing(gone)})", f"不再出现的红线（{say.listing(gone)}）")


def _changes_under_load(old: Compared, new: Compared, say: Wording) -> Iterator[str]:
    """Level by level, where both runs had the same load and ratio."""
    before, after = (dict(zip(map(level_label, run.levels), run.summary.levels, strict=False)) for run in (old, new))
    if not (shared := [label for label in after if label in before]):
        yield say("no load in common", "没有相同的负载档位")
    thresholds = new.summary.thresholds
    firm = [metric for metric, limit in thresholds.items() if limit.veto or (limit.set_by_user and not limit.alert)]
    for label, metric in product(shared, dict.fromkeys(["success_rate", *firm])):
        then, now = before[label].metrics[metric], after[label].metrics[metric]
        if then.low is None or then.high is None or now.low is None or now.high is None:
            continue
        is_red_line_changed = thresholds[metric].veto and bool(then.value) != bool(now.value)
        if then.high < now.low or now.high < then.low or is_red_line_changed:
            name, was, got = say.name(metric), amount(metric, then.value), amount(metric, now.value)
            yield say(f"at {label}, {name.lower()} went from {was} to {got}", f"{label} 时，{name}从 {was} 变为 {got}")
