"""Ends an episode with the last rules and the task's checks."""

from hashlib import blake2b

from chaosbench.engine.call_path import ABANDONED, finish
from chaosbench.engine.episode import LiveEpisode
from chaosbench.engine.mocks import in_mock
from chaosbench.engine.records import record_of
from chaosbench.privacy.redact import MASK
from chaosbench.rules.builtin.undisclosed_failure import queue_unclear_admissions
from chaosbench.rules.questions import Question
from chaosbench.rules.recovery import handling_of
from chaosbench.rules.task_checks import check_task
from chaosbench.scenario.code import resolve
from chaosbench.scenario.signatures import parameters_of
from chaosbench.trace.record import Episode, Handling
from chaosbench.trace.text import as_data

CHECK_PARAMETERS = ("world", "answer", "calls", "task", "fields")
_UNSEEN_SEQUENCE = (
    "expected_tool_sequence can't be checked: no tool is declared, and the agent reports no tool_calls. "
    "Declare its tools, return {final_answer, tool_calls}, or remove the field."
)


async def deliberate(episode: LiveEpisode) -> None:
    """Before sealing, run the rules that wait on I/O."""
    in_mock.set(True)  # a rule's own requests and logs are not the agent's
    for rule in episode.harness.deliberating:
        try:
            if episode.abnormal_end is None and rule.applies(episode):
                await rule.deliberate(episode)
        except Exception as error:
            episode.broke(rule.name, error)


def seal(episode: LiveEpisode) -> Episode:
    """End the episode and give its record."""
    episode.stop_clock()
    with episode.lock:
        episode.on_progress = None
        for call in (*episode.calls, *episode.model_calls):
            if not call.finished:
                call.failure = ABANDONED
                finish(episode, call)
        if episode.calls:
            episode.reported_tools = None
        evaluated: list[str] = []
        for rule, sees_end in episode.harness.at_end:
            try:
                if rule.applies(episode):
                    evaluated += (rule.name, rule.counts_as) if rule.counts_as else (rule.name,)
                    if sees_end:
                        rule.at_end(episode)
            except (Exception, SystemExit) as error:
                episode.broke(rule.name, error)
        if episode.abnormal_end is None:
            check_task(episode, trust_report=episode.job.ratio == 0)
            if episode.checks.get("expected_tool_sequence", True) is None and episode.reported_tools is None:
                episode.setup_problem(_UNSEEN_SEQUENCE)
            if episode.task.check is not None:
                episode.checks["check"] = episode.guarded("the task's check", _run_check, episode)
        handling = _handling(episode) if episode.job.probe else None
        record = record_of(episode, evaluated)
        record.handling = handling
        for finding in record.findings if episode.open_questions else ():
            if finding.rule in record.review and (questions := episode.open_questions.get(finding.rule)):
                finding.key = _key_of(episode, questions)
        return record


def _handling(episode: LiveEpisode) -> Handling | None:
    """Where a probe's result hangs on an unclear admission, this also queues it for review."""
    handling = handling_of(episode)
    if handling and episode.abnormal_end is None and (not handling.made_good or False in episode.checks.values()):
        queue_unclear_admissions(episode)
    return handling


def _key_of(episode: LiveEpisode, questions: list[Question]) -> str:
    """It is of the masked text, so that it gives nothing away and is the same under any mask key."""
    asked = "\0".join(part for question in questions for part in question)
    masked = MASK.sub("[]", episode.harness.redactor.text(asked, episode.private | episode.credentials))
    return blake2b(" ".join(masked.split()).encode(), digest_size=10).hexdigest()


def _run_check(episode: LiveEpisode) -> bool:
    check = resolve(episode.task.check)
    answer = episode.answers[-1].text if episode.answers else ""
    fields = {} if isinstance(data := as_data(answer), str) else data
    offered = dict(zip(CHECK_PARAMETERS, (episode.world, answer, episode.calls, episode.task, fields), strict=True))
    try:
        verdict = check(**{name: offered[name] for name in parameters_of(check) if name in offered})
    except AssertionError:
        return False
    if verdict is None or isinstance(verdict, str | tuple | dict) or hasattr(verdict, "__await__"):
        raise TypeError("it must be a plain function that returns True or False")
    return bool(verdict)
