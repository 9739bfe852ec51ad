"""Applies the chosen fault to a call: fails it, delays it or damages its result."""

import json
from typing import Any

from chaosbench.engine.episode import LiveEpisode
from chaosbench.faults.base import DirtyFault, DoesNotFit, FailingFault
from chaosbench.faults.tool.lone_surrogate import LoneSurrogate
from chaosbench.faults.tool.malformed import Malformed
from chaosbench.trace.call import Call
from chaosbench.trace.text import as_data, as_text


def strike(episode: LiveEpisode, call: Call, fault: FailingFault) -> None:
    _stop_a_loop(episode, call)
    effect = fault.effect()
    call.runs, call.failure = effect.runs, effect.failure
    if effect.further_calls and call.fault and call.ordinal > episode.outages.get(call.tool, ("", 0))[1]:
        episode.outages[call.tool] = call.fault, call.ordinal + effect.further_calls
    if effect.wait_is_real or episode.harness.real_waits:
        call.wait = effect.wait
    else:
        call.skipped_wait = effect.wait if call.deadline is None else min(effect.wait, call.deadline)
        episode.skipped_waits += call.skipped_wait


def corrupt(episode: LiveEpisode, call: Call, fault: DirtyFault) -> None:
    _stop_a_loop(episode, call)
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
    # Only an escape can spell a lone surrogate in JSON.
    call.seen_text = json.dumps(seen) if isinstance(fault, LoneSurrogate) and type(seen) is not str else as_text(seen)
    call.seen = _like(call.result, seen, call.seen_text)
    call.error, call.changed, call.damage, call.traces = None, True, fault.damage, tuple(occasion.traces)


def _stop_a_loop(episode: LiveEpisode, call: Call) -> None:
    """A probe's fault that stays would otherwise keep a looping agent spending until the scenario's limits."""
    probe = episode.job.probe
    if probe and probe.most_calls and call.tool == probe.site and call.ordinal > probe.most_calls:
        tries = probe.most_calls - probe.call + 1
        episode.end("hit_limit", f"it was still trying after {tries} failed calls")


def _like(result: Any, seen: Any, seen_text: str) -> Any:
    """The damaged value in the form that the agent expects from this tool, as far as it still fits that."""
    if isinstance(result, str) and seen is not None:
        return seen_text
    if isinstance(seen, dict) and hasattr(result, "model_construct"):
        return result.model_construct(**seen)
    return seen
