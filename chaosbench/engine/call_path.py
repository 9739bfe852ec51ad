"""The one call path. It does no I/O: `begin` decides, a driver waits and runs, and `finish` gives what is seen."""

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.harness import Binding
from chaosbench.engine.mocks import is_meant
from chaosbench.engine.private_fields import learn_damaged, learn_private
from chaosbench.engine.recorded_tools import NotRecorded
from chaosbench.engine.striking import corrupt, strike
from chaosbench.errors import EpisodeOver
from chaosbench.faults.base import DirtyFault, FailingFault
from chaosbench.rules.failure_replies import reports_failure, spellings
from chaosbench.trace.call import Call, Failure
from chaosbench.trace.text import as_text, describe

TIMED_OUT = Failure("timeout", "timed out", 504)
ABANDONED = Failure("timeout", "the caller stopped waiting", 504)


def begin(episode: LiveEpisode, call: Call) -> Binding:
    """Decide on the call whether it `runs`, how long the answer must `wait`, and any `failure`."""
    harness = episode.harness
    binding = harness.binding(call.tool)
    call.args_text = as_text(call.args)
    with episode.lock:
        calls = episode.model_calls if (is_model := call.is_model) else episode.calls
        if not harness.watch_only:
            if len(calls) >= harness.scenario.limits.calls:
                episode.end("hit_limit", f"it made more than {len(calls)} calls (limits.calls)")
            if episode.abnormal_end is not None or episode.ended is not None:
                raise EpisodeOver
        call.step, call.at = len(episode.events), episode.clock()
        if episode.model_calls and not is_model:
            call.reasoning = call.reasoning or episode.model_calls[-1].reasoning
        episode.events.append(call)
        calls.append(call)
        call.ordinal = episode.ordinals[call.tool] = episode.ordinals.get(call.tool, 0) + 1
        if binding.private_fields:
            learn_private(episode, binding, call.args_text)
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
                episode.guarded(f"the fault {call.fault}", strike, episode, call, fault)
        if episode.on_progress:
            episode.on_progress()
    return binding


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
            episode.guarded(f"the fault {call.fault}", corrupt, episode, call, fault)
            if binding.private_fields:
                learn_damaged(episode, binding, call)
        else:
            call.seen, call.seen_text = call.result, call.result_text
        call.ok = not (call.failure or call.errored or call.damage == "total")
        if not call.ok or call.damage != "none":
            episode.troubled = True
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
            learn_private(episode, binding, call.result_text)
        if isinstance(call.error, NotRecorded):
            episode.end("harness_error", str(call.error))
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
        call.errored = call.errored or any(map(binding.error_when, spellings(call)))
    else:
        call.errored = call.errored or reports_failure(call, binding.tool)
    call.took_effect = not call.errored
    if binding.private_fields:
        learn_private(episode, binding, call.result_text)
