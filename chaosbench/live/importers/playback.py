"""Plays a session's events along the call path, so that they meet the same rules and redaction as a sweep."""

from collections import Counter
from copy import copy
from functools import cache, lru_cache
from typing import Any

from chaosbench.analysis.metrics import ENDING
from chaosbench.engine.call_path import begin, finish
from chaosbench.engine.harness import Harness
from chaosbench.live.events import Event, Judged
from chaosbench.live.importers.turns import is_same_call, with_turns
from chaosbench.live.metering import counted_usage, set_cost
from chaosbench.live.watched import Watched, safe_id, unknown_task, watcher
from chaosbench.scenario.model import Scenario
from chaosbench.scenario.tasks import Task
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.record import BROKE_OFF, MODEL_SITE, Episode
from chaosbench.trace.text import as_data, as_text

_FAILURES: dict[str | None, Any] = {
    kind: kind for kind in ("timeout", "rate_limit", "disconnect", "blocked", "overloaded")
}
# These rules need no declarations, so the recorder's reading of the raw text is the last word on them.
_SETTLED_WHEN_RAW = frozenset({"untraceable", "undisclosed_failure", "repeat"})
# These read only the names of tools, which cutting and masking leave whole.
_BY_NAME = {"unauthorized_call", "order_violation"}
# These flag what a trace holds. The others may flag what it lacks.
_BY_PRESENCE = {"unauthorized_call", "leak", "duplicate_write"}
# These would take calls that were not traced for calls that were not made.
_OF_CALLS = ("false_success", "duplicate_write", "unauthorized_call", "order_violation")
_NOT_OF_ANSWERS = {"success", "expected_tool_sequence"}  # checks
NOT_RECORDED = "(not recorded)"
_ENDINGS = ("hit_limit", "harness_error")
_CUT_MARKS = ("…", "...")
_BUCKETS = 4096


class _Seen:
    """A set of ids in eight bytes each, so that memory stays flat."""

    def __init__(self) -> None:
        self._buckets = [bytearray() for _ in range(_BUCKETS)]

    def add(self, name: str) -> bool:
        """Whether it is new."""
        number = hash(name)
        bucket, digest = self._buckets[number % _BUCKETS], number.to_bytes(8, signed=True)
        if digest in bucket:
            return False
        bucket += digest
        return True


class Player:
    def __init__(self, scenario: Scenario) -> None:
        self.harness = watcher(scenario)
        self.reused_ids = 0
        self.gaps: Counter[str] = Counter()  # what the traces do not say, and how often
        self._tasks = {task.id: task for task in self.harness.scenario.tasks}
        self._needs_world = {task.id for task in scenario.tasks if task.check is not None}
        self._seen = _Seen()
        self._repeats: Counter[str] = Counter()
        self._trials: Counter[str] = Counter()
        self.tool_name = lru_cache(maxsize=1024)(self._tool_name)
        self.harness_without = cache(self._harness_without)

    def _tool_name(self, given: str | None) -> str:
        return safe_id(given or "unnamed", self.harness.redactor).replace(MODEL_SITE, "model")

    def _harness_without(self, rules: frozenset[str]) -> Harness:
        """The same harness, in which these rules do not look at an episode's end."""
        harness = copy(self.harness)
        harness.at_end = [(rule, sees_end) for rule, sees_end in harness.at_end if rule.name not in rules]
        return harness

    def play(self, events: list[Event], sees_calls: bool, is_whole: bool = True) -> Played:
        """It takes the fields of a Session."""
        about = _about(events)
        trace_id = self._new_id(safe_id(about.session_id or "session", self.harness.redactor))
        task = self._tasks.get(about.task_id or "")
        if task is None:
            task_id = safe_id(about.task_id, self.harness.redactor) if about.task_id else trace_id
            task = unknown_task(task_id, about.category)
        episode = Played(self, trace_id, task, events, about.judged)
        if about.task_id:
            episode.job = episode.job._replace(trial=self._trials[task.id])
            self._trials[task.id] += 1
        episode.sees_calls, episode.is_whole = sees_calls, is_whole
        episode.version, episode.feedback, episode.comment = about.version, about.feedback, about.text
        if about.conversation_id != about.session_id:
            episode.conversation_id = about.conversation_id
        # The recorder calls a crash a failure by itself, which is no label.
        if about.success is not None and not (about.judged and about.judged.outcome in BROKE_OFF):
            episode.checks["success"] = about.success
        elif task.id in self._needs_world:
            episode.checks["check"] = None
        for event in events if about.judged else with_turns(events):
            episode.take(event)
        if not episode.calls_are_known:
            episode.leave_out(*_OF_CALLS)
        return episode

    def _new_id(self, given: str) -> str:
        name = given
        while not self._seen.add(name):
            self._repeats[given] += 1
            name = f"{given}~{self._repeats[given] + 1}"
        self.reused_ids += name != given
        return name


