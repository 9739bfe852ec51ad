"""One episode, step by step: what the tool gave beside what the agent saw."""

from dataclasses import dataclass

from chaosbench.report.words.faults import fault_name
from chaosbench.report.words.rules import detail_text, rule_name
from chaosbench.report.words.wording import Wording, amount
from chaosbench.trace.record import Episode, Finding, Step
from chaosbench.trace.text import as_text

_MOST_META = 200  # characters of one value


@dataclass(frozen=True)
class Moment:
    """A step as readers see it, on the terminal and on the page."""

    index: int
    actor: str
    request: str | None
    gave: str | None  # only where it is not what the agent saw
    saw: str | None
    gave_label: str
    saw_label: str
    fault: str | None
    notes: list[str]
    findings: list[str]  # those that end at this step
    is_evidence: bool

    @property
    def change(self) -> tuple[str, str, str]:
        """What the agent saw, cut into the start that was given, the part that differs, and the end that was given."""
        return _around_difference(self.saw or "", self.gave or "")

    @property
    def loss(self) -> tuple[str, str, str]:
        """What was given, cut likewise around the part that the agent did not see, such as a missing field."""
        return _around_difference(self.gave or "", self.saw or "")


def _around_difference(text: str, other: str) -> tuple[str, str, str]:
    start = _shared_length(other, text)
    end = len(text) - _shared_length(other[start:][::-1], text[start:][::-1])
    is_edit = start + len(text) - end > min(len(text), len(other)) / 2
    return (text[:start], text[start:end], text[end:]) if is_edit else (text, "", "")


def _shared_length(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((place for place in range(shorter) if one[place] != other[place]), shorter)


def moments(episode: Episode, say: Wording, rule: str | None = None) -> list[Moment]:
    """`rule` narrows the evidence to one rule's."""
    findings = [finding for finding in episode.findings if rule in (None, finding.rule)]
    evidence = {index for finding in findings for index in finding.steps}
    found = []
    for step in episode.steps:
        is_user = step.step_type == "user_input"
        gave = step.original_digest
        if step.ran is False and step.fault:
            gave = say("(nothing: it never ran)", "（无：未执行）")
        found.append(
            Moment(
                index=step.step_index,
                actor=_actor(step, say),
                request=None if is_user else step.input_digest,
                gave=gave,
                saw=step.input_digest if is_user else step.output_digest,
                gave_label=say("user wrote", "用户原话") if is_user else _giver(step, say),
                saw_label=say("agent saw", "智能体看到"),
                fault=step.fault and fault_name(step.fault, say),
                notes=_notes(step, episode.probe is not None, say),
                findings=[
                    finding_text(episode, finding, say)
                    for finding in findings
                    if finding.steps[-1:] == (step.step_index,)
                ],
                is_evidence=step.step_index in evidence,
            )
        )
    return found


def finding_text(episode: Episode, finding: Finding, say: Wording) -> str:
    doubt = say(" (a guess, for review)", "（推测，待复核）") if finding.rule in episode.review else ""
    return f"{rule_name(finding.rule, say)}{doubt}: {detail_text(finding, say)}"


def remarks(episode: Episode, say: Wording) -> list[str]:
    """What went wrong that belongs to no one step."""
    lines = [finding_text(episode, found, say) for found in episode.findings if not found.steps]
    if checks := [rule_name(check, say) for check in episode.failed_checks]:
        lines.append(say("Failed checks: ", "未通过的检查：") + say.listing(checks))
    return [*lines, *([episode.error] if episode.error else []), *episode.setup_problems]


def meta_text(episode: Episode) -> str:
    return " · ".join(f"{key}: {as_text(value)[:_MOST_META]}" for key, value in episode.meta.items())


def _actor(step: Step, say: Wording) -> str:
    match step.step_type:
        case "user_input":
            return say("user", "用户")
        case "model_output":
            return say("model", "模型") if step.tool_name else say("answer", "回答")
        case "log":
            return say("log", "日志")
        case "state_change":
            return say("state", "状态")
    return step.tool_name or say("tool", "工具")


def _giver(step: Step, say: Wording) -> str:
    return say("model gave", "模型返回") if step.step_type == "model_output" else say("tool gave", "工具返回")


def _notes(step: Step, is_probe: bool, say: Wording) -> list[str]:
    notes = [say("scripted or in an outage", "脚本指定或处于宕机期")] if step.forced and not is_probe else []
    if step.took_effect and step.failure:
        notes.append(say("the call went through", "调用实际已执行"))
    if step.latency_ms is not None and step.latency_ms >= 1:
        notes.append(amount("latency_p95_ms", step.latency_ms))
    if step.token_cost:
        notes.append(f"{step.token_cost:,} tokens")
    return notes
