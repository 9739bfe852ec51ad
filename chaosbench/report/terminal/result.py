"""A run's result on the terminal."""

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.metrics import METRICS
from chaosbench.analysis.summary import Summary
from chaosbench.report.conclusion import Conclusion, Table
from chaosbench.report.terminal.matrix import print_matrix
from chaosbench.report.terminal.printing import print_command, print_heading, print_line, print_table
from chaosbench.report.words.advice import first_cause_and_fix
from chaosbench.report.words.diagnosis import (
    caveats,
    command,
    group_title,
    group_triggers,
    red_lines,
    terms,
)
from chaosbench.report.words.printable import one_line, printable
from chaosbench.report.words.summary import (
    crossing_text,
    delivered,
    first_sentence,
    in_breaking_order,
    is_past,
    levels_shown,
    measured,
    problem_text,
    severity,
    standing,
)
from chaosbench.report.words.wording import NOT_MEASURED, Language, Wording, amount, level_label, number, percent
from chaosbench.trace.folder import DERIVED_FILES, RunKind

_MOST_PROBLEMS = 5
_MOST_GROUPS = 3

Row = tuple[str, list[tuple[str, str]]]  # a label, and each level's text and style


def print_result(
    console: Console, analysis: Analysis, conclusion: Conclusion, lang: Language = "en", *, brief: bool = False
) -> None:
    """`brief` leaves the figures that hold, and the table by level, to `chaosbench show`."""
    say, summary = Wording(lang), analysis.summary
    brief = brief and summary.kind in (RunKind.SWEEP, RunKind.GATE, RunKind.PROBE)
    headline = _headline(summary, conclusion, say, console.is_terminal)
    print_line(console, headline)
    said = first_cause_and_fix(analysis, say) if conclusion.headline is None else (None, None)
    _print_cause_and_fix(console, *said, say, indent=2)
    for reason in conclusion.reasons:
        print_line(console, reason, indent=2)
    _print_problems(console, summary, say)
    print_matrix(console, analysis, say, brief=brief)
    _print_red_lines(console, analysis, say, said, brief)
    if not brief or not (summary.health == "red" or summary.kind is RunKind.PROBE):
        _print_groups(console, analysis, say)
    for table in conclusion.tables:
        print_table(console, table)
    if conclusion.headline is None:
        _print_crossings(console, summary, say, brief)
    if measured(summary) and not brief:
        _print_levels(console, analysis, say)
    console.print()
    print_line(console, say(" ", "").join(terms(summary, say)), "dim")
    if summary.unmeasured and summary.kind is not RunKind.PROBE:
        names = [say(metric, say.name(metric)) for metric in summary.unmeasured]
        print_line(console, say("Not measured: ", "未测量：") + say.listing(names), "dim")
    if summary.policy_version != "default":
        print_line(console, one_line(say("Policy: ", "策略版本：") + summary.policy_version))
    for caveat in caveats(analysis, say):
        print_line(console, one_line(caveat))
    if console.is_terminal:  # the first line has scrolled away by now
        console.print()
        print_line(console, headline)
    _print_files(console, analysis, say, brief)


def _headline(summary: Summary, conclusion: Conclusion, say: Wording, in_colour: bool) -> Text:
    tone, word = standing(summary, conclusion)
    headline = printable(conclusion.headline or first_sentence(summary, say))
    if word != summary.health:  # a gate's headline starts with its verdict
        return Text(headline, f"bold {tone}")
    name = say.name(word).upper()
    return Text.assemble((f" {name} ", f"bold reverse {tone}") if in_colour else f"[{name}]", " ", (headline, "bold"))


def _print_problems(console: Console, summary: Summary, say: Wording) -> None:
    if summary.problems:
        print_heading(console, say("Problems", "问题"), "bold yellow")
    for problem in summary.problems[:_MOST_PROBLEMS]:
        print_line(console, one_line(problem_text(problem, say)), indent=2)
    if (more := len(summary.problems) - _MOST_PROBLEMS) > 0:
        print_line(console, say(f"... and {more} more in summary.json", f"另有 {more} 个，见 summary.json"), indent=2)


def _print_cause_and_fix(console: Console, cause: str | None, fix: str | None, say: Wording, indent: int) -> None:
    for label, text in ((say("Why: ", "原因："), cause), (say("Fix: ", "修复："), fix)):
        if text:
            print_line(console, Text.assemble((label, "dim"), one_line(text)), indent=indent)


def _print_red_lines(
    console: Console, analysis: Analysis, say: Wording, said: tuple[str | None, str | None], brief: bool
) -> None:
    """`said` is the cause and the fix that stand under the headline already."""
    lines = red_lines(analysis.run, analysis.summary, say)
    if brief and (matrix := analysis.summary.probes):  # which has told of its own
        lines = [line for line in lines if all(line.rule != weakness.rule for weakness in matrix.weaknesses)]
    if lines:
        print_heading(console, say("Red lines", "红线"), "bold red")
    for line in lines:
        title = Text.assemble((one_line(line.summary), "bold"), say(f" ({line.extent})", f"（{line.extent}）"))
        print_line(console, title, indent=2)
        if (line.cause, line.fix) != said:
            _print_cause_and_fix(console, line.cause, line.fix, say, indent=4)
        print_command(console, line.command, indent=4)


