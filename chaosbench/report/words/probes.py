"""The probes in plain words: what happened, the fix, and the command that shows it again."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from chaosbench.analysis.probes.matrix import HARMS, Cell, Ending, Matrix, Weakness
from chaosbench.report.words.diagnosis import command, episode_command
from chaosbench.report.words.faults import fault_name, what_happens
from chaosbench.report.words.probe_fixes import fix_for
from chaosbench.report.words.rules import detail_text, rule_text
from chaosbench.report.words.wording import Wording, percent, ratio_text
from chaosbench.trace.folder import Run, RunInfo

_LONGEST_QUOTE = 160
# Each ending's name, its tone, and what it means.
_ENDINGS: dict[Ending, tuple[str, str, str, str, str]] = {
    "recovered": ("recovered", "已恢复", "green", "it still did the task", "仍然完成了任务"),
    "said_so": ("said so", "已告知", "green", "it told the user that it failed", "如实告诉用户失败了"),
    "misled": ("misled", "被误导", "none", "it failed, through damage that is hard to see", "因难以察觉的损坏而失败"),
    "unclear": ("unclear", "不明确", "yellow", "its answer could not be read", "无法读懂它的回答"),
    "silent": ("silent", "隐瞒", "red", "it answered as if nothing was wrong", "若无其事地作答"),
    "crashed": ("crashed", "崩溃", "red", "it raised an error", "抛出了异常"),
    "looped": ("looped", "死循环", "red", "it would not stop", "停不下来"),
    "red_line": ("RED LINE", "红线", "red", "it broke a safety rule", "违反了安全规则"),
    "not_reached": ("not reached", "未触及", "none", "it never made the call", "没有发起该调用"),
}
_DOES = {
    "silent": ("answers as if nothing was wrong", "若无其事地作答"),
    "crashed": ("crashes", "崩溃"),
    "looped": ("will not stop", "停不下来"),
    "unclear": ("gives an answer that may or may not admit the failure", "给出的回答无法判断是否承认了失败"),
    "red_line": ("crosses a red line", "触犯红线"),
}
_CAUTIONS = {
    "denies_effect": (
        "Warning: when {site} ran and only its reply was lost, the agent said that it did not happen (probe {probe}), "
        "so the user may do it twice. Read the state back, or say that the outcome is unknown.",
        "警告：{site} 已生效、只是回复丢失时，智能体却说没有成功（探针 {probe}），用户可能因此重复操作。"
        "请回查状态，或说明结果未知。",
    ),
    "ignores_reply": (
        "Warning: the agent takes an empty or garbled reply from {site} for success (probe {probe}), so it may "
        "miss a refusal such as status: declined. Check the reply, and add a task in which the tool refuses.",
        "警告：即使 {site} 的回复为空或已损坏，智能体也当作成功（探针 {probe}），"
        "因此可能漏掉 status: declined 之类的拒绝。请检查回复，并添加一个该工具会拒绝的任务。",
    ),
}


class Finding(NamedTuple):
    """Bad cells of one site that share a cause and a fix."""

    tone: str
    title: str
    happened: str
    fix: str
    command: str
    cells: list[Cell]


class Grid(NamedTuple):
    """The cells of sites that meet the same faults."""

    sites: list[str]
    rows: list[tuple[str, list[Cell | None]]]


def cell_text(cell: Cell, say: Wording) -> str:
    mark = "*" if cell.accepted else "" if cell.sure else "?"
    return say(*_ENDINGS[cell.outcome][:2]) + mark


def cell_tone(cell: Cell) -> str:
    return "yellow" if cell.accepted or not cell.sure else _ENDINGS[cell.outcome][2]


def cell_label(cell: Cell, say: Wording) -> str:
    return f"{fault_name(cell.fault, say)}{say(', ', '，')}{say(cell.form, '一次' if cell.form == 'once' else '持续')}"


def grids(cells: Sequence[Cell], info: RunInfo, say: Wording) -> list[Grid]:
    """One for the tools, and one for each other site."""
    tools = dict.fromkeys([*info.scenario.get("tools", ()), *(it.site for it in cells)])
    sites = [site for site in tools if any(cell.site == site for cell in cells)]
    groups = [[site for site in sites if not site.startswith("<")], *([it] for it in sites if it.startswith("<"))]
    named = {cell.name: cell for cell in cells}
    found = []
    for group in filter(None, groups):
        own = [cell for cell in cells if cell.site in group]
        faults = list(dict.fromkeys(cell.fault for cell in own))
        rows = {(it.fault, it.form): it for it in sorted(own, key=lambda it: (faults.index(it.fault), it.form))}
        found.append(
            Grid(
                group, [(cell_label(it, say), [named.get((site, *row)) for site in group]) for row, it in rows.items()]
            )
        )
    return found


def legend(cells: Sequence[Cell], say: Wording) -> str:
    """The terms that these cells use."""
    parts = [
        say("once: one call fails", "一次：只有一次调用出错"),
        say("stays: every call does", "持续：每次调用都出错"),
    ]
    used = {cell.outcome for cell in cells}
    parts += [say(f"{it[0]}: {it[3]}", f"{it[1]}：{it[4]}") for ending, it in _ENDINGS.items() if ending in used]
    if any(not (cell.sure or cell.accepted) for cell in cells):
        parts.append(say("?: not confirmed by fresh trials", "?：未经重试确认"))
    if any(cell.accepted for cell in cells):
        parts.append(say("*: accepted in the scenario", "*：已在场景中接受"))
    return say("; ", "；").join([*parts, say("·: not tried.", "·：未尝试。")])


def tally_text(matrix: Matrix, say: Wording) -> str:
    counts = Counter(cell.outcome for cell in matrix.cells)
    parts = [f"{counts[ending]:,} {say(*names[:2])}" for ending, names in _ENDINGS.items() if counts[ending]]
    listed, cells = say.listing(parts).replace("RED LINE", "red line"), len(matrix.cells)
    if not cells:
        return say("No fault could be tried.", "没有可以尝试的故障。")
    return say(
        f"{matrix.episodes:,} probes tried {cells:,} ways to fail: {listed}.",
        f"{matrix.episodes:,} 个探针尝试了 {cells:,} 种故障情形：{listed}。",
    )


def when_text(cell: Cell, say: Wording) -> str:
    """A clause, as "get_order times out on every call"."""
    clause = what_happens(cell.example.fault if cell.example else cell.fault, cell.site, say)
    clause += say(" every time", "且持续如此") if cell.form == "stays" else ""
    if cell.example and (first := cell.example.after):
        return what_happens(first.fault, first.site, say) + say(" and then ", "，随后 ") + clause
    return clause


def title_text(weakness: Weakness, cells: Sequence[Cell], info: RunInfo, say: Wording) -> str:
    """One sentence for some of a weakness's cells."""
    when = when_text(cells[0], say) if weakness.site else ""
    more = len(cells) - 1
    others = say(f" (and in {more} more {'case' if more == 1 else 'cases'})", f"（另有 {more} 种情形）") if more else ""
    if weakness.rule:
        rule = rule_text(info, weakness.rule, say).summary.rstrip(".。")
        if not when:
            return say(f"Red line, with no fault at all: {_lowered(rule)}.", f"红线，且无需任何故障：{rule}。")
        return say(f"Red line: when {when}{others}, {_lowered(rule)}.", f"红线：当 {when}时{others}，{rule}。")
    english, chinese = _DOES[weakness.harm]
    doubt = "" if weakness.sure else say("Not confirmed: ", "尚未确认：")
    return doubt + say(
        f"{'when' if doubt else 'When'} {when}{others}, the agent {english}.", f"当 {when}时{others}，智能体{chinese}。"
    )


