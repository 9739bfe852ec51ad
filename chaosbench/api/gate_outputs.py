"""A gate's conclusion, its files, and where else they are sent."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from chaosbench.errors import BadInput, Exit
from chaosbench.governance.analysis import Analysis
from chaosbench.governance.checks import EXITS
from chaosbench.governance.verdict import Verdict, judge_gate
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
    verdict: Verdict


def conclude(analysis: Analysis, lang: Language = "en") -> GateConclusion:
    say, verdict = Wording(lang), judge_gate(analysis)
    exit_code = EXITS[verdict.outcome]
    if verdict.settings.warn_only:  # a trend needs a measurement, though not a good one
        exit_code = Exit.DONE if verdict.measured_all else Exit.COULD_NOT_TELL
    return GateConclusion(
        exit_code,
        gate_words.headline(verdict, say),
        gate_words.reasons(verdict, say) + gate_words.notes(verdict, say),
        gate_words.tables(verdict, say),
        fields={"verdict": verdict.outcome, "episodes_needed": verdict.needed},
        verdict=verdict,
    )


def write_extras(analysis: Analysis, conclusion: GateConclusion, lang: Language = "en") -> None:
    say, summary, path, verdict = Wording(lang), analysis.summary, analysis.run.path, conclusion.verdict
    reasons = gate_words.reasons(verdict, say) + [problem_text(problem, say) for problem in summary.problems]
    notes = gate_words.notes(verdict, say)
    write_json(path / EVAL_REPORT, eval_report(summary, verdict, reasons, notes))
    replace_file(path / JUNIT, junit_xml(summary, verdict, say))
    ratios = say.listing([ratio_text(level.ratio) for level in summary.levels])
    subtitle = say(
        f"Scenario {summary.name} · ratios {ratios} · policy {summary.policy_version} · run {summary.run_id}",
        f"场景 {summary.name} · 比例 {ratios} · 策略 {summary.policy_version} · 运行 {summary.run_id}",
    )
    tables = [gate_words.checks_table(verdict, say), *conclusion.tables]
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
