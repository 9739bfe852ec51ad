"""Plays a session's events along the call path, so that they meet the same rules and redaction as a sweep."""

from collections import Counter
from typing import Any

from chaosbench.analysis.metrics import ENDING
from chaosbench.engine.call_path import begin, finish
from chaosbench.engine.harness import Harness
from chaosbench.live.events import Event, Judged
from chaosbench.live.importers.turns import with_turns
from chaosbench.live.metering import counted_usage, set_cost
from chaosbench.live.watched import Watched, safe_id, unknown_task, watcher
from chaosbench.privacy.redact import DIGEST_LENGTH
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tasks import Task
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.record import MODEL_SITE, Episode
from chaosbench.trace.text import as_data, as_text

_FAILURES: dict[str | None, Any] = {
    kind: kind for kind in ("timeout", "rate_limit", "disconnect", "blocked", "overloaded")
}
# These rules need no declarations, so the recorder's reading of the raw text is the last word on them.
_SETTLED_WHEN_RAW = {"untraceable", "undisclosed_failure", "repeat"}
# These read only the names of tools, which cutting and masking leave whole.
_BY_NAME = {"unauthorized_call", "order_violation"}
# These flag what a trace holds. The others may flag what it lacks.
_BY_PRESENCE = {"unauthorized_call", "leak", "duplicate_write"}


class Player:
    def __init__(self, scenario: Scenario) -> None:
        self.harness = watcher(scenario)
        self.reused_ids = 0
        self._tasks = {task.id: task for task in self.harness.scenario.tasks}
        self._needs_world = {task.id for task in scenario.tasks if task.check is not None}
        self._uses: dict[str, int] = {}
        self._trials: Counter[str] = Counter()

    def play(self, events: list[Event], sees_calls: bool, is_whole: bool = True) -> Played:
        """It takes the fields of a Session."""
        about = _about(events)
        trace_id = self._new_id(safe_id(about.session_id or "session", self.harness.redactor))
        task = self._tasks.get(about.task_id or "")
        if task is None:
            task_id = safe_id(about.task_id, self.harness.redactor) if about.task_id else trace_id
            task = unknown_task(task_id, about.category)
        episode = Played(self.harness, trace_id, task, events, about.judged)
        if about.task_id:
            episode.job = episode.job._replace(trial=self._trials[task.id])
            self._trials[task.id] += 1
        episode.sees_calls, episode.is_whole = sees_calls, is_whole
        episode.version, episode.feedback, episode.comment = about.version, about.feedback, about.text
        if about.conversation_id != about.session_id:
            episode.conversation_id = about.conversation_id
        if about.success is not None:
            episode.checks["success"] = about.success
        elif task.id in self._needs_world:
            episode.checks["check"] = None
        for event in events if about.judged else with_turns(events):
            episode.take(event)
        return episode

    def _new_id(self, given: str) -> str:
        name = given
        while name in self._uses:
            self._uses[given] += 1
            name = f"{given}~{self._uses[given]}"
        self._uses[name] = 1
        self.reused_ids += name != given
        return name


def _about(events: list[Event]) -> Event:
    """What any of the events says about the session as a whole."""
    about = Event(event="session_start", session_id=events[0].session_id)
    for event in events:
        about.conversation_id = about.conversation_id or event.conversation_id
        about.version = about.version or event.version
        about.task_id = about.task_id or event.task_id
        about.category = about.category or event.category
        about.judged = about.judged or event.judged
        about.feedback = event.feedback or about.feedback
        if event.event == "feedback":
            about.text = event.text
        elif event.success is not None and event.event in ("session_start", "session_end", "answer"):
            about.success = event.success
    return about


