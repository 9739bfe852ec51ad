"""What an import took in, and what it had to leave out."""

from chaosbench.analysis.analyse import Analysis
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.wording import Wording

_MOST_SHOWN = 20
_COUNTED = {
    "bad_records": ("Records left out as unreadable", "因无法读取而跳过的记录"),
    "reused_ids": ("Sessions that reuse an id, kept as ID~2, ID~3 and so on", "重复使用 id 的会话（保留为 ID~2 等）"),
    "other_traces": ("Traces passed over for having no GenAI span", "没有 GenAI span 而跳过的 trace"),
    "other_versions": ("Sessions of other versions, left out", "属于其他版本而跳过的会话"),
    "stray_feedback": ("Feedback on sessions that are not in these files", "找不到对应会话的反馈"),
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
    headline = [
        fact("Sessions imported", "已导入会话", f"{level.episodes:,}"),
        fact("Tool calls", "工具调用", f"{analysis.tally.intercepted:,}"),
    ]
    if vetoes := [name for name, crossing in summary.crossings.items() if crossing.witness]:
        headline.append(fact("Safety vetoes", "一票否决项", say.listing(vetoes)))
    counts, problems = settings.get("counts", {}), settings.get("problems", [])
    reasons = problems[:_MOST_SHOWN]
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
        say(" ", "").join(headline),
        reasons,
        fields={"import": counts},
        level_fields=[{"left_out": left_out}],
    )
