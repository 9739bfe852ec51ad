"""Runs each task once against the real tools, and writes what they answered to their recordings."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from chaosbench.api.record.result import RecordResult
from chaosbench.api.record.words import not_recorded
from chaosbench.attach.tool_recording import RECORDING
from chaosbench.engine.job import Job
from chaosbench.engine.link import Resource
from chaosbench.engine.recorded_tools import telling_args, words_of
from chaosbench.errors import BadInput, RunStopped
from chaosbench.faults.schedule import trace_id_of
from chaosbench.privacy.stand_ins import StandIns
from chaosbench.report.terminal.progress import Progress
from chaosbench.report.words.wording import Language, Wording
from chaosbench.runner.cost_guard import CostGuard
from chaosbench.runner.options import Execution
from chaosbench.runner.prepare import prepare
from chaosbench.runner.workers import coordinator_for
from chaosbench.scenario.load import Dataset, Source
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.recording import Quote, RecordedCall, Recording
from chaosbench.scenario.yaml_reader import MAX_BYTES
from chaosbench.trace.files import replace_file
from chaosbench.trace.record import EpisodeHead
from chaosbench.trace.text import as_text
from chaosbench.workers.resources import resources_for


class _Collector(Resource):
    def __init__(self) -> None:
        self.calls: dict[str, list[RecordedCall]] = {}  # by trace_id
        self._workers: dict[str, int] = {}

    def handle(self, worker: int, payload: Any, reply: Callable[[Any], None]) -> None:
        trace_id, call = payload
        if self._workers.get(trace_id) != worker:  # a rerun after a kill starts afresh
            self._workers[trace_id], self.calls[trace_id] = worker, []
        self.calls[trace_id].append(call)


def record(
    scenario: Source | None = None,
    *,
    agent: Any = None,
    dataset: Dataset | None = None,
    concurrency: int = 1,
    allow_live_writes: bool = False,
    yes: bool = False,
    lang: Language = "en",
    progress: Progress | None = None,
) -> RecordResult:
    """Record every tool that has a `recording`. What is on file for other tools and tasks stays."""
    declared = prepare(scenario, agent, dataset).scenario
    recordings = _recordings(declared)
    tools = declared.tools | {
        name: declared.tools[name].model_copy(update={"live": True, "recording": None}) for name in recordings
    }
    tasks = [task.model_copy(update={"script": []}) for task in declared.tasks]
    live = declared.model_copy(update={"tools": tools, "tasks": tasks, "script": []})
    execution = Execution(
        concurrency=concurrency, allow_live_writes=allow_live_writes, options={RECORDING: list(recordings)}
    )
    calls, problems = _run(live, execution, yes, progress or Progress(None), Wording(lang))
    stand_ins = _anonymise(calls, declared, recordings)
    files = _write(calls, recordings)
    counts = Counter(call.tool for call in calls)
    return RecordResult({name: counts[name] for name in recordings}, files, stand_ins, problems)


def _recordings(scenario: Scenario) -> dict[str, Recording]:
    recordings = {name: tool.recording for name, tool in scenario.tools.items() if tool.recording}
    if not recordings:
        raise BadInput("tools: none has a recording. Add `recording: calls.jsonl` to each tool to record.")
    for name, recording in recordings.items():
        tool = scenario.tools[name]
        if not (tool.function or tool.http or tool.mcp):
            raise BadInput(f"tools.{name}: nothing says where the real tool is. Add `function`, `http` or `mcp`.")
        try:
            recording.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(
                f"tools.{name}.recording: {recording.path.parent}: {error.strerror}. Name another."
            ) from None
    return recordings


def _run(
    live: Scenario, execution: Execution, yes: bool, progress: Progress, say: Wording
) -> tuple[list[RecordedCall], list[str]]:
    jobs = [Job(trace_id_of(0, 0.0, task.id, 0), index, 0, 0.0) for index, task in enumerate(live.tasks)]
    collector, guard = _Collector(), CostGuard(live, yes, progress)
    ended: dict[str, EpisodeHead] = {}
    notes: dict[str, int] = {}

    def store(lines: bytes, episodes: int) -> None:
        ended.update((head.trace_id, head) for head in msgspec.json.Decoder(EpisodeHead).decode_lines(lines))
        progress.advance(episodes)
        guard.see(lines, episodes, len(jobs))

    resources = resources_for(live, notes) | {RECORDING: collector}
    problems = []
    with progress, coordinator_for(live, execution, 1, store, resources) as coordinator:
        progress.expect(len(jobs))
        try:
            coordinator.run(jobs, execution.concurrency)
        except RunStopped as stop:  # what the real tools have answered so far is still worth keeping
            problems.append(str(stop))
    heads = [ended[job.trace_id] for job in jobs if job.trace_id in ended]
    problems += [not_recorded(head, say) for head in heads if head.error]
    problems += [*dict.fromkeys(problem for head in heads for problem in head.setup_problems), *notes]
    return [call for head in heads if not head.error for call in collector.calls.get(head.trace_id, ())], problems


def _anonymise(calls: list[RecordedCall], scenario: Scenario, recordings: dict[str, Recording]) -> int:
    stand_ins = StandIns(scenario.private_fields)
    words = {task.id: words_of(task) for task in scenario.tasks}
    on_file = {recording.path: recording.calls for recording in recordings.values()}
    redone = {(call.tool, call.task) for call in calls}
    stand_ins.avoid(
        [call.args, call.result] for kept in on_file.values() for call in kept if (call.tool, call.task) not in redone
    )
    for call in calls:
        call.args = telling_args(scenario.tools[call.tool], recordings[call.tool], call.args)
        stand_ins.learn([call.args, call.result])
    for call in calls:
        call.args, call.result = stand_ins.replace([call.args, call.result])
        text, said = as_text([call.args, call.result]), words[call.task or ""]
        quoted = stand_ins.quoted_in(said).items()
        call.quotes = [Quote(made, *span, len(said)) for made, span in quoted if made in text]
    return len(stand_ins.known)


def _write(calls: list[RecordedCall], recordings: dict[str, Recording]) -> list[Path]:
    redone = {(call.tool, call.task) for call in calls}
    contents = {}
    for path, recording in {recording.path: recording for recording in recordings.values()}.items():
        if new := [call for call in calls if recordings[call.tool].path == path]:
            kept = [call for call in recording.calls if (call.tool, call.task) not in redone]
            contents[path] = msgspec.json.Encoder().encode_lines(kept + new)
            if len(contents[path]) > MAX_BYTES:
                raise BadInput(f"{path}: it would pass the limit of {MAX_BYTES >> 20} MB. Give each tool its own file.")
    for path, content in contents.items():
        try:
            replace_file(path, content)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}. Make it writable, and record again.") from None
    return list(contents)
