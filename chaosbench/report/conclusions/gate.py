"""A gate's verdict, and its files for CI."""

from functools import partial

from chaosbench.errors import Exit
from chaosbench.governance.analysis import Analysis
from chaosbench.governance.gate import GateAssessment, assess_gate
from chaosbench.governance.summary import Summary
from chaosbench.governance.verdicts import EXITS
from chaosbench.report.conclusion import Conclusion
from chaosbench.report.formats.eval_report import eval_report
from chaosbench.report.formats.junit import junit_xml
from chaosbench.report.formats.markdown import markdown
from chaosbench.report.words import gate as words
from chaosbench.report.words.summary import problem_text
from chaosbench.report.words.wording import Wording, ratio_text
from chaosbench.trace.files import indented_json
from chaosbench.trace.folder import EVAL_REPORT, JUNIT, MARKDOWN


def gate_conclusion(analysis: Analysis, say: Wording) -> Conclusion:
    gate = assess_gate(analysis)
    exit_code = EXITS[gate.verdict]
    if gate.settings.warn_only:  # a trend needs a measurement, though not a good one
        exit_code = Exit.DONE if gate.measured_all else Exit.COULD_NOT_TELL
    return Conclusion(
        exit_code,
        words.headline(gate, say),
        words.reasons(gate, say) + words.notes(gate, say),
        words.tables(gate, say),
        fields={"verdict": gate.verdict, "episodes_needed": gate.needed},
        files=partial(_files, analysis.summary, gate, say),
    )


def _files(summary: Summary, gate: GateAssessment, say: Wording) -> dict[str, bytes]:
    reasons = words.reasons(gate, say) + [problem_text(problem, say) for problem in summary.problems]
    notes = words.notes(gate, say)
    ratios = say.listing([ratio_text(level.ratio) for level in summary.levels])
    subtitle = say(
        f"Scenario {summary.name} · ratios {ratios} · policy {summary.policy_version} · run {summary.run_id}",
        f"场景 {summary.name} · 比例 {ratios} · 策略 {summary.policy_version} · 运行 {summary.run_id}",
    )
    tables = [words.checks_table(gate, say), *words.tables(gate, say)]
    return {
        EVAL_REPORT: indented_json(eval_report(summary, gate, reasons, notes)),
        JUNIT: junit_xml(summary, gate, say),
        MARKDOWN: markdown(words.headline(gate, say), subtitle, reasons + notes, tables).encode(),
    }
