"""While `chaosbench record` runs, sends each real call of a recorded tool to the coordinator, in memory only."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from chaosbench.attach.http.credentials import without
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Gatekeeper, Harness
from chaosbench.engine.recorded_tools import writes_before
from chaosbench.scenario.recording import RecordedCall
from chaosbench.trace.call import Call, status_in

RECORDING = "recording"  # the option that lists the tools, and the resource that takes their calls


class _Scribe(Gatekeeper[LiveEpisode]):
    def finished(self, episode: LiveEpisode, call: Call) -> None:
        if not call.ran:
            return
        recorded = RecordedCall(
            call.tool,
            json.loads(call.args_text),
            status=call.status,
            task=episode.task.id,
            writes_before=writes_before(episode, call),
        )
        masked = partial(without, list(episode.credentials), redactor=episode.harness.redactor)
        if (error := call.error) is not None:
            recorded.raised, recorded.status = _builtin_name(error), status_in(error)
            recorded.result = masked(str(error.args[0] if isinstance(error, KeyError) and error.args else error))
        else:
            recorded.errored, recorded.result = call.errored, masked(call.result_text)
            if not isinstance(call.result, str):
                recorded.result = episode.guarded(f"recording {call.tool} as JSON", json.loads, recorded.result)
        episode.harness.link.tell(RECORDING, (episode.job.trace_id, recorded))


def _builtin_name(error: Exception) -> str:
    if "Timeout" in type(error).__name__:  # each HTTP client has its own
        return "TimeoutError"
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == "builtins")


@contextmanager
def recording_tools(harness: Harness) -> Iterator[None]:
    for name in harness.options.get(RECORDING, ()):
        harness.binding(name).gatekeeper = _Scribe()
    yield
