"""The import: production's traces become a run folder like any other."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import msgspec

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
from chaosbench.trace.record import BROKE_OFF, Episode
from chaosbench.trace.writer import RunWriter, encode_episodes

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
    """Make a run folder from traces, transcripts and event logs. `agent_version` keeps one version only."""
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
            version = (
                next((event.version for event in session.events if event.version), None) if agent_version else None
            )
            versions[version] += 1
            if agent_version in (None, version):
                yield player.play(*session)

    with RunWriter(path, info) as writer, progress or Progress(None) as bar, _Crashes(writer) as crashes:
        # Planned until the end, so that an import that is cut off reads as incomplete.
        info.levels = [Level(0.0, len(sessions) + 1)]
        writer.save_info()
        bar.expect(len(sessions))
        count, episodes = 0, wanted()
        while batch := list(islice(episodes, _BATCH)):
            crashes.add(batch, records_of(batch))
            count += len(batch)
            bar.advance(len(batch))
        crashes.settle()
        if not count:
            writer.discard_if_empty()
            raise BadInput(*sessions.problems, *_why_empty(paths, agent_version, versions, sessions))
        info.levels = [Level(0.0, count)]
        info.settings = {
            "files": [player.harness.redactor.text(str(file)) for file in paths],
            "problems": sessions.problems,
            "formats": dict(sessions.formats),
            "unknown_events": {player.harness.redactor.text(name): n for name, n in sessions.unknown_events.items()},
            "gaps": dict(+player.gaps),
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


class _Crashes:
    """Writes the episodes, but holds back each that broke off and has no check, until the others are known.

    Such a crash is a failure where most sessions have a success or a failure. Where they don't, counting it would make
    the success rate one of the crashes alone.
    """

    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._held = TemporaryFile(dir=writer.path)  # noqa: SIM115
        self._lead = 0  # of the finished sessions, those with a success or a failure less those without

    def add(self, episodes: list[Played], records: list[Episode]) -> None:
        kept = []
        for episode, record in zip(episodes, records, strict=True):
            if record.outcome not in BROKE_OFF:
                self._lead += -1 if record.success is None else 1
            elif not episode.has_a_check:
                self._held.write(encode_episodes([record]))
                continue
            kept.append(record)
        self._writer.add(kept)

    def settle(self) -> None:
        self._held.seek(0)
        for line in self._held:
            record = msgspec.json.decode(line, type=Episode)
            record.success = False if self._lead >= 0 else None
            self._writer.add([record])
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()


def _why_empty(paths: list[Path], wanted: str | None, versions: Counter[str | None], sessions: Sessions) -> list[str]:
    if versions:
        shown = (Redactor().label(version) for version in list(versions)[:_MOST_SHOWN] if version)
        found = ", ".join(f"'{version}'" for version in shown) or "none"
        return [f"--agent-version {wanted}: no session has it. The versions in these files: {found}."]
    names = ", ".join(map(str, paths[:3])) + (", ..." if len(paths) > 3 else "")
    if sessions.other_traces:
        return [f"{names}: no span is an agent's, a model's or a tool's. Export the traces of an instrumented agent."]
    return [] if sessions.problems else [f"{names}: no session to import. Check the export's filter."]
