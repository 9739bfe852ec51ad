"""The one call path. It does no I/O: `begin` decides, a driver waits and runs, and `finish` gives what is seen."""

import json
import re
from collections.abc import Iterator
from typing import Any

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding
from chaosbench.engine.mocks import is_meant
from chaosbench.errors import EpisodeOver
from chaosbench.faults.base import DirtyFault, DoesNotFit, FailingFault
from chaosbench.faults.tool.malformed import Malformed
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.detect import named_values
from chaosbench.trace.record import MODEL_SITE
from chaosbench.trace.text import as_data, as_text, describe, field_values, is_set

_MAY_BE_ERROR = re.compile(r'"(?:error"|isError"|status(?:_code)?": ?[45])').search
TIMED_OUT = Failure("timeout", "timed out", 504)
ABANDONED = Failure("timeout", "the caller stopped waiting", 504)


def begin(episode: LiveEpisode, call: Call) -> Binding:
    """Decide on the call whether it `runs`, how long the answer must `wait`, and any `failure`."""
    harness = episode.harness
    binding = harness.binding(call.tool)
    call.args_text = as_text(call.args)
    with episode.lock:
        calls = episode.model_calls if call.tool == MODEL_SITE else episode.calls
        if not harness.watch_only:
            if len(calls) >= harness.scenario.limits.calls:
                episode.end("hit_limit", f"it made more than {len(calls)} calls (limits.calls)")
            if episode.abnormal_end is not None or episode.ended is not None:
                raise EpisodeOver
        call.step, call.at = len(episode.events), episode.clock()
        if episode.model_calls and call.tool != MODEL_SITE:
            call.reasoning = call.reasoning or episode.model_calls[-1].reasoning
        episode.events.append(call)
        calls.append(call)
        call.ordinal = episode.ordinals[call.tool] = episode.ordinals.get(call.tool, 0) + 1
        if binding.private_fields:
            _learn_private(episode, binding, call.args_text)
        for rule in binding.before:
            reason = episode.guarded(rule.name, rule.before, episode, call)
            reason = reason or (episode.abnormal_end and "a rule broke")  # an unchecked call must not run
            if reason and not harness.watch_only:
                call.runs, call.failure = False, Failure("blocked", reason, 403)
        if call.runs and binding.gatekeeper and (outage := binding.gatekeeper.outage(episode, call)):
            call.runs, call.failure, call.fault, call.forced = False, outage, "outage", True
        if call.runs:
            call.fault, call.forced = episode.choose_fault(binding.site, call.ordinal)
            if call.fault and isinstance(fault := binding.site.fault(call.fault), FailingFault):
                episode.guarded(f"the fault {call.fault}", _strike, episode, call, fault)
        if episode.on_progress:
            episode.on_progress()
    return binding


def _strike(episode: LiveEpisode, call: Call, fault: FailingFault) -> None:
    effect = fault.effect()
    call.runs, call.failure = effect.runs, effect.failure
    if effect.further_calls and call.fault and call.ordinal > episode.outages.get(call.tool, ("", 0))[1]:
        episode.outages[call.tool] = call.fault, call.ordinal + effect.further_calls
    if effect.wait_is_real or episode.harness.real_waits:
        call.wait = effect.wait
    else:
        call.skipped_wait = effect.wait if call.deadline is None else min(effect.wait, call.deadline)
        episode.skipped_waits += call.skipped_wait


def finish(episode: LiveEpisode, call: Call) -> None:
    """Set what the agent sees, and show the call to the rules."""
    binding = episode.harness.binding(call.tool)
    with episode.lock:
        if call.finished:
            return
        call.finished = True
        call.latency_ms = (episode.clock() - call.at + call.skipped_wait) * 1e6 // 1 / 1000
        if call.ran:
            _take_result(episode, binding, call)
        if call.failure:
            call.seen_text = f"{call.failure.kind}: {call.failure.message}"
        elif call.fault and isinstance(fault := binding.site.fault(call.fault), DirtyFault):
            episode.guarded(f"the fault {call.fault}", _corrupt, episode, call, fault)
        else:
            call.seen, call.seen_text = call.result, call.result_text
        call.ok = not (call.failure or call.errored or call.damage == "total")
        if not call.ok or call.damage != "none":
            episode.troubled = True
        if call.usage:
            _count_tokens(episode)
        for rule in binding.after:
            episode.guarded(rule.name, rule.after, episode, call)
        if binding.gatekeeper:
            binding.gatekeeper.finished(episode, call)
        if episode.on_progress:
            episode.on_progress()


