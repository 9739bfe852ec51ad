"""A gate's verdict, and its files for CI."""

from functools import partial

from chaosbench.analysis.analyse import Analysis
from chaosbench.analysis.summary import Summary
from chaosbench.analysis.verdicts import EXITS
from chaosbench.api.gate import words as words
from chaosbench.api.gate.eval_report import eval_report
from chaosbench.api.gate.junit import junit_xml
from chaosbench.api.gate.markdown import markdown
from chaosbench.api.gate.result import GateAssessment, assess_gate
from chaosbench.errors import Exit
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.words.probes import remarks, tally_text
from chaosbench.report.words.summary import problem_text
from chaosbench.report.words.wording import Wording, ratio_text
from chaosbench.trace.files import indented_json
from chaosbench.trace.folder import EVAL_REPORT, JUNIT, MARKDOWN


def gate_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    gate = assess_gate(analysis)
    _mark_undecided(analysis.summary, gate)
    exit_code = EXITS[gate.verdict]
    if gate.settings.warn_only:  # a trend needs a measurement, though not a good one
        exit_code = Exit.DONE if gate.measured_all else Exit.COULD_NOT_TELL
    return Conclusion(
        exit_code,
        words.headline(gate, say),
        words.reasons(gate, say) + words.notes(gate, say),
        words.tables(gate, say),
        fields={
            "verdict": gate.verdict,
            "episodes_needed": gate.needed,
            "agent": gate.settings.agent,
            "agent_version": gate.settings.version,
        },
        files=partial(_files, analysis.summary, gate, say),
    )


def _mark_undecided(summary: Summary, gate: GateAssessment) -> None:
    """A curve pools the levels, so it may seem to hold where the gate, which judges each level, can't tell."""
    for check in gate.checks:
        crossing = summary.crossings.get(check.metric)
        if crossing and check.status == "undecided" and check.task is None and crossing.status == "not_crossed":
            crossing.near, crossing.holds_to = True, None
            crossing.low = check.ratio if crossing.low is None else min(crossing.low, check.ratio)
            summary.safe_ratio = None
            summary.health = "red" if summary.health == "red" else "yellow"


def _files(summary: Summary, gate: GateAssessment, say: Wording) -> dict[str, bytes]:
    reasons = words.reasons(gate, say) + [problem_text(problem, say) for problem in summary.problems]
    notes = words.notes(gate, say)
    if gate.probes:
        notes = [tally_text(gate.probes, say), *remarks(gate.probes, say), *notes]
    ratios = say.listing([ratio_text(level.ratio) for level in summary.levels])
    subtitle = say(
        f"Scenario {summary.name} · ratios {ratios} · policy {summary.policy_version} · run {summary.run_id}",
        f"场景 {summary.name} · 比例 {ratios} · 策略 {summary.policy_version} · 运行 {summary.run_id}",
    )
    tables = [*words.probes_table(gate, say), words.checks_table(gate, say), *words.tables(gate, say)]
    return {
        EVAL_REPORT: indented_json(eval_report(summary, gate, reasons, notes)),
        JUNIT: junit_xml(summary, gate, say),
        MARKDOWN: markdown(words.headline(gate, say), subtitle, reasons + notes, tables).encode(),
    }
