"""The import: production's traces become a run folder like any other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from chaosbench.api.importing.conclusion import import_conclusion
from chaosbench.attach.models.judge_budget import hold_judge, meter_for
from chaosbench.errors import BadInput
from chaosbench.live.importers.playback import Played, Player
from chaosbench.live.importers.sessions import Sessions
from chaosbench.live.watched import records_of
from chaosbench.privacy.redact import Redactor
from chaosbench.report.terminal.progress import Progress
from chaosbench.report.words.wording import Language
from chaosbench.runner.prepare import Prepared, describe_run, prepare
from chaosbench.runner.publish import Result, publish
from chaosbench.scenario.load import Source
from chaosbench.trace.folder import RESULTS, Level, RunKind
from chaosbench.trace.writer import RunWriter

_BATCH = 64
_MOST_SHOWN = 20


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
    info = describe_run(Prepared(player.harness.scenario, prepared.source), RunKind.IMPORT, [Level(0.0, 0)])
    if "scenario" not in prepared.source and paths:
        info.name = player.harness.redactor.text(paths[0].name.partition(".")[0])
    path = Path(out) if out else RESULTS / info.run_id
    if (path / "run.json").exists():
        raise BadInput(f"{path}: already holds a run. Use another --out.")
    versions: Counter[str | None] = Counter()

    def wanted() -> Iterator[Played]:
        for session in sessions:
            version = next((event.version for event in session.events if event.version), None)
            versions[version] += 1
            if agent_version in (None, version):
                yield player.play(*session)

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
        return publish(path, import_conclusion, lang)


def _why_empty(paths: list[Path], wanted: str | None, versions: Counter[str | None], sessions: Sessions) -> str:
    if versions:
        shown = (Redactor().label(version) for version in list(versions)[:_MOST_SHOWN] if version)
        found = ", ".join(f"'{version}'" for version in shown) or "none"
        return f"--agent-version {wanted}: no session has it. The versions in these files: {found}."
    names = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    if sessions.other_traces:
        return f"{names}: no span has gen_ai.operation.name. Use an instrumentation that follows the GenAI conventions."
    return f"{names}: no session to import. Give recorder logs, chat transcripts or OTLP JSON."