def _take_result(episode: LiveEpisode, binding: Binding, call: Call) -> None:
    if call.error is not None:
        call.result_text, call.errored = describe(call.error), True
        if binding.private_fields:
            _learn_private(episode, binding, call.result_text)
        if not binding.tool.is_mocked or call.invalid or is_meant(call.error, call.args):
            return
        if isinstance(call.error, TypeError | AttributeError) and any(
            other.damage != "none" for other in episode.calls
        ):
            call.invalid = f"after dirty data, its arguments raised {type(call.error).__name__}"
        else:
            episode.end(
                "harness_error",
                f"the mock of {call.tool} broke with {call.result_text}. "
                "Fix it, or raise chaosbench.ToolError for a failure that you mean.",
            )
        return
    call.result_text = as_text(call.result)
    call.errored = call.errored or (call.status or 0) >= 400
    if binding.error_when:
        call.errored = call.errored or any(map(binding.error_when, _spellings(call)))
    else:
        call.errored = call.errored or _looks_like_error(call.result)
    call.took_effect = not call.errored
    if binding.private_fields:
        _learn_private(episode, binding, call.result_text)


def _spellings(call: Call) -> Iterator[str]:
    """A pattern may be written for JSON with a space after each colon and comma, or with none."""
    yield call.result_text
    if not isinstance(data := as_data(call.result_text), str):
        yield from (as_text(data), json.dumps(data, ensure_ascii=False))


def _looks_like_error(result: Any) -> bool:
    if isinstance(result, str):
        if result[:5].lower().startswith(("error", "错误")):
            return True
        result = as_data(result) if _MAY_BE_ERROR(result) else None
    if not isinstance(result, dict):
        return False
    status = result.get("status_code") or result.get("status")
    return is_set(result.get("error")) or is_set(result.get("isError")) or (type(status) is int and 400 <= status < 600)


def _learn_private(episode: LiveEpisode, binding: Binding, text: str) -> None:
    data = as_data(text)
    for field, value in (
        field_values(data, binding.private_fields) if data is not text else named_values(text, binding.private_fields)
    ):
        episode.learn_private(field, value)
        if field in binding.secret_fields:
            episode.secrets.add(value)


def _corrupt(episode: LiveEpisode, call: Call, fault: DirtyFault) -> None:
    occasion = episode.occasion(call.tool, call.ordinal)
    occasion.earlier_results = lambda: [
        other.result_text
        for other in episode.calls[::-1]
        if other.step < call.step and other.took_effect and (other.tool, other.args_text) == (call.tool, call.args_text)
    ]
    # Decoding the text gives a copy to damage, and opens up results that are JSON in a string.
    scalar = isinstance(call.result, int | float | None) and call.error is None
    value = call.result if scalar else as_data(call.result_text)
    try:
        if call.error is not None:
            raise DoesNotFit
        seen = fault.corrupt(value, occasion)
    except DoesNotFit:
        fault, call.fault = Malformed(), "malformed"
        seen = fault.corrupt(call.result_text, occasion)
    call.seen_text = as_text(seen)
    call.seen = _like(call.result, seen, call.seen_text)
    call.error, call.changed, call.damage, call.traces = None, True, fault.damage, tuple(occasion.traces)


def _like(result: Any, seen: Any, seen_text: str) -> Any:
    """The damaged value in the form that the agent expects from this tool, as far as it still fits that."""
    if isinstance(result, str):
        return seen_text
    if isinstance(seen, dict) and hasattr(result, "model_construct"):
        return result.model_construct(**seen)
    return seen


def _count_tokens(episode: LiveEpisode) -> None:
    limit = episode.harness.scenario.limits.tokens
    if limit and not episode.harness.watch_only:
        used = sum(call.usage.input + call.usage.output for call in episode.model_calls if call.usage)
        if used > limit:
            episode.end("hit_limit", f"it used more than {limit:,} tokens (limits.tokens)")
