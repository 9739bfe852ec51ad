"""A run's cost in sentences and tables."""

from pathlib import Path

from rich.console import Console

from chaosbench.api.cost.result import COUNTS, UNKNOWN, Costs, Grouping, Spend
from chaosbench.report.conclusion import Table
from chaosbench.report.terminal.printing import print_line, print_table
from chaosbench.report.words.wording import Language, Wording
from chaosbench.scenario.user import USER_USAGE
from chaosbench.trace.usage import JUDGE_USAGE

_MOST_ROWS = 31
_COSTLIEST = 10
_GROUPINGS = {"session": "会话", "day": "日期", "model": "模型", "version": "版本"}
_ROLES = {JUDGE_USAGE: ("the judge", "评审模型"), USER_USAGE: ("the simulated user", "模拟用户")}
_COUNTS = {"input": "输入", "cached": "缓存命中", "cache_written": "缓存写入", "output": "输出", "reasoning": "推理"}


def headline(total: Spend, say: Wording) -> str:
    if not total.calls:
        return say(
            "Cost is not measured: no session in this run shows a model call.",
            "未测得费用：这次运行的会话中都没有模型调用。",
        )
    return say(
        f"Cost: {_dollars(total, say)}. Model calls: {total.calls:,}. Sessions: {total.sessions:,}.",
        f"费用：{_dollars(total, say)}。共 {total.calls:,} 次模型调用，{total.sessions:,} 个会话。",
    )


def table(costs: Costs, grouping: Grouping, say: Wording) -> Table:
    groups, by = costs.groups[grouping], say(grouping, _GROUPINGS[grouping])
    used = [count for count in COUNTS if getattr(costs.total.tokens, count)]
    tokens = [say(count.replace("_", " "), _COUNTS[count]) for count in used]
    header = [by, *say.columns("sessions|calls", "会话数|调用次数"), *tokens, say("cost", "费用")]
    shown = list(groups.items())[-_MOST_ROWS:] if grouping == "day" else list(groups.items())[:_COSTLIEST]
    rows = [
        [_name(name, say), f"{spend.sessions:,}", f"{spend.calls:,}"]
        + [f"{getattr(spend.tokens, count):,}" if spend.is_metered else "-" for count in used]
        + [_dollars(spend, say)]
        for name, spend in shown
    ]
    title = say(f"By {by}", f"按{by}")
    if len(groups) > len(rows):
        title += say(
            f" ({len(rows)} of {len(groups):,}; --csv writes all)",
            f"（共 {len(groups):,} 项，显示 {len(rows)} 项；--csv 可导出全部）",
        )
    return Table(title, header, rows)


def gaps(costs: Costs, say: Wording) -> list[str]:
    """What the figures leave out."""
    lines = []
    for key, spend in costs.apart.items():
        who, tokens, cost = say(*_ROLES[key]), spend.tokens.input + spend.tokens.output, _dollars(spend, say)
        lines.append(
            say(f"Apart from that, {who}: {tokens:,} tokens, {cost}.", f"另有{who}：{tokens:,} 个 token，{cost}。")
        )
    if tokens := costs.reused.tokens:
        lines.append(
            say(
                f"Of all this, {tokens:,} tokens came from kept replies, and were not paid for again.",
                f"其中 {tokens:,} 个 token 来自保存的回复，没有再次付费。",
            )
        )
    if models := say.listing([_name(model, say) for model in sorted(costs.unpriced_models)[:_MOST_ROWS]]):
        lines.append(
            say(
                f"Unpriced: {models}. Add them under `prices` in a scenario, and pass it with --scenario.",
                f"未定价的模型：{models}。请在场景的 `prices` 中补上价格，再用 --scenario 传入。",
            )
        )
    if calls := costs.total.unmetered_calls:
        lines.append(
            say(
                f"Model calls that gave no usage, and so have no cost: {calls:,}.",
                f"有 {calls:,} 次模型调用没有返回用量，无法计算费用。",
            )
        )
    if sessions := costs.sessions_without_calls:
        lines.append(
            say(
                f"Sessions left out for showing no model call: {sessions:,}.",
                f"有 {sessions:,} 个会话没有模型调用，未计入。",
            )
        )
    return lines


def _name(name: str, say: Wording) -> str:
    return say(name, "未知") if name == UNKNOWN else name


def _dollars(spend: Spend, say: Wording) -> str:
    amount = f"${spend.priced_usd:,.{2 if spend.priced_usd >= 1 else 4 if spend.priced_usd >= 0.01 else 6}f}"
    if spend.cost_usd is not None:
        return amount
    gap = say("unpriced", "未定价") if spend.unpriced_calls else say("unmetered", "未计量")
    return f"{amount} + {gap}{say('', '部分')}" if spend.priced_usd else gap


def print_costs(console: Console, costs: Costs, csv: Path | None = None, lang: Language = "en") -> None:
    say = Wording(lang)
    print_line(console, headline(costs.total, say), "bold" if costs.total.calls else "")
    if costs.total.calls:
        for grouping in costs.groups:
            print_table(console, table(costs, grouping, say))
        console.print()
        remark = say(
            "Input includes the cached tokens, and output the reasoning ones.",
            "用量以 token 计；输入含缓存部分，输出含推理部分。",
        )
        print_line(console, remark, "dim")
        for gap in gaps(costs, say):
            print_line(console, gap)
    if csv:
        print_line(console, say(f"Wrote {csv}", f"已写入 {csv}"))
