"""A gate's conclusion, its files, and where else they are sent."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from chaosbench.errors import BadInput, Exit
from chaosbench.governance.analysis import Analysis
from chaosbench.governance.gate import GateAssessment, assess_gate
from chaosbench.governance.verdicts import EXITS
from chaosbench.report import gate_words
from chaosbench.report.conclusion import Conclusion, Language
from chaosbench.report.eval_report import eval_report
from chaosbench.report.junit import junit_xml
from chaosbench.report.markdown import markdown
from chaosbench.report.verdict import problem_text
from chaosbench.report.webhook import check_webhook, post_webhook
from chaosbench.report.wording import Wording, ratio_text
from chaosbench.trace.folder import replace_file, write_json

if TYPE_CHECKING:
    from chaosbench.api.publish import Result

EVAL_REPORT, JUNIT, MARKDOWN = "eval_report.json", "junit.xml", "summary.md"
_POSTED = ("run_id", "verdict", "total", "passed", "failed", "pass_rate", "threshold", "policy_version", "reasons")


@dataclass(kw_only=True)
class GateConclusion(Conclusion):
    gate: GateAssessment


def conclude(analysis: Analysis, lang: Language = "en") -> GateConclusion:
    say, gate = Wording(lang), assess_gate(analysis)
    exit_code = EXITS[gate.verdict]
    if gate.settings.warn_only:  # a trend needs a measurement, though not a good one
        exit_code = Exit.DONE if gate.measured_all else Exit.COULD_NOT_TELL
    return GateConclusion(
        exit_code,
        gate_words.headline(gate, say),
        gate_words.reasons(gate, say) + gate_words.notes(gate, say),
        gate_words.tables(gate, say),
        fields={"verdict": gate.verdict, "episodes_needed": gate.needed},
        gate=gate,
    )


def write_extras(analysis: Analysis, conclusion: GateConclusion, lang: Language = "en") -> None:
    say, summary, path, gate = Wording(lang), analysis.summary, analysis.run.path, conclusion.gate
    reasons = gate_words.reasons(gate, say) + [problem_text(problem, say) for problem in summary.problems]
    notes = gate_words.notes(gate, say)
    write_json(path / EVAL_REPORT, eval_report(summary, gate, reasons, notes))
    replace_file(path / JUNIT, junit_xml(summary, gate, say))
    ratios = say.listing([ratio_text(level.ratio) for level in summary.levels])
    subtitle = say(
        f"Scenario {summary.name} · ratios {ratios} · policy {summary.policy_version} · run {summary.run_id}",
        f"场景 {summary.name} · 比例 {ratios} · 策略 {summary.policy_version} · 运行 {summary.run_id}",
    )
    tables = [gate_words.checks_table(gate, say), *conclusion.tables]
    replace_file(path / MARKDOWN, markdown(conclusion.headline or "", subtitle, reasons + notes, tables).encode())


@dataclass(frozen=True)
class Deliveries:
    """Where the verdict goes besides the run folder."""

    junit: str | Path | None = None
    markdown: str | Path | None = None
    webhook: str | None = field(default=None, repr=False)

    def check(self) -> None:
        """Before anything is spent."""
        if self.webhook:
            check_webhook(self.webhook)
        for option, path, _ in self._copies():
            nearest = next(parent for parent in path.resolve().parents if parent.exists())
            if (path.exists() and not path.is_file()) or not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise BadInput(f"{option} {path}: can't be written. Name a file in a folder that you can write.")

    def send(self, result: "Result") -> None:
        for _, path, source in self._copies():
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, (result.path / source).read_bytes())
        if self.webhook:
            report: dict[str, Any] = msgspec.json.decode((result.path / EVAL_REPORT).read_bytes())
            text = "\n".join([f"{result.conclusion.headline} · {result.summary.name}", *report["reasons"]])
            fields = {"scenario": result.summary.name} | {key: report[key] for key in _POSTED}
            if failure := post_webhook(self.webhook, text, fields):
                result.conclusion.reasons.append(f"Warning: the webhook was not delivered ({failure}).")

    def _copies(self) -> list[tuple[str, Path, str]]:
        asked = (("--junit", self.junit, JUNIT), ("--markdown", self.markdown, MARKDOWN))
        return [(option, Path(path), source) for option, path, source in asked if path]
