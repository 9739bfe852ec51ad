"""What a sweep adds to the common report: for an adaptive one, what it reached and what more would cost."""

from shlex import quote

import msgspec
from msgspec import Struct

from chaosbench.analysis.analyse import Analysis
from chaosbench.api.sweep.adaptive import AdaptiveSettings, Stop, evidence_of
from chaosbench.api.sweep.budget import Spending
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording, amount, ratio_text
from chaosbench.stats.planning import episodes_to_reach

_LIMITS = {
    "episodes": ("its budget of episodes", "回合预算", "--max-episodes"),
    "tokens": ("its budget of tokens", "Token 预算", "--max-tokens"),
    "usd": ("its budget in dollars", "费用预算", "--max-usd"),
}


class Reached(Struct, kw_only=True):
    """`adaptive` in summary.json."""

    precision: float
    stopped_by: Stop | None
    spent: Spending | None  # with the probes; None if it was cut off
    probe_episodes: int | None
    reached: float | None = None  # the furthest that an interval extends from its crossing
    widest: str | None = None  # that interval's metric
    may_share_state: bool = False  # the budget ended before a hint of it was followed up
    next_precision: float | None = None
    next_cost: Spending | None = None


def sweep_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    if not analysis.run.info.is_adaptive:
        return Conclusion(Exit.COULD_NOT_TELL if analysis.summary.problems else Exit.DONE)
    found = _reached(analysis)
    if found.reached is None and analysis.summary.health == "green":
        analysis.summary.health = "yellow"
    return Conclusion(
        Exit.COULD_NOT_TELL
        if analysis.summary.problems or found.reached is None or found.may_share_state
        else Exit.DONE,
        reasons=[_ending_text(found, say), *_going_on_text(found, str(analysis.run.path), say)],
        fields={"adaptive": msgspec.to_builtins(found)},
    )


def _reached(analysis: Analysis) -> Reached:
    settings = analysis.run.settings(AdaptiveSettings)
    at_levels = sum(level.episodes for level in analysis.summary.levels)
    found = Reached(
        precision=settings.precision,
        stopped_by=settings.stopped_by,
        spent=settings.spent,
        probe_episodes=settings.spent.episodes - at_levels if settings.spent else None,
    )
    evidence = evidence_of(analysis)
    if settings.stopped_by in (None, "problems") or not evidence or evidence.shared_state or not evidence.watched:
        return found
    if evidence.cells.ratios[-1] < settings.top:  # the budget ran out on the ladder
        return found
    found.may_share_state = bool(evidence.wants_a_second_look)
    widest = evidence.widest()
    found.reached = round(widest.reach, 4) if widest else 0.0
    if widest and found.reached:
        found.widest = widest.watched.metric
        found.next_precision = settings.precision if found.reached > settings.precision else _halved(found.reached)
    if found.spent and found.reached and found.next_precision:
        found.next_cost = found.spent.scaled_to(episodes_to_reach(found.next_precision, found.reached, at_levels))
    return found


def _halved(reached: float) -> float | None:
    return round(float(f"{reached / 2:.1g}"), 3) or None


def _spending_text(spending: Spending, say: Wording) -> str:
    parts = [say.episodes(spending.episodes)]
    if spending.tokens:
        parts.append(say(f"{spending.tokens:,} tokens", f"{spending.tokens:,} 个 Token"))
    if spending.usd:
        parts.append(amount("cost_usd", spending.usd, 3))
    return say.listing(parts)


def _ending_text(found: Reached, say: Wording) -> str:
    english, chinese = _outcome(found, say)
    if not found.spent:
        return say(english, chinese)
    spent = _spending_text(found.spent, say)
    if probes := found.probe_episodes:
        spent += say(f"; {probes:,} of the episodes were probes", f"；其中 {probes:,} 个回合是探针")
    return say(f"{english} Used: {spent}.", f"{chinese}已用：{spent}。")


def _outcome(found: Reached, say: Wording) -> tuple[str, str]:
    if found.stopped_by is None:
        return "The sweep was cut off. Finish it with --resume.", "扫描被中断。请用 --resume 继续。"
    if found.stopped_by == "problems":
        return (
            "The sweep stopped early, as more episodes won't fix its problems.",
            "运行存在问题，增加回合无济于事，扫描提前停止。",
        )
    if found.stopped_by == "shared_state":
        return (
            "The sweep stopped, as episodes that share state can't be narrowed down. Reset that state between "
            "episodes, or run each level once, in rising order, with --episodes.",
            "各回合共享状态，无法缩小区间，扫描已停止。请在回合之间重置该状态，或用 --episodes 从低到高逐档运行。",
        )
    english, chinese = "", ""
    if found.stopped_by in _LIMITS:
        limit = _LIMITS[found.stopped_by]
        english, chinese = f"The sweep stopped at {limit[0]}. ", f"扫描因{limit[1]}用尽而停止。"
    if found.may_share_state:
        english += "Episodes may share state, which would make its intervals wrong, and it was too small to tell. "
        chinese += "各回合可能共享状态，这会使区间不可信，而回合数太少，尚无法确认。"
    if found.reached is None:
        return f"{english}No crossing could be placed.", f"{chinese}未能确定任何交叉点。"
    if found.widest is None:
        return f"{english}No crossing is left to narrow.", f"{chinese}没有需要继续缩小的交叉点。"
    name, reached, asked = say.name(found.widest), ratio_text(found.reached), ratio_text(found.precision)
    return (
        f"{english}Precision: ±{reached} ({name.lower()} is the least sure), where ±{asked} was asked.",
        f"{chinese}精度：±{reached}（最不确定的是{name}），目标为 ±{asked}。",
    )


def _going_on_text(found: Reached, path: str, say: Wording) -> list[str]:
    options = f"--out {quote(path)} --resume"
    if found.next_precision and found.next_precision != found.precision:
        options += f" --precision {found.next_precision:g}"
    how = say(f"run the same command with {options}", f"在同一命令后加上 {options}")
    if found.stopped_by in _LIMITS:
        option = _LIMITS[found.stopped_by][2]
        if option == "--max-usd":
            option += say(" or limits.spend_usd", " 或 limits.spend_usd")
        how += say(f" and a higher {option}", f"，并调高 {option}")
    if found.next_precision and found.next_cost:
        target, cost = ratio_text(found.next_precision), _spending_text(found.next_cost, say)
        return [say(f"±{target} would take roughly another {cost}: {how}.", f"达到 ±{target} 大约还需 {cost}：{how}。")]
    return [say(f"To go on, {how}.", f"如需继续，请{how}。")] if found.stopped_by in _LIMITS else []
