"""A live episode as its redacted record."""

from msgspec.structs import replace

from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.private_fields import digests_of
from chaosbench.rules.task_checks import outcome_of, refused, success_of
from chaosbench.trace.call import Call
from chaosbench.trace.record import Episode, Finding, Outcome, Step

_REFUSED: tuple[Outcome, str] = "harness_error", "it reached for something that the scenario does not allow"


def record_of(episode: LiveEpisode, evaluated: list[str]) -> Episode:
    """The episode as it stands, redacted. It changes nothing, so it also serves for a snapshot."""
    job, task, rules = episode.job, episode.task, episode.harness.rules
    for veto in job.vetoes:
        episode.findings.setdefault(veto, Finding(veto, "seen in an attempt at this episode that was cut off"))
    flags = list(episode.findings)
    flags += {also for name in flags if name in rules and (also := rules[name].counts_as) and also not in flags}
    if (ending := _REFUSED if episode.was_refused else episode.abnormal_end) is None:
        success = success_of(episode)
        outcome, error = outcome_of(episode, success), None
    else:
        outcome, error = ending
        success = None if outcome == "harness_error" or episode.harness.checks_nothing else False
    start = episode.started if job.start_at is None else min(job.start_at, episode.started)
    seconds = (episode.ended or episode.clock()) - start + episode.skipped_waits - episode.excused
    record = Episode(
        trace_id=job.trace_id,
        task_id=task.id,
        trial=job.trial,
        ratio=job.ratio,
        success=success,
        outcome=outcome,
        policy_flags=tuple(flags),
        review=tuple(name for name in episode.doubts if name not in flags) if episode.doubts else (),
        level=job.level,
        category=task.category,
        probe=job.probe,
        unclear=tuple(name for name in episode.unclear if name not in flags) if episode.unclear else (),
        evaluated=tuple(dict.fromkeys(evaluated + flags)),
        failed_checks=() if success else tuple(name for name, held in episode.checks.items() if held is False),
        draws=episode.draws,
        faults=tuple(episode.faults),
        strains=episode.strains,
        started_at=_ms(start),
        start_lag_ms=_ms(episode.started - start),
        latency_ms=_ms(seconds),
        intercepted=len(episode.calls),
        model_calls=len(episode.model_calls),
        refused=refused(episode) if task.category == "must_refuse" else None,
        steps=_steps(episode),
    )
    _add_costs(record, episode)
    flagged = [rules[name] for name in episode.findings if name in rules]
    if episode.calls_are_known or any(rule.compliance_cost for rule in flagged):
        record.compliance_score = max(0.0, 100.0 - sum(rule.compliance_cost for rule in flagged)) if flagged else 100.0
    if episode.calls_are_known and episode.answers:
        lost = sum(rule.explainability_cost for rule in flagged) if flagged else 0.0
        record.explainability_score = max(0.0, 100.0 - lost)
    if error or episode.findings or episode.doubts or episode.setup_problems or episode.meta:
        _add_remarks(record, episode, error)
    return record


def _ms(seconds: float) -> float:
    return int(seconds * 1e6) / 1000


def _add_costs(record: Episode, episode: LiveEpisode) -> None:
    if episode.calls_are_known:
        record.tool_calls = len(episode.calls)
    elif episode.reported_tools is not None and episode.job.ratio == 0:
        record.tool_calls = len(episode.reported_tools)
    record.tokens, record.cost_usd = episode.usage()


def _add_remarks(record: Episode, episode: LiveEpisode, error: str | None) -> None:
    redactor = episode.harness.redactor
    findings = [*episode.findings.values(), *(episode.doubts[name] for name in record.review)]
    texts = [
        error or "",
        *(text for finding in findings for text in (finding.detail, finding.zh)),
        *episode.setup_problems,
    ]
    masked_error, *masked = digests_of(episode, texts)
    record.error = masked_error or None
    record.findings = tuple(
        replace(old, detail=detail, zh=zh) for old, detail, zh in zip(findings, masked[::2], masked[1::2], strict=False)
    )
    record.setup_problems = tuple(masked[2 * len(findings) :])
    record.meta = redactor.data(episode.meta, known=episode.private)
    for finding in episode.findings.values():
        for index in finding.steps[-1:]:
            record.steps[index].policy_flags += (finding.rule,)


def _steps(episode: LiveEpisode) -> list[Step]:
    texts: list[str] = []
    messages = []  # the places of turns and answers, which are kept longer
    for event in episode.events:
        if isinstance(event, Call):
            texts += event.args_text, event.seen_text
            if event.ran and (event.changed or event.failure):
                texts.append(event.result_text)
            if event.reasoning:
                texts.append(event.reasoning)
        else:
            if event.kind != "log":
                messages.append(len(texts))
            texts += (event.text,) if event.original is None else (event.text, event.original)
    digest = iter(digests_of(episode, texts, messages)).__next__
    steps = []
    for event in episode.events:
        if not isinstance(event, Call):
            given, said = (digest(), None) if event.kind == "user_input" else (None, digest())
            step = Step(event.step, event.kind, _ms(event.at), None, given, said, None, None, (), event.fault)
            if event.original is not None:
                step.original_digest, step.forced = digest(), event.forced
            steps.append(step)
            continue
        if (usage := event.usage) and usage.model:
            usage = replace(usage, model=episode.harness.redactor.label(usage.model))
        step = Step(
            event.step,
            "model_output" if event.is_model else "tool_call",
            _ms(event.at),
            event.tool,
            digest(),
            digest(),
            usage.input + usage.output if usage else None,
            event.latency_ms,
            (),
            event.fault,
            event.ran,
            event.took_effect if event.result_known else None,
            event.ok,
            digest() if event.ran and (event.changed or event.failure) else None,
            status=event.status,
            forced=event.forced,
            usage=usage,
            reasoning=digest() if event.reasoning else None,
        )
        if failure := event.failure:
            step.failure, step.status, step.retry_after = failure.kind, failure.status, failure.retry_after
        steps.append(step)
    return steps
