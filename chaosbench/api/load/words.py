"""A load test's answer in sentences and tables."""

from itertools import zip_longest

from chaosbench.api.load.measures import LATE_MS, LoadLevel, LoadSettings
from chaosbench.api.load.result import LevelAssessment, LoadAssessment
from chaosbench.report.conclusion import Table
from chaosbench.report.words.wording import NOT_MEASURED, Wording, amount, level_label, percent

Labelled = list[tuple[str, LevelAssessment]]

_OUTAGE_KINDS = {
    "down": ("fails every call", "的所有调用都失败"),
    "stall": ("answers no call until the end", "的调用要等到故障结束才得到应答"),
    "brownout": ("is slow, and may fail calls", "变慢，调用也可能失败"),
    "flapping": ("goes down and comes back in turns", "时好时坏"),
}


def headline(test: LoadAssessment, say: Wording) -> str:
    highest, first = test.highest_load, test.first_to_give
    if highest is None:
        holds = say("No tested load is shown to hold", "没有任何已测负载被证实达标")
    else:
        load = _load(test, highest, say)
        holds = say(f"All thresholds hold up to {load}", f"直到{load}，所有阈值都达标")
    if first is None:
        sentence = holds + say(", the highest load tested.", "，这也是已测的最高负载。")
    else:
        where = _where(test, first, say)
        sentence = say(
            f"{holds}; at {where}, {_what_gives(first, say)}.", f"{holds}；{where}时，{_what_gives(first, say)}。"
        )
    return f"GATE {test.verdict.upper()}: {sentence}" if test.settings.gate else sentence


def _load(test: LoadAssessment, load: float, say: Wording) -> str:
    if test.levels[0].level.rate:
        return say(f"{load:g} episodes/s", f"每秒 {load:g} 个回合")
    return say(f"{load:g} at once", f"并发 {load:g} 个回合")


def _where(test: LoadAssessment, assessed: LevelAssessment, say: Wording) -> str:
    ratio = assessed.level.ratio
    return _load(test, assessed.load, say) + (say(f" with noise {ratio:g}", f"、噪声比例 {ratio:g} ") if ratio else "")


def _what_gives(assessed: LevelAssessment, say: Wording) -> str:
    check = assessed.culprit
    if not assessed.measured.valid and not (check and check.witness):
        if assessed.measured.late_share is None:
            return say("no episode was measured", "没有测到任何回合")
        if assessed.measured.lost_workers:
            return say("the agent took its worker down, so the level is invalid", "智能体拖垮了工作进程，该档位无效")
        return say("the generator fell behind, so the level is invalid", "负载发生器没有跟上，该档位无效")
    if assessed.measured.recovered is False and not (check and check.status == "failed"):
        return say("success stays down after the outage", "故障结束后成功率没有恢复")
    if assessed.measured.unmet_outages and not (check and check.status == "failed"):
        sites = say.listing([say.site(site) for site in assessed.measured.unmet_outages])
        return say(f"no call met the outage of {sites}", f"没有调用遇到 {sites} 的故障")
    if check is None:
        return say("the run has problems", "本次运行有问题")
    name = say.name(check.metric)
    if check.witness:
        return say(f"a red line is crossed: {name.lower()}", f"触碰了红线“{name}”")
    if check.status == "unmeasured":
        return say(f"{name.lower()} was not measured", f"{name}未测量")
    value, threshold = amount(check.metric, check.estimate.value, 3), say.threshold(check.metric, check.threshold)
    if check.status == "failed":
        return say(
            f"{name.lower()} gives way first ({value}, against {threshold})",
            f"{name}最先失守（{value}，要求 {threshold}）",
        )
    return say(
        f"{name.lower()} is too close to call ({value}, against {threshold})",
        f"{name}尚无法判定（{value}，要求 {threshold}）",
    )


def reasons(test: LoadAssessment, say: Wording) -> list[str]:
    lines = _outages(test.settings, say)
    for assessed in test.levels:
        measured, where = assessed.measured, _where(test, assessed, say)
        if not measured.valid and (lost := measured.lost_workers):
            lines.append(
                say(
                    f"At {where}, the agent ended or blocked its process in {say.episodes(lost)}, which held up the "
                    "others. Fix that first.",
                    f"{where}时，智能体在 {say.episodes(lost)}中终止或阻塞了所在进程，拖慢了其他回合。请先修复这一点。",
                )
            )
        elif not measured.valid and measured.late_share:
            late = percent(measured.late_share)
            lines.append(
                say(
                    f"At {where}, {late} of episodes started over {LATE_MS:g} ms late, so the level is invalid and "
                    "says nothing about the agent. Add --workers, lower the rate, or keep blocking code off the loop.",
                    f"{where}时，{late} 的回合晚启动超过 {LATE_MS:g} 毫秒，该档位无效，不能用来评价智能体。"
                    "请增加 --workers、降低速率，或不要在事件循环中阻塞。",
                )
            )
        elif measured.valid and measured.unmet_outages:
            sites = say.listing([say.site(site) for site in measured.unmet_outages])
            lines.append(
                say(
                    f"At {where}, no call met the outage of {sites}, so this level has not passed it. If a breaker was "
                    "still open from the level before, run this load alone. If not, lengthen the outage or add a task "
                    "that calls it.",
                    f"{where}时，没有调用遇到 {sites} 的故障，因此该档位不能算通过。如果是上一档位的熔断器仍未闭合，"
                    "请单独运行这一负载；否则请延长故障时间，或添加会调用它的任务。",
                )
            )
        elif measured.valid and test.settings.outages:
            lines.append(_through_the_outage(measured, where, say))
    return lines


