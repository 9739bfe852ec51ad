"""A gate's verdict as JUnit XML. It holds a failure or an error exactly when the gate did not pass."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from chaosbench.analysis.summary import Summary
from chaosbench.api.gate.result import GateAssessment
from chaosbench.api.gate.words import describe_check, gaps
from chaosbench.report.words.comparison import comparison_reasons
from chaosbench.report.words.printable import one_line, printable
from chaosbench.report.words.summary import problem_text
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
        add("thresholds", name, tag, [describe_check(check, say)])
    if gate.comparison:
        add("run", "baseline", _TAGS[gate.comparison.verdict], comparison_reasons(gate.comparison, say))
    failed = set(gate.failed_tasks)
    for name, task in gate.tasks.items():
        if name in failed:
            rate, why = amount("success_rate", task.worst, 3), say.listing([*task.vetoes, *sorted(task.failed_checks)])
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
