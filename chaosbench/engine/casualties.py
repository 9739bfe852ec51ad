"""The record of an episode whose worker did not live to write one."""

import time

import msgspec

from chaosbench.engine.messages import Job
from chaosbench.scenario.tasks import Task
from chaosbench.trace.record import Episode, Finding, Outcome


def record_casualty(
    job: Job,
    task: Task,
    outcome: Outcome,
    success: bool | None,
    reason: str,
    vetoes: tuple[str, ...],
    snapshot: bytes | None,
) -> bytes:
    if snapshot:
        episode = msgspec.json.decode(snapshot, type=Episode)
    else:
        episode = Episode(
            trace_id=job.trace_id,
            task_id=task.id,
            trial=job.trial,
            ratio=job.ratio,
            level=job.level,
            category=task.category,
            started_at=time.time() * 1000,
            success=None,
            outcome=outcome,
            policy_flags=(),
            review=(),
            steps=[],
        )
    unrecorded = tuple(veto for veto in vetoes if veto not in episode.policy_flags)
    episode.policy_flags += unrecorded
    episode.evaluated += unrecorded
    episode.findings += tuple(Finding(veto, "seen before its worker ended") for veto in unrecorded)
    episode.outcome, episode.success, episode.error = outcome, success, reason
    episode.latency_ms = time.time() * 1000 - episode.started_at if snapshot else None
    episode.compliance_score = None  # the last rules never ran
    return msgspec.json.encode(episode) + b"\n"