def _outages(settings: LoadSettings, say: Wording) -> list[str]:
    lines = []
    for (site, start, end), kind in zip_longest(settings.outages, settings.outage_kinds):
        name, what = say.site(site), say(*_OUTAGE_KINDS.get(kind, ("has an outage", "发生故障")))
        lines.append(
            say(
                f"From second {start:g} to second {end:g} of each level, {name} {what}.",
                f"每个档位的第 {start:g} 秒至第 {end:g} 秒，{name} {what}。",
            )
        )
    return lines


def _through_the_outage(measured: LoadLevel, where: str, say: Wording) -> str:
    during = say("success was not measured in the outage", "故障期间未测得成功率")
    if measured.success_in_outage is not None:
        share = percent(measured.success_in_outage)
        during = say(f"{share} of episodes succeeded in the outage", f"故障期间 {share} 的回合成功")
    if measured.recovered is None:
        after = say("no episode after it could show a recovery", "其后没有回合可以说明是否恢复")
    elif not measured.recovered:
        after = say("the system stays down after the outage ends", "故障结束后系统仍未恢复")
        if (storm := measured.retry_amplification or 0) > 1.5:
            after += say(f". Retries multiply its calls by {storm:.1f}", f"。重试使调用量变为 {storm:.1f} 倍")
    elif seconds := measured.recovery_s:
        after = say(f"success was back {seconds:.3g} s after it ended", f"故障结束 {seconds:.3g} 秒后成功率恢复")
    else:
        after = say("success was as usual as soon as it ended", "故障一结束成功率即为正常水平")
    return say(f"At {where}, {during}, and {after}.", f"{where}时，{during}，{after}。")


def tables(test: LoadAssessment, say: Wording) -> list[Table]:
    labelled = [(level_label(assessed.level), assessed) for assessed in test.levels]
    made = (make(labelled, say) for make in (_load_table, _retries_table, _fallbacks_table, _tools_table))
    return [table for table in made if table.rows]


def _load_table(levels: Labelled, say: Wording) -> Table:
    header = say.columns("load|offered/s|achieved/s|p50|p95|p99|thresholds", "负载|施加/秒|达到/秒|p50|p95|p99|阈值")
    rows = [
        [
            label,
            _figure(level.measured.offered_rate),
            _figure(level.measured.achieved_rate),
            *map(_duration, level.measured.latency_ms.values()),
            standing(level, say),
        ]
        for label, level in levels
    ]
    return Table(say("Load", "负载"), header, rows)


def _retries_table(levels: Labelled, say: Wording) -> Table:
    header = say.columns("load|calls × clean|Retry-After kept|recovery", "负载|调用放大|遵守 Retry-After|恢复用时")
    rows = []
    for label, level in levels:
        measured = level.measured
        recovery = say("stays down", "未恢复") if measured.recovered is False else _figure(measured.recovery_s, "s")
        rows.append([label, _figure(measured.retry_amplification), _share(measured.retry_after_honoured), recovery])
    return Table(say("Retries", "重试"), header, rows)


def _fallbacks_table(levels: Labelled, say: Wording) -> Table:
    header = say.columns("load|fallback|served|failover|first answer", "负载|备用|承接|切换用时|首次应答")
    rows = [
        [
            label,
            f"{say.site(name)} → {say.site(use.fallback)}",
            _share(use.share),
            _duration(use.failover_ms),
            _figure(use.first_answer_s, "s"),
        ]
        for label, level in levels
        for name, use in level.measured.fallbacks.items()
    ]
    return Table(say("Fallbacks", "备用工具"), header, rows)


def _tools_table(levels: Labelled, say: Wording) -> Table:
    header = say.columns("load|tool|refused|peak/s|peak at once", "负载|工具|被拒|峰值/秒|峰值并发")
    rows = [
        [
            label,
            say.site(name),
            f"{tool.refusals:,} / {tool.calls:,}",
            f"{tool.peak_per_second:,}",
            f"{tool.peak_in_flight:,}",
        ]
        for label, level in levels
        for name, tool in level.measured.tools.items()
    ]
    return Table(say("Tools", "工具"), header, rows)


def standing(assessed: LevelAssessment, say: Wording) -> str:
    if assessed.verdict == "inconclusive":
        return say("unsure", "无法判定") if assessed.measured.valid else say("invalid", "无效")
    return say("hold", "达标") if assessed.verdict == "passed" else say("broken", "失守")


def _figure(value: float | None, unit: str = "") -> str:
    return NOT_MEASURED if value is None else f"{value:,.{1 if value >= 10 else 2}f}{unit}"


def _share(value: float | None) -> str:
    return NOT_MEASURED if value is None else percent(value)


def _duration(milliseconds: float | None) -> str:
    return amount("latency_p95_ms", milliseconds)