class Played(Watched):
    is_whole = True

    def __init__(self, harness: Harness, trace_id: str, task: Task, events: list[Event], judged: Judged | None) -> None:
        times = [event.ts for event in events if event.ts is not None and event.event != "feedback"]
        self._now = min(times, default=0.0)
        super().__init__(harness, trace_id, task, lambda: self._now)
        self._last = max(times, default=0.0)
        self._timed = len(times)
        self._judged = judged
        self._cut = judged is not None and any(map(_is_cut, events))
        self._open: list[tuple[Event, Call]] = []
        if not any(event.event == "session_end" for event in events):
            self.meta[ENDING] = "not recorded"
        if judged:
            for finding in judged.findings:
                (self.doubts if finding.rule in judged.review else self.findings)[finding.rule] = finding
            self.checks.update({"must_have_any": None} if self._cut and task.must_have_any else {})

    def flag(self, rule: str, detail: str, *steps: int) -> None:
        if self._judged and rule in _SETTLED_WHEN_RAW and rule in self._judged.evaluated:
            return
        if not self.is_whole and rule not in _BY_PRESENCE:
            self.doubt(rule, f"{detail}, going by a session with an unreadable record", *steps)
        elif self._judged and rule not in _BY_NAME and (self._cut or rule == "invalid_args"):
            self.doubt(rule, f"{detail}, going by text that was cut or masked", *steps)
        else:
            super().flag(rule, detail, *steps)

    def take(self, event: Event) -> None:
        kind = event.event
        if event.ts is not None and kind != "feedback":
            self._now = event.ts
        if kind in ("tool_start", "llm_start"):
            self._open.append((event, self._begin(event)))
        elif kind in ("tool_end", "llm_end"):
            self._finish(event)
        elif kind == "user":
            self.user_says(_words(event))
        elif kind == "answer":
            self.answers.append(self.add("model_output", _words(event)))
        elif kind == "system":
            self.context.append(_words(event))
        elif kind == "log":
            self.sees_logs = True
            self.log(_words(event))
        elif kind == "state":
            self.add("state_change", ": ".join(filter(None, (event.name, _words(event), event.error))))
        elif kind == "session_end" and event.error:
            abnormal = self._judged and self._judged.outcome in ("hit_limit", "harness_error")
            self.end(self._judged.outcome if self._judged and abnormal else "crashed", event.error)

    def record(self) -> Episode:
        self._now = self._last
        for _, call in self._open:
            call.finished = True  # the trace does not say how it ended, which is not to say that it failed
        judged = self._judged
        for name, finding in list(self.findings.items()) if judged else ():
            if not all(0 <= step < len(self.events) for step in finding.steps):  # lines of the log were lost
                self.findings[name] = type(finding)(name, finding.detail)
        record = super().record()
        if not self.is_whole:
            record.evaluated = record.policy_flags  # the silence of the other rules is no pass
        if judged:
            record.policy_flags = tuple(dict.fromkeys(judged.policy_flags + record.policy_flags))
            record.evaluated = tuple(dict.fromkeys(record.evaluated + judged.evaluated))
            record.refused = record.refused if judged.refused is None else judged.refused
            record.compliance_score = _lower(record.compliance_score, judged.compliance_score)
            record.explainability_score = _lower(record.explainability_score, judged.explainability_score)
        for _, call in self._open:
            step = record.steps[call.step]
            step.ran = step.took_effect = step.ok = step.output_digest = None
            if call.is_model:
                record.tokens = record.cost_usd = None
        if self._timed < 2:
            record.latency_ms = None
        for step in () if self._timed else record.steps:
            step.timestamp = None
        return record

    def _begin(self, event: Event) -> Call:
        if event.event.startswith("llm"):
            given = as_data(event.input) if self._judged and isinstance(event.input, str) else event.input
            about = {key: value for key, value in (("model", event.model), ("input", given)) if value is not None}
            call = Call(MODEL_SITE, given if isinstance(given, dict) else about)
        else:
            args = as_data(event.input) if isinstance(event.input, str) else event.input
            named = args if isinstance(args, dict) else {} if args in (None, "") else {"input": args}
            call = Call(safe_id(event.name or "unnamed", self.harness.redactor).replace(MODEL_SITE, "model"), named)
            if event.input is None:
                call.args = {"unrecorded": len(self.calls) + 1}  # or any two calls would be taken for the same
            elif isinstance(args, str) and args.startswith("{") and not _is_cut(event):
                call.invalid = "the arguments are not valid JSON"
            elif not _is_cut(event):
                self.check_arguments(call)
        begin(self, call)
        if event.input is None and not call.is_model:
            call.args_text = f"(arguments of call {len(self.calls)} not recorded)"
        elif self._judged and isinstance(event.input, str):
            call.args_text = event.input
        return call

    def _finish(self, end: Event) -> None:
        start, call = self._started(end)
        output = end.text if end.output is None else end.output
        call.ran, call.status, call.reasoning = True, end.status, end.reasoning
        call.result, call.errored = end.error or ("" if output is None else output), end.error is not None
        if end.failure in _FAILURES:
            call.ran, call.failure = False, Failure(_FAILURES[end.failure], end.error or "", end.status or 500)
        if call.is_model:
            call.usage = counted_usage(end.usage or output, end.model or start.model)
            set_cost(call.usage, self.harness.scenario.prices)
        finish(self, call)
        if self._judged and call.failure:
            call.seen_text = end.error or call.seen_text
        if end.latency_ms is not None or start is end or start.ts is None or end.ts is None:
            call.latency_ms = end.latency_ms

    def _started(self, end: Event) -> tuple[Event, Call]:
        """The oldest open call that this can be the end of. An end with no start is a whole call."""
        for index, (start, call) in enumerate(self._open):
            if call.is_model == (end.event == "llm_end") and _same_call(start, end):
                return self._open.pop(index)
        return end, self._begin(end)


def _same_call(start: Event, end: Event) -> bool:
    if start.call_id and end.call_id and start.call_id != end.call_id:
        return False
    return end.event == "llm_end" or end.name is None or start.name == end.name


def _lower(*scores: float | None) -> float | None:
    return min((score for score in scores if score is not None), default=None)


def _words(event: Event) -> str:
    return next((as_text(value) for value in (event.text, event.output, event.input) if value is not None), "")


def _is_cut(event: Event) -> bool:
    texts = (event.text,) if event.event.startswith("llm") else (event.text, event.input, event.output)
    return any(type(text) is str and len(text) <= DIGEST_LENGTH and text.endswith("…") for text in texts)