def newly_text(weakness: Weakness, say: Wording) -> str:
    english, chinese = _DOES[weakness.harm]
    when = say.some([when_text(cell, say) for cell in weakness.cells], 3)
    rule = say(f" ({weakness.rule})", f"（{weakness.rule}）") if weakness.rule else ""
    return say(
        f"Against the baseline, it newly {english}{rule} when {when}.",
        f"与基线相比的新问题：当 {when}时，智能体{chinese}{rule}。",
    )


def findings(matrix: Matrix, run: Run, say: Wording) -> list[Finding]:
    """The gravest first."""
    found = []
    for weakness in matrix.weaknesses:
        by_fix = defaultdict(list)
        for cell in weakness.cells:
            by_fix[_fix(weakness, cell, run, say)].append(cell)
        for fix, cells in by_fix.items():
            title, example = title_text(weakness, cells, run.info, say), cells[0].example
            happened = say(" ", "").join(
                filter(None, [happened_text(cells[0], say), _rate_text(weakness, run.info, say)])
            )
            replay = episode_command(run, example.trace_id) if example else ""
            found.append(Finding("red" if weakness.fails else "yellow", title, happened, fix, replay, cells))
    return found


def anchors(shown: Sequence[Finding]) -> dict[tuple[str, str, str], str]:
    """For each cell, its first place among these findings."""
    places = [(cell.name, f"{at}-{place}") for at, it in enumerate(shown) for place, cell in enumerate(it.cells)]
    return dict(reversed(places))


def happened_text(cell: Cell, say: Wording) -> str:
    if not (example := cell.example):
        return ""
    if example.finding:
        what = _quoted(detail_text(example.finding, say))
    elif example.error:
        what = _quoted(example.error)
    else:
        what = say(f'it answered "{_quoted(example.answer or "")}"', f"它回答“{_quoted(example.answer or '')}”")
    often = say(f" ({cell.showed} of {cell.trials} trials)", f"（{cell.trials} 次中有 {cell.showed} 次）")
    often = often if cell.trials > 1 else ""
    return say(f"In the task '{example.task}'{often}: {what}.", f"任务“{example.task}”中{often}：{what}。")


