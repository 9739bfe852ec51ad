"""A comparison of two runs, in sentences and tables."""

from collections.abc import Sequence

from chaosbench.analysis.comparison import FEWEST_PAIRS, Change, Comparison, Drop, Rise
from chaosbench.analysis.differences import Difference
from chaosbench.analysis.metrics import METRICS
from chaosbench.report.conclusion import Table
from chaosbench.report.words.summary import crossing_text
from chaosbench.report.words.wording import NOT_MEASURED, Wording, amount, number, ratio_text, signed

_DIFFERENCES = {
    "tasks_added": ("Tasks added, and not compared", "新增的任务（未参与比较）"),
    "tasks_removed": ("Tasks removed, and not compared", "删除的任务（未参与比较）"),
    "tasks_changed": ("Tasks changed, and not compared", "改动过的任务（未参与比较）"),
    "policy_version": ("The policy versions differ", "策略版本不同"),
    "rules": ("Rules with another version", "版本不同的规则"),
    "rules_unversioned": ("Rules that changed without a new version", "改动后未更新版本号的规则"),
    "noise": ("The noise differs at", "噪声配置不同之处"),
}


def comparison_headline(comparison: Comparison, say: Wording) -> str:
    if comparison.verdict == "failed":
        return say("NEW VETO", "NEW VETO：出现新的一票否决")
    if comparison.verdict == "passed":
        return say("NO REGRESSION", "NO REGRESSION：未发现退化")
    if comparison.needs_review:
        return say("REVIEW NEEDED", "REVIEW NEEDED：需要人工复核")
    return say("COULD NOT TELL", "COULD NOT TELL：无法判断")


def comparison_reasons(comparison: Comparison, say: Wording) -> list[str]:
    """What stands in the way of a pass."""
    lines = [
        say(f"New veto: {rule}, in episode {witness}.", f"新的一票否决：{rule}，见回合 {witness}。")
        for rule, witness in comparison.new_vetoes.items()
    ]
    lines += [_regression(drop, say) for drop in comparison.drops if drop.regressed]
    if comparison.sooner:
        lines.append(
            say(
                "Regression: success crosses its threshold at a lower ratio.",
                "退化：成功率在更低的比例下就越过了阈值。",
            )
        )
    lines += [_rise(rise, say) for rise in _worst_rises(comparison, sure=True)]
    if tasks := say.some([drop.task or "" for drop in comparison.newly_failing]):
        lines.append(say(f"Newly failing tasks: {tasks}.", f"新出现失败的任务：{tasks}。"))
    if ratios := say.listing([ratio_text(ratio) for ratio in comparison.too_few_at]):
        lines.append(
            say(
                f"At ratio {ratios}, under {FEWEST_PAIRS} pairs of episodes measured success: too few to compare.",
                f"比例 {ratios} 下测得成败的配对回合不足 {FEWEST_PAIRS} 对，无法比较。",
            )
        )
    if ratios := say.listing([ratio_text(it) for it in comparison.unsettled if it not in comparison.too_few_at]):
        lines.append(
            say(
                f"At ratio {ratios}, the comparison with the baseline is not settled yet.",
                f"比例 {ratios} 下，与基线的比较尚无定论。",
            )
        )
    lines += [flawed_text(run, say) for run in comparison.flawed_runs]
    lines += [difference_text(difference, say) for difference in comparison.differences]
    if comparison.differences and comparison.needs_review:
        lines.append(allow_changes_text(say))
    return lines


def comparison_notes(comparison: Comparison, say: Wording) -> list[str]:
    """What a pass does not show."""
    lines = []
    visible = [
        drop.visible
        for drop in comparison.drops
        if drop.visible and drop.pairs >= FEWEST_PAIRS and drop.ratio is not None
    ]
    if visible and not comparison.too_few_at:
        points = number(100 * max(visible))
        lines.append(
            say(
                f"Against {comparison.old}, a drop in success of {points} points at one ratio would be caught "
                "four times in five. A smaller one may go unseen.",
                f"与 {comparison.old} 相比，某一比例下成功率下降 {points} 个百分点时有八成把握发现，"
                "更小的下降可能漏掉。",
            )
        )
    lines += [_rise(rise, say) for rise in _worst_rises(comparison, sure=False)]
    if tasks := say.some(comparison.suspect_tasks):
        lines.append(
            say(
                f"Always passed before and never now, in too few trials to be sure: {tasks}.",
                f"此前全部通过、现在全部失败，但试验次数太少，尚不能确定：{tasks}。",
            )
        )
    if rules := say.listing(comparison.old_vetoes):
        lines.append(say(f"Both runs are vetoed for: {rules}.", f"两次运行都触发了一票否决：{rules}。"))
    if not comparison.same_seed:
        lines.append(
            say(
                "The seeds differ, so the runs met different faults. One --seed for both shows smaller changes.",
                "两次运行的种子不同，遇到的故障也不同。使用相同的 --seed 能发现更小的变化。",
            )
        )
    return lines


