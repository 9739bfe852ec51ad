"""Answers a tool from its recording, whichever adapter asks. A call that is not there never goes live."""

import builtins
import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec.structs import replace

from chaosbench.engine.mocks import is_meant
from chaosbench.errors import ToolError
from chaosbench.privacy.credentials import is_credential
from chaosbench.privacy.value_set import Substitution
from chaosbench.rules.history import History
from chaosbench.scenario.recording import RecordedCall, Recording
from chaosbench.scenario.tasks import Task
from chaosbench.scenario.tools import Tool
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_text


class NotRecorded(ToolError):
    """The recording has no answer for a call, which is the harness's failure and not the agent's."""


def words_of(task: Task) -> str:
    return "\n".join((task.instruction, *task.turns))


def writes_before(episode: History, call: Call) -> int:
    tools = episode.tools
    return sum(
        other.took_effect and other.step < call.step and other.tool in tools and tools[other.tool].writes
        for other in episode.calls
    )


def telling_args(tool: Tool, recording: Recording, args: dict[str, Any]) -> dict[str, Any]:
    """The arguments that tell one call from another."""
    skipped = (*recording.ignore, tool.idempotency_key)
    return {name: value for name, value in args.items() if name not in skipped and not is_credential(name, value)}


class RecordedTool:
    def __init__(self, name: str, tool: Tool, recording: Recording, tasks: list[Task]) -> None:
        self._tool, self._recording = tool, recording
        self._calls: dict[str, list[RecordedCall]] = {}
        words = {task.id: words_of(task) for task in tasks}
        for recorded in recording.calls:
            if recorded.tool == name:
                recorded = _with_quotes(recorded, words.get(recorded.task or "", ""))
                self._calls.setdefault(self._key(recorded.args), []).append(recorded)

    def _key(self, args: dict[str, Any]) -> str:
        plain = json.loads(as_text(telling_args(self._tool, self._recording, args)), parse_float=_whole_as_int)
        return json.dumps(plain, sort_keys=True)

    def answer(self, episode: History, call: Call, asked: dict[object, Iterator[int]]) -> Any:
        """`asked` is kept for the episode, and counts how often it has made each call."""
        key = self._key(call.args)
        if key not in self._calls:
            problem = (
                f"{self._recording.file} has no recording of {call.tool} with {call.args_text:.200}. "
                "Run `chaosbench record`, or list arguments that vary under the recording's `ignore`."
            )
            raise NotRecorded(problem, 501)
        # This task's own answers, as they were after as many writes, in their order; the last one repeats.
        fitting = [recorded for recorded in self._calls[key] if recorded.task == episode.task.id] or self._calls[key]
        writes = writes_before(episode, call)
        stages = {recorded.writes_before for recorded in fitting}
        stage = max((stage for stage in stages if stage <= writes), default=min(stages))
        fitting = [one for one in fitting if one.writes_before == stage and one.task == fitting[0].task] or fitting
        turn = next(asked.setdefault((call.tool, key, stage), count()))
        recorded = fitting[min(turn, len(fitting) - 1)]
        if recorded.raised:
            raise _exception(recorded, call)
        call.status, call.errored = recorded.status, recorded.errored
        return json.loads(json.dumps(recorded.result))  # a fresh copy, since agents change what they get


def _whole_as_int(written: str) -> float:
    number = float(written)
    return int(number) if number.is_integer() else number


def _with_quotes(recorded: RecordedCall, words: str) -> RecordedCall:
    """With the task's own words back in, since the agent reads those and not their stand-ins."""
    real = {q.stand_in: words[q.start : q.end] for q in recorded.quotes if q.task_length == len(words)}
    if not real:
        return recorded
    substitution = Substitution(real)

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {restored(key): restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return [restored(item) for item in value]
        if type(value) is int and real.get(str(value), "").isdigit():
            return int(real[str(value)])
        return substitution.apply(value) if isinstance(value, str) else value

    return replace(recorded, args=restored(recorded.args), result=restored(recorded.result))


def _exception(recorded: RecordedCall, call: Call) -> Exception:
    """Built-in exceptions come back as they were. No other class is looked up on a file's say-so."""
    kind = getattr(builtins, recorded.raised or "", None)
    if isinstance(kind, type) and issubclass(kind, Exception) and not issubclass(kind, UnicodeError | ExceptionGroup):
        error = kind(recorded.result)
        if is_meant(error, call.args):
            return error
    return ToolError(str(recorded.result), recorded.status or 500)