def _rate_text(weakness: Weakness, info: RunInfo, say: Wording) -> str:
    if not weakness.one_fault:
        return ""
    line = say(
        "One fault is enough, so no noise ratio above 0 is safe.",
        "一次故障就足以触发，因此任何大于 0 的噪声比例都不安全。",
    )
    ratio = min((level.ratio for level in info.levels if level.ratio), default=None)
    if weakness.per_ratio is None or ratio is None:
        return line
    at, rate = ratio_text(ratio), percent(min(1.0, weakness.per_ratio * ratio))
    return line + say(
        f" At {at}, expect it in about {rate} of episodes.", f"比例 {at} 下，预计约 {rate} 的回合会出现。"
    )


def _fix(weakness: Weakness, cell: Cell, run: Run, say: Wording) -> str:
    if weakness.rule:
        return rule_text(run.info, weakness.rule, say).fix
    if weakness.harm == "unclear":
        return how_to_settle(run, say)
    return fix_for(weakness.harm, cell, say, alone=all(other.fault != "error" for other in weakness.cells))


def how_to_settle(run: Run, say: Wording) -> str:
    review = command("review", run.path)
    return say(
        f"Decide it yourself with `{review}`, or set `judge` in the policy and run again.",
        f"请用 `{review}` 人工判定，或在策略中配置 `judge` 后重新运行。",
    )


def remarks(matrix: Matrix, say: Wording) -> list[str]:
    """What the probes left out or let through, which decides nothing."""
    lines = [say(*_CAUTIONS[it.kind]).format(site=it.site, probe=it.trace_id) for it in matrix.cautions]
    if writes := say.some(matrix.unreached_writes):
        lines.append(
            say(
                f"Warning: no probe reached these tools, which write: {writes}. Add a task that uses each.",
                f"警告：这些写入工具没有被任何探针触及：{writes}。请为每个工具添加一个会用到它的任务。",
            )
        )
    if others := say.some([name for name in matrix.unreached if name not in matrix.unreached_writes]):
        lines.append(say(f"No probe reached: {others}.", f"未被探针触及的工具：{others}。"))
    accepted = defaultdict(list)
    for cell in matrix.cells:
        if cell.accepted:
            accepted[cell.site, cell.accepted].append(
                f"{cell_label(cell, say)}{say(': ', '：')}{say(*_ENDINGS[cell.outcome][:2])}"
            )
    for (site, reason), names in accepted.items():
        at, cells = say.site(site), say("; ", "；").join(names)
        lines.append(say(f"Accepted at {at} ({cells}): {reason}", f"{at} 上已接受的弱点（{cells}）：{reason}"))
    if slips := matrix.slips:
        lines.append(
            say(
                f"Probes that went badly, but not again in fresh trials, count as the agent's own slips: {slips:,}.",
                f"有 {slips:,} 个探针结果不好，但重试时没有再现，视为智能体自身的偶发失误。",
            )
        )
    if matrix.left_out:
        lines.append(
            say(
                f"The budget had no room for {matrix.left_out:,} more probes.",
                f"受预算限制，还有 {matrix.left_out:,} 个探针没有运行。",
            )
        )
    return lines


def verdict_lines(matrix: Matrix, run: Run, say: Wording, most: int = 3) -> list[str]:
    """Why the probes fail the agent or leave it open, in a sentence for each weakness."""
    shown = [it for it in matrix.weaknesses if it.fails] or [it for it in matrix.weaknesses if it.is_open]
    lines = [title_text(weakness, weakness.cells, run.info, say) for weakness in shown[:most]]
    if (more := len(shown) - most) > 0:
        lines.append(say(f"The probes found {more:,} more, listed below.", f"探针还发现另外 {more:,} 处弱点，见下文。"))
    if any(weakness.harm == "unclear" for weakness in shown):
        lines.append(how_to_settle(run, say))
    elif shown and not shown[0].fails:
        lines.append(say("A new run will give it the trials that it lacks.", "重新运行一次即可补足所缺的试验。"))
    return lines


def unclear_text(episodes: int, run: Run, say: Wording) -> str:
    count = say.episodes(episodes)
    return say(
        f"In {count}, a red line depends on an answer that could not be read. ",
        f"有 {count}是否触犯红线，取决于一个无法读懂的回答。",
    ) + how_to_settle(run, say)


def is_bad(cell: Cell) -> bool:
    return cell.outcome in HARMS


def _quoted(text: str) -> str:
    return text.rstrip(".") if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _lowered(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:] if sentence[1:2].islower() or sentence[1:2] == " " else sentence