def comparison_tables(comparison: Comparison, say: Wording) -> list[Table]:
    sides = [say("old", "旧"), say("new", "新"), say("change (95% interval)", "变化（95% 区间）")]
    changes = [
        [
            say.name(change.metric),
            ratio_text(change.ratio),
            *(amount(change.metric, value, 3) for value in (change.old, change.new)),
            _change_text(change, say),
        ]
        for change in comparison.changes
        if change.old or change.new or change.metric == "success_rate"
    ]
    shifts = []
    for shift in comparison.shifts:
        moved = NOT_MEASURED
        if shift.old.ratio is not None and shift.new.ratio is not None:
            ends = [f"{end:+.3f}" for end in shift.interval or ()]
            moved = with_interval_text(f"{shift.new.ratio - shift.old.ratio:+.3f}", ends, say)
        shifts.append([say.name(shift.metric), crossing_text(shift.old, say), crossing_text(shift.new, say), moved])
    metric = say("metric", "指标")
    tables = [
        Table(
            say(
                "Changes in paired episodes (metrics that stay at 0 are left out)",
                "配对回合中的变化（省略始终为 0 的指标）",
            ),
            [metric, say("ratio", "比例"), *sides],
            changes,
        ),
        Table(say("Shifts in crossings", "交叉点的移动"), [metric, *sides], shifts),
    ]
    return [table for table in tables if table.rows]


def difference_text(difference: Difference, say: Wording) -> str:
    what, names = say(*_DIFFERENCES[difference.kind]), say.some(difference.names)
    return say(f"{what}: {names}.", f"{what}：{names}。")


def _regression(drop: Drop, say: Wording) -> str:
    points = number(100 * (drop.worse - drop.better) / drop.pairs)
    where = say("over all ratios", "所有比例合计")
    if drop.ratio is not None:
        where = say(f"at ratio {ratio_text(drop.ratio)}", f"比例 {ratio_text(drop.ratio)} 下")
    return say(
        f"Regression: success fell {points} points {where}. "
        f"Of {drop.pairs:,} pairs, {drop.worse:,} newly fail and {drop.better:,} newly pass.",
        f"退化：{where}成功率下降 {points} 个百分点。"
        f"{drop.pairs:,} 对回合中，{drop.worse:,} 对新失败，{drop.better:,} 对新通过。",
    )


def _worst_rises(comparison: Comparison, sure: bool) -> list[Rise]:
    """One a metric: the lowest ratio with a sure rise, or failing that with any."""
    ordered = sorted(comparison.rises, key=lambda rise: (not rise.sure, rise.ratio))
    firsts = {rise.metric: next(it for it in ordered if it.metric == rise.metric) for rise in ordered}
    return [rise for rise in firsts.values() if rise.sure == sure]


def _rise(rise: Rise, say: Wording) -> str:
    name = say("mean latency", "平均延迟") if METRICS[rise.metric].kind == "p95" else say.name(rise.metric).lower()
    ratio, old, new = ratio_text(rise.ratio), amount(rise.metric, rise.old, 3), amount(rise.metric, rise.new, 3)
    times = f"{rise.new / rise.old:.1f}" if rise.old else None
    what = say(
        f"{name} rose from {old} to {new} an episode at ratio {ratio}" + (f" ({times} times)" if times else ""),
        f"比例 {ratio} 下，每回合的{name}从 {old} 升至 {new}" + (f"（{times} 倍）" if times else ""),
    )
    if rise.sure:
        return say(f"Regression: {what}.", f"退化：{what}。")
    return say(f"Perhaps by chance, {what}.", f"可能只是偶然：{what}。")


def _change_text(change: Change, say: Wording) -> str:
    is_rate = METRICS[change.metric].kind == "rate"
    unit = say(" points", " 个百分点") if is_rate else ""
    size, *ends = (signed(change.metric, it, is_rate) for it in (change.new - change.old, *(change.interval or ())))
    return with_interval_text(size + unit, ends, say)


def with_interval_text(value: str, ends: Sequence[str], say: Wording) -> str:
    return say(f"{value} ({ends[0]} to {ends[1]})", f"{value}（{ends[0]} 至 {ends[1]}）") if ends else value


def flawed_text(run: str, say: Wording) -> str:
    return say(
        f"{run} is incomplete, has problems or measured no success, so it proves nothing. See its report.",
        f"{run} 未完成、存在问题或未测得成功率，不能作为依据。请查看它的报告。",
    )


def allow_changes_text(say: Wording) -> str:
    return say("If that is intended, add --allow-changes.", "如果这是有意为之，请加上 --allow-changes。")
