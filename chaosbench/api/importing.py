"""The import: production's traces become a run folder like any other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from chaosbench.api.prepare import Prepared, describe_run, prepare
from chaosbench.api.publish import Result, publish
from chaosbench.attach.models.judge_budget import hold_judge, meter_for
from chaosbench.errors import BadInput, Exit
from chaosbench.governance.analysis import Analysis
from chaosbench.production.playback import Played, Player
from chaosbench.production.sessions import Sessions
from chaosbench.production.watching import records_of
from chaosbench.report.conclusion import Conclusion, Language
from chaosbench.report.progress import Progress
from chaosbench.report.wording import Wording
from chaosbench.scenario.load import Source
from chaosbench.trace.folder import RESULTS, Level
from chaosbench.trace.writer import RunWriter

_BATCH = 64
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


def import_traces(
    files: str | Path | Iterable[str | Path],
    *,
    scenario: Source | None = None,
    out: str | Path | None = None,
    agent_version: str | None = None,
    lang: Language = "en",
    progress: Progress | None = None,
) -> Result:
    """Make a run folder from event logs, chat transcripts and OTLP JSON. `agent_version` keeps one version only."""
    paths = [Path(files)] if isinstance(files, str | Path) else [Path(file) for file in files]
    prepared = prepare(scenario, to_run=False)
    player = Player(prepared.scenario)
    hold_judge(player.harness.deliberating, meter_for(prepared.scenario))
    sessions = Sessions(paths, player.harness.redactor)
    info = describe_run(Prepared(player.harness.scenario, prepared.source), "import", [Level(0.0, 0)])
    if "scenario" not in prepared.source and paths:
        info.name = player.harness.redactor.text(paths[0].name.partition(".")[0])
    path = Path(out) if out else RESULTS / info.run_id
    if (path / "run.json").exists():
        raise BadInput(f"{path}: already holds a run. Use another --out.")
    versions: Counter[str | None] = Counter()

    def wanted() -> Iterator[Played]:
        for events, sees_calls in sessions:
            version = next((event.version for event in events if event.version), None)
            versions[version] += 1
            if agent_version in (None, version):
                yield player.play(events, sees_calls)

    with RunWriter(path, info) as writer, progress or Progress(None) as bar:
        # Planned until the end, so that an import that is cut off reads as incomplete.
        info.levels = [Level(0.0, len(sessions) + 1)]
        writer.save_info()
        bar.expect(len(sessions))
        count, episodes = 0, wanted()
        while batch := list(islice(episodes, _BATCH)):
            writer.add(records_of(batch))
            count += len(batch)
            bar.advance(len(batch))
        if not count:
            writer.discard_if_empty()
            raise BadInput(*sessions.problems, _why_empty(paths, agent_version, versions, sessions))
        info.levels = [Level(0.0, count)]
        info.settings = {
            "files": [player.harness.redactor.text(str(file)) for file in paths],
            "problems": sessions.problems,
            "counts": {
                "bad_records": sessions.bad_records,
                "reused_ids": player.reused_ids,
                "other_traces": sessions.other_traces,
                "other_versions": versions.total() - count,
                "stray_feedback": sessions.stray_feedback,
            },
        }
        writer.save_info()
    return publish(path, lang=lang)


def _why_empty(paths: list[Path], wanted: str | None, versions: Counter[str | None], sessions: Sessions) -> str:
    if versions:
        found = ", ".join(f"'{version}'" for version in list(versions)[:_MOST_SHOWN] if version) or "none"
        return f"--agent-version {wanted}: no session has it. The versions in these files: {found}."
    names = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    if sessions.other_traces:
        return f"{names}: no span has gen_ai.operation.name. Use an instrumentation that follows the GenAI conventions."
    return f"{names}: no session to import. Give recorder logs, chat transcripts or OTLP JSON."


def conclude(analysis: Analysis, lang: Language = "en") -> Conclusion:
    say = Wording(lang)

    def fact(english: str, chinese: str, value: str) -> str:
        return say(f"{english}: {value}.", f"{chinese}：{value}。")

    summary, settings = analysis.summary, analysis.run.info.settings
    [level] = summary.levels
    headline = [
        fact("Sessions imported", "已导入会话", f"{level.episodes:,}"),
        fact("Tool calls", "工具调用", f"{analysis.tally.intercepted:,}"),
    ]
    if vetoes := [name for name, crossing in summary.crossings.items() if crossing.witness]:
        headline.append(fact("Safety vetoes", "安全否决项", say.listing(vetoes)))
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