def _print_groups(console: Console, analysis: Analysis, say: Wording) -> None:
    groups = [cause for cause in analysis.summary.causes if cause.kind not in ("veto", "flagged")][:_MOST_GROUPS]
    if groups:
        print_heading(console, say("Commonest failures", "最常见的失败"))
    for cause in groups:
        title, episodes = one_line(group_title(analysis.run.info, cause, say)), say.episodes(cause.count)
        extent = say(f" ({episodes}, such as {cause.example})", f"（{episodes}，例如 {cause.example}）")
        print_line(console, Text.assemble((title, "bold"), one_line(extent)), indent=2)
        if not analysis.run.info.kind.is_production and (met := say.listing(group_triggers(cause, say)[:2])):
            print_line(console, Text.assemble((say("Met: ", "遇到："), "dim"), one_line(met)), indent=4)


def _print_crossings(console: Console, summary: Summary, say: Wording, brief: bool) -> None:
    rows = [
        [
            say(metric, f"{say.name(metric)}（{metric}）"),
            say.threshold(metric, summary.thresholds[metric]),
            crossing_text(summary.crossings[metric], say),
        ]
        for metric in in_breaking_order(summary)
        if not brief or metric == "success_rate" or severity(summary, metric) != "green"
    ]
    if rows:
        header = [say("metric", "指标"), say("threshold", "阈值"), say("ratio (95% interval)", "比例（95% 区间）")]
        print_table(console, Table(say("Crossings", "交叉点"), header, rows))


def _print_levels(console: Console, analysis: Analysis, say: Wording) -> None:
    summary = analysis.summary
    count = len(summary.levels)
    shown = levels_shown(summary)
    planned, levels = [analysis.run.info.levels[at] for at in shown], [summary.levels[at] for at in shown]
    under_load = any(level.rate or level.concurrency for level in planned)
    corner = say("load", "负载") if under_load else say("noise ratio", "噪声比例")
    rows: list[Row] = [(corner, [(level_label(level), "dim") for level in planned])]
    for metric in measured(summary):
        if METRICS[metric].dimension == "safety" and not any(level.metrics[metric].value for level in summary.levels):
            continue  # a row of zeros says no more than the crossings do
        style = "red" if severity(summary, metric) == "red" else "yellow"
        is_rate = METRICS[metric].kind == "rate"
        values = [level.metrics[metric].value for level in levels]
        texts = [_points(value) if is_rate else amount(metric, value) for value in values]
        styles = [style if is_past(summary, metric, level) else "" for level in levels]
        rows.append((say.name(metric) + " %" * is_rate, list(zip(texts, styles, strict=True))))
    if any(level.opportunities for level in levels):
        shares = [_points(delivered(level)) for level in levels]
        rows.append((say("Faults delivered %", "实际故障 %"), [(share, "dim") for share in shares]))
    rows.append((say("Episodes", "回合数"), [(number(level.episodes, 1), "dim") for level in levels]))
    title = say("By level (* past its threshold)", "各档位（* 表示越过阈值）")
    if len(shown) < count:
        title += say(f", {len(shown)} of {count}", f"，共 {count} 档，显示 {len(shown)} 档")
    print_heading(console, title)
    _print_grid(console, rows)


def _points(share: float | None) -> str:
    """A percentage in as few cells as it can be."""
    return NOT_MEASURED if share is None else percent(share, 1 if share < 0.01 else 2).removesuffix("%")


def _print_grid(console: Console, rows: list[Row]) -> None:
    """Levels that don't fit across the terminal go into further blocks."""
    label_width = 2 + max(cell_len(label) for label, _ in rows)
    widths = [1 + max(len(cells[column][0]) for _, cells in rows) for column in range(len(rows[0][1]))]
    blocks: list[list[int]] = [[]]
    for column, width in enumerate(widths):
        if blocks[-1] and label_width + sum(widths[other] + 1 for other in blocks[-1]) + width + 1 > console.width:
            blocks.append([])
        blocks[-1].append(column)
    for block in blocks:
        if block is not blocks[0]:
            console.print()
        for label, cells in rows:
            line = Text(f"  {label}", "dim" if cells[0][1] == "dim" else "")
            line.align("left", label_width)
            for column in block:
                text, style = cells[column]
                line.append(text.rjust(widths[column]) + ("*" if style in ("red", "yellow") else " "), style)
            line.rstrip()
            console.print(line, soft_wrap=True)


def _print_files(console: Console, analysis: Analysis, say: Wording, brief: bool) -> None:
    path = analysis.run.path
    if present := [name for name in (*DERIVED_FILES, "episodes.jsonl") if (path / name).exists()]:
        console.print(Text.assemble(say("Open ", "打开 "), (one_line(str(path / present[0])), "cyan")), soft_wrap=True)
    if brief:
        figures = say("Every figure, by level: ", "各档位的全部数据：") + command("show", path)
        console.print(Text(one_line(figures), "dim"), soft_wrap=True)
    elif beside := say.listing(present[1:]):
        print_line(console, say(f"Beside it: {beside}", f"同一目录下还有：{beside}"), "dim")