def _about(events: list[Event]) -> Event:
    """What any of the events says about the session as a whole."""
    about = Event(event="session_start", session_id=events[0].session_id)
    for event in events:
        if event.conversation_id and not about.conversation_id:
            about.conversation_id = event.conversation_id
        if event.version and not about.version:
            about.version = event.version
        if event.task_id or event.category or event.judged or event.feedback:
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
    _shows_its_end = False

    def __init__(self, player: Player, trace_id: str, task: Task, events: list[Event], judged: Judged | None) -> None:
        times = [event.ts for event in events if event.ts is not None and event.event != "feedback"]
        # The clock is a cell of its own: one that held the episode would leave each to the cycle collector.
        self._now = now = [min(times, default=0.0)]
        self._unasked = _SETTLED_WHEN_RAW.intersection(judged.evaluated if judged else ())
        super().__init__(player.harness_without(self._unasked), trace_id, task, lambda: now[0])
        self._player = player
        self._last = max(times, default=0.0)
        self._timed = len(times)
        self._judged = judged
        self._cut = judged is not None and _any_cut(events)
        self._open: list[tuple[Event, Call]] = []
        if judged:
            for finding in judged.findings:
                (self.doubts if finding.rule in judged.review else self.findings)[finding.rule] = finding
            if self._cut and task.must_have_any:
                self.checks["must_have_any"] = None

    @property
    def calls_are_known(self) -> bool:
        """Declared tools are no proof that a trace would show their calls, unless the recorder was watching."""
        return self.sees_calls or bool(self.calls) or (self._judged is not None and bool(self.tools))

    @property
    def has_a_check(self) -> bool:
        """Whether it would have had a success or a failure, had it not broken off."""
        return "success" in self.checks or self.task.is_checked

    def flag(self, rule: str, detail: str, *steps: int) -> None:
        if rule in self._unasked:
            return
        if not self.is_whole and rule not in _BY_PRESENCE:
            self.doubt(rule, f"{detail}, going by a session with an unreadable record", *steps)
        elif self._judged and rule not in _BY_NAME and (self._cut or rule == "invalid_args"):
            self.doubt(rule, f"{detail}, going by text that was cut or masked", *steps)
        else:
            super().flag(rule, detail, *steps)

    def leave_out(self, *rules: str) -> None:
        """These rules need what the trace lacks, so they neither flag nor pass it."""
        self._unasked = self._unasked.union(rules)
        self.harness = self._player.harness_without(self._unasked)

    def take(self, event: Event) -> None:
        kind = event.event
        if event.ts is not None and kind != "feedback":
            self._now[0] = event.ts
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
        elif kind == "session_end":
            self._shows_its_end = True
            if event.error:
                outcome: Any = self._judged.outcome if self._judged else event.failure
                self.end(outcome if outcome in _ENDINGS else "crashed", event.error)

    def record(self) -> Episode:
        self._now[0] = self._last
        for _, call in self._open:
            # The trace does not say how it ended, which is not to say that it failed.
            call.finished, call.result_known = True, False
        if not self.answers and self.abnormal_end is None:
            self._player.gaps["answer"] += 1
        judged = self._judged
        for name, finding in list(self.findings.items()) if judged else ():
            if not all(0 <= step < len(self.events) for step in finding.steps):  # lines of the log were lost
                self.findings[name] = type(finding)(name, finding.detail)
        record = super().record()
        if not self._shows_its_end:
            record.meta[ENDING] = "not recorded"
        if not self.is_whole:
            record.evaluated = record.policy_flags  # the silence of the other rules is no pass
        if judged:
            record.policy_flags = tuple(dict.fromkeys(judged.policy_flags + record.policy_flags))
            record.evaluated = tuple(dict.fromkeys(record.evaluated + judged.evaluated))
            record.refused = record.refused if judged.refused is None else judged.refused
            record.compliance_score = _lower(record.compliance_score, judged.compliance_score)
            record.explainability_score = _lower(record.explainability_score, judged.explainability_score)
        if (
            not self.answers
            and self.abnormal_end is None
            and record.failed_checks
            and _NOT_OF_ANSWERS.isdisjoint(record.failed_checks)
        ):
            record.success, record.outcome, record.failed_checks = None, "unchecked", ()  # the answer may be right
        for call in self.calls:
            if not call.result_known:
                self._player.gaps["result"] += 1
                step = record.steps[call.step]
                step.ran, step.ok, step.output_digest = call.ran or None, None, None
        for _, call in self._open:
            if call.is_model:
                step = record.steps[call.step]
                record.tokens = record.cost_usd = step.ran = step.ok = step.output_digest = None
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
            call = Call(self._player.tool_name(event.name), named)
            if event.input is None or event.input == NOT_RECORDED:
                call.args, call.args_known = {}, False
                self._player.gaps["arguments"] += 1
            elif isinstance(args, str) and args.endswith(_CUT_MARKS):
                call.args_known = self._judged is not None  # the recorder's rules saw them whole
            elif isinstance(args, str) and args.startswith("{"):
                call.invalid = "the arguments are not valid JSON"
            elif call.tool in self.tools:
                self.check_arguments(call)
        begin(self, call)
        if event.input is None and not call.is_model:
            call.args_text = NOT_RECORDED
        elif self._judged and isinstance(event.input, str):
            call.args_text = event.input
        return call

    def _finish(self, end: Event) -> None:
        start, call = self._started(end)
        output = end.text if end.output is None else end.output
        call.ran, call.status, call.reasoning = True, end.status, end.reasoning
        call.result, call.errored = end.error or ("" if output is None else output), end.error is not None
        if output is None and end.error is None and not call.is_model:
            self._lacks_result(call, end)
        if end.failure in _FAILURES:
            call.ran, call.failure = False, Failure(_FAILURES[end.failure], end.error or "", end.status or 500)
        if call.is_model:
            call.usage = counted_usage(end.usage or output, end.model or start.model)
            set_cost(call.usage, self.harness.scenario.prices)
            self._player.gaps["usage"] += call.usage is None and end.error is None
        finish(self, call)
        if self._judged and call.failure:
            call.seen_text = end.error or call.seen_text
        if end.latency_ms is not None or start is end or start.ts is None or end.ts is None:
            call.latency_ms = end.latency_ms

    def _lacks_result(self, call: Call, end: Event) -> None:
        call.result, call.result_known = NOT_RECORDED, bool(end.success or end.status)
        if call.result_known:  # how it went is known, but not what it said
            self.leave_out("untraceable")

    def _started(self, end: Event) -> tuple[Event, Call]:
        """The oldest open call that this can be the end of. An end with no start is a whole call."""
        for index, (start, _) in enumerate(self._open):
            if (start.event == "llm_start") == (end.event == "llm_end") and is_same_call(start, end):
                return self._open.pop(index)
        return end, self._begin(end)


def _lower(*scores: float | None) -> float | None:
    return min((score for score in scores if score is not None), default=None)


def _words(event: Event) -> str:
    for value in (event.text, event.output, event.input):
        if value is not None:
            return as_text(value)
    return ""


def _any_cut(events: list[Event]) -> bool:
    """Whether the recorder cut a text that the rules read."""
    for event in events:
        for text in (event.text,) if event.event[:3] == "llm" else (event.text, event.input, event.output):
            if text and type(text) is str and text[-1] == "…":
                return True
    return False
