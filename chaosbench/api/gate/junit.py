"""A gate's verdict as JUnit XML. It holds a failure or an error exactly when the gate did not pass."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chaosbench.analysis.summary import Summary
from chaosbench.api.gate.result import GateAssessment
from chaosbench.api.gate.words import describe_check, gaps, subject
from chaosbench.report.words import probes as probe_words
from chaosbench.report.words.comparison import comparison_reasons
from chaosbench.report.words.printable import one_line, printable
from chaosbench.report.words.rules import rule_name
from chaosbench.report.words.summary import problem_text, run_notices
from chaosbench.report.words.wording import Wording, amount

# What could not be told is an error, since CI systems count a skipped test as a pass.
_TAGS = {"passed": None, "failed": "failure", "undecided": "error", "unmeasured": "error", "inconclusive": "error"}


def junit_xml(summary: Summary, gate: GateAssessment, say: Wording) -> bytes:
    root = Element("testsuites", name="chaosbench")
    suite = SubElement(root, "testsuite", name=one_line(summary.name))

    def add(group: str, name: str, tag: str | None, lines: list[str]) -> None:
        case = SubElement(suite, "testcase", classname=one_line(f"{summary.name}.{group}"), name=one_line(name))
        if tag and lines:
            attributes = {} if tag == "system-out" else {"message": one_line(lines[0])}
            SubElement(case, tag, attributes).text = printable("\n".join(lines))

    add("run", "complete", "error", [*gaps(gate, say), *(problem_text(each, say) for each in summary.problems)])
    for check in gate.checks:
        tag = _TAGS[check.status] if check.blocks else "skipped" if check.status == "unmeasured" else "system-out"
        name = f"{check.metric} at {check.ratio:g}" + ("" if check.task is None else f" of {check.task}")
        add("thresholds", name, tag, [describe_check(check, say, advise=not gate.flawed)])
    add("run", "subject", "system-out", subject(gate, say) + run_notices(gate.run, say))
    if comparison := gate.shown_comparison:
        add("run", "baseline", _TAGS[comparison.verdict], comparison_reasons(comparison, say))
    for name, tag, lines in _probe_cases(gate, say):
        add("probes", name, tag, lines)
    failed = set(gate.failed_tasks)
    for name, task in gate.tasks.items():
        if name in failed:
            rate = amount("success_rate", task.worst, 3)
            why = say.listing([rule_name(it, say) for it in (*task.vetoes, *sorted(task.failed_checks))])
            line = say(f"Success {rate}; failed on: {why}", f"成功率 {rate}；失败项：{why}")
            add("tasks", name, "failure" if gate.verdict == "failed" else "system-out", [line])
        else:
            add("tasks", name, None if task.success else "skipped", [say("Not checked.", "未检查。")])
    tags = Counter(element.tag for element in suite.iter())
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(tags[tag]))
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _probe_cases(gate: GateAssessment, say: Wording) -> Iterator[tuple[str, str | None, list[str]]]:
    """One for each site, so that its history in CI follows one tool."""
    if not (matrix := gate.probes):
        return
    findings = probe_words.findings(matrix, gate.run, say)
    for site in dict.fromkeys([*(cell.site for cell in matrix.cells), *(it.site for it in matrix.weaknesses)]):
        own = [weakness for weakness in matrix.weaknesses if weakness.site == site]
        lines = [
            line for it in findings if it.cells[0].site == site for line in (it.title, it.happened, it.fix, it.command)
        ]
        lines += [probe_words.newly_text(weakness, say) for weakness in gate.newly_bad if weakness.site == site]
        is_open = gate.verdict != "failed" and any(weakness.is_open for weakness in own)
        tag = "failure" if any(weakness.fails for weakness in own) else "error" if is_open else "system-out"
        yield site or "no fault", tag, lines
    yield "remarks", "system-out", probe_words.remarks(matrix, say)
