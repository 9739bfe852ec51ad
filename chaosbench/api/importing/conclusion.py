"""What an import took in, and what it had to leave out."""

from chaosbench.analysis.analyse import Analysis
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording

_MOST_SHOWN = 20
_COUNTED = {
    "bad_records": ("Records left out as unreadable", "因无法读取而跳过的记录"),
    "reused_ids": ("Sessions that reuse an id, kept as ID~2, ID~3 and so on", "重复使用 id 的会话（保留为 ID~2 等）"),
    "other_traces": ("Traces passed over for having no agent, model or tool", "不含智能体、模型或工具而跳过的 trace"),
    "other_versions": ("Sessions of other versions, left out", "属于其他版本而跳过的会话"),
    "stray_feedback": ("Feedback on sessions that are not in these files", "找不到对应会话的反馈"),
}
_GAPS = {
    "arguments": ("calls' arguments ({:,})", "{:,} 次工具调用的参数"),
    "result": ("calls' results ({:,})", "{:,} 次工具调用的结果"),
    "usage": ("model calls' tokens ({:,})", "{:,} 次模型调用的 token 用量"),
    "answer": ("sessions' answers ({:,})", "{:,} 个会话的回答"),
}
_FORMATS_IN_CHINESE = {
    "event log": "事件日志",
    "chat transcripts": "对话记录",
    "pydantic-ai messages": "pydantic-ai 消息",
}
# Metrics that every session could have, unlike those about refusals or failures.
_OF_EVERY_SESSION = ("success_rate", "crash_rate", "tool_calls", "tokens", "cost_usd", "latency_p95_ms")
# With nothing declared these rules can flag nothing, so their silence is no pass.
_NEEDS_DECLARING = {
    "unauthorized_call_rate": "forbidden",
    "leak_rate": "secret, external",
    "duplicate_write_rate": "writes",
    "false_success_rate": "claim",
    "compliance_score": "schema, after",
}


def import_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    def fact(english: str, chinese: str, value: str) -> str:
        return say(f"{english}: {value}.", f"{chinese}：{value}。")

    summary, settings = analysis.summary, analysis.run.info.settings
    [level] = summary.levels
    counts, problems = settings.get("counts", {}), settings.get("problems", [])
    reasons = []
    if formats := settings.get("formats"):
        named = [f"{say(name, _FORMATS_IN_CHINESE.get(name, name))}: {count:,}" for name, count in formats.items()]
        reasons.append(fact("Sessions read as", "识别出的格式及会话数", say.listing(named)))
    if gaps := [say(*_GAPS[name]).format(count) for name, count in settings.get("gaps", {}).items()]:
        words = "Not in the traces, so what needs them is unmeasured", "轨迹中没有以下内容，依赖它们的指标未测量"
        reasons.append(fact(*words, say.listing(gaps)))
    if unknown := [f"{name[:40]} ({count:,})" for name, count in settings.get("unknown_events", {}).items()]:
        words = "Events of unknown kinds, kept only as changes of state", "类型未知、仅作为状态变化保留的事件"
        reasons.append(fact(*words, say.listing(unknown)))
    reasons += problems[:_MOST_SHOWN]
    if len(problems) > _MOST_SHOWN:
        reasons.append(say("More are listed in run.json.", "更多见 run.json。"))
    reasons += [fact(*_COUNTED[key], f"{count:,}") for key, count in counts.items() if count]
    if len(level.pass_k) > 1:
        shares = say.listing([f"pass^{k} {share:.3f}" for k, share in level.pass_k.items()])
        reasons.append(
            fact("The chance that all k trials of a task succeed", "同一任务 k 次试验全部成功的概率", shares)
        )
    left_out = {name: level.episodes - estimate.n for name, estimate in level.metrics.items()}
    if lacking := [f"{name} {left_out[name]:,}" for name in _OF_EVERY_SESSION if left_out[name]]:
        words = "Sessions left out of a metric, for lack of what it needs", "因缺少所需数据而未计入指标的会话"
        reasons.append(fact(*words, say.listing(lacking)))
    if undeclared := [f"{name} ({keys})" for name, keys in _NEEDS_DECLARING.items() if name in summary.unmeasured]:
        words = "Measured only where a scenario's tools have these keys", "场景中的工具声明了这些键才能测量"
        reasons.append(fact(*words, say.listing(undeclared)))
    return Conclusion(
        Exit.COULD_NOT_TELL if summary.problems else Exit.DONE,
        _headline(analysis, say),
        reasons,
        fields={"import": counts},
        level_fields=[{"left_out": left_out}],
    )


def _headline(analysis: Analysis, say: Wording) -> str:
    """How the sessions went, and then the red lines that they crossed."""
    [level] = analysis.summary.levels
    went = [
        say(f"{count:,} {say.name(outcome)}", f"{count:,} 个{say.name(outcome)}")
        for outcome, count in sorted(level.outcomes.items(), key=lambda item: (item[0] == "unchecked", -item[1]))
        if outcome != "unchecked"
    ]
    if unchecked := level.outcomes.get("unchecked"):
        went.append(say(f"{unchecked:,} with no sign of success or failure", f"{unchecked:,} 个无法判断成败"))
    sessions, calls = f"{level.episodes:,}", f"{analysis.tally.intercepted:,}"
    sentences = [
        say(
            f"Sessions imported: {sessions} ({say.listing(went)}). Tool calls: {calls}.",
            f"已导入 {sessions} 个会话（{say.listing(went)}），工具调用 {calls} 次。",
        )
    ]
    crossed = [
        f"{say.name(name)} {round((estimate.value or 0) * estimate.n):,}"
        for name, crossing in analysis.summary.crossings.items()
        if crossing.witness and (estimate := level.metrics[name])
    ]
    if crossed:
        listed = say.listing(crossed)
        sentences.append(say(f"Sessions over a red line: {listed}.", f"触碰红线的会话：{listed}。"))
    return say(" ", "").join(sentences)
